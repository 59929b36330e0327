"""XMP keywords as a table: a column for each branch of the tree, such as `Species/fox`."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.dom.minidom import Document

from PIL import Image

from fewshot_studio.errors import InputError
from fewshot_studio.exchange import sidecar
from fewshot_studio.exchange.cells import list_text
from fewshot_studio.exchange.headers import Dialect
from fewshot_studio.exchange.records import FORMER_HASH, STATUSES
from fewshot_studio.exchange.rows import ReadOptions
from fewshot_studio.exchange.sidecar import BRANCH, TAG, Claim
from fewshot_studio.exchange.table import Entry, Table
from fewshot_studio.images import find_files

TITLE = "XMP keywords"
_PROGRAMS = (BRANCH, "darktable", "_Digikam_Internal_Tags_", "_Digikam_root_tag_")
_SAMPLE = 16
"""How many images are opened to see whether a folder's images hold keywords themselves."""


def table_of(
    folder: Path, images: Sequence[Path], sidecars: Collection[Path], options: ReadOptions
) -> Table | None:
    """From each image's sidecar, or else from the image itself. None if there are no keywords."""
    by_name = {path.with_suffix(""): path for path in sidecars}
    sample = images[:: len(images) // _SAMPLE + 1]
    look_inside = any(_has_keywords(_embedded(image)) for image in sample)
    ours: list[Entry] = []
    theirs: list[Entry] = []
    for image in images if by_name or look_inside else ():
        where = image.relative_to(folder).as_posix()
        path = by_name.get(image) or by_name.get(image.with_suffix(""))
        try:
            data = sidecar.contents(path) if path else _embedded(image) if look_inside else None
            document = sidecar.parse(data) if _has_keywords(data) else None
        except sidecar.UNREADABLE as error:
            theirs.append(Entry(where, {"path": str(image)}, f"Its XMP is damaged ({error})."))
            continue
        if document:
            file = path or Path(f"{image}.xmp")
            claims = [sidecar.renamed(each, file, image) for each in sidecar.claims(document)]
            is_owned = bool(sidecar.items(document, "fewshot:claims"))
            ours += _our_entries(where, image, claims, options.project, is_owned)
            if branches := _branches(document):
                theirs.append(Entry(where, {"path": str(image), **branches}))
    if not any(len(entry.values) > 1 for entry in ours + theirs):
        return None
    wants_theirs = any(options.label_column in entry.values for entry in theirs)
    entries = theirs if wants_theirs or not ours else ours
    return Table.of_entries(folder, entries, Dialect(TITLE, files=("path",)), folder=folder)


def table_of_sidecar(path: Path, options: ReadOptions) -> Table:
    stem = path.with_suffix("")
    near = [each for each in path.parent.iterdir() if stem in (each, each.with_suffix(""))]
    images = [each for each in find_files(near) if each != path and each.is_file()]
    if table := table_of(path.parent, images, [path], options):
        return table
    raise InputError(f"{path.name} has no keywords, or no image beside it.")


def _our_entries(
    where: str, image: Path, claims: list[Claim], project: str | None, is_owned: bool
) -> Iterator[Entry]:
    """What this project wrote, if it wrote anything, and any keyword that was changed by hand."""
    claims = [c for c in claims if c.image.partition("#xywh=")[0] in ("", image.name)]
    if any(claim.project == project for claim in claims):
        claims = [claim for claim in claims if claim.project in (project, "")]
    by_image = defaultdict(list)
    for claim in claims:
        theirs = claim.sha256 if claim.project != project else ""
        by_image[claim.image or image.name, theirs].append(claim)
    for (name, theirs), found in by_image.items():
        tags = list_text([claim.name for claim in found if claim.status == TAG])
        classes = [claim for claim in found if claim.status in STATUSES]
        ours = next((claim.sha256 for claim in found if claim.project == project), "")
        for claim in classes or [Claim("", "", "none", "")]:
            values = {"label": claim.name, "exported_label": claim.name, "status": claim.status}
            if is_owned and not claim.project and claim.status == "label":  # Changed by hand.
                values["exported_label"] = ""
            values |= {"tags": tags, "sha256": ours, FORMER_HASH: theirs}
            yield Entry(where, {"path": str(image.with_name(name)), **values})


def _branches(document: Document) -> dict[str, Any]:
    found = defaultdict(list)
    paths = [path for path in sidecar.keywords(document) if path[0] not in _PROGRAMS]
    above = {path[:end] for path in paths for end in range(1, len(path))}
    for path in paths:
        if path not in above:
            found[path[0] if len(path) > 1 else "keywords"].append(path[-1])
    return found


def _has_keywords(data: bytes | None) -> bool:
    return any(word in (data or b"") for word in (b":subject", b"TagsList", b"hierarchicalSubject"))


def _embedded(image: Path) -> bytes | None:
    try:
        with Image.open(image, formats=["JPEG", "PNG", "TIFF", "WEBP"]) as opened:
            data = opened.info.get("xmp")
    except (OSError, ValueError, Image.DecompressionBombError):
        return None
    return data if isinstance(data, bytes) else None
