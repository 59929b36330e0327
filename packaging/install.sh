#!/bin/sh
# Puts the bundle in this folder into the user's application menu, and lets it open .fewshot files.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
resources=$here/_internal/fewshot_studio/_bundled/resources
data=${XDG_DATA_HOME:-$HOME/.local/share}
mkdir -p "$data/applications" "$data/mime/packages" "$data/icons/hicolor/scalable/apps"
cp "$resources/icon.svg" "$data/icons/hicolor/scalable/apps/fewshot-studio.svg"
cp "$resources/fewshot-studio.xml" "$data/mime/packages/"
# Desktop entries have quoting rules of their own.
program=$(printf '%s' "$here/fewshot-studio" | sed 's/\\/\\\\\\\\/g; s/["`$]/\\\\&/g; s/%/%%/g')
{
    grep -v '^Exec=' "$resources/fewshot-studio.desktop"
    printf 'Exec="%s" %%f\n' "$program"
} > "$data/applications/fewshot-studio.desktop"
if command -v update-mime-database >/dev/null; then update-mime-database "$data/mime"; fi
if command -v update-desktop-database >/dev/null; then update-desktop-database "$data/applications"; fi
echo "Few-Shot Studio is in the application menu. Run this again if you move the folder."
