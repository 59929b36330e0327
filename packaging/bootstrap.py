"""Sets up .venv beside the checkout, then opens the studio or runs the tests.

    python3 packaging/bootstrap.py run [ARGUMENTS]     the same as: fewshot-studio [ARGUMENTS]
    python3 packaging/bootstrap.py test [ARGUMENTS]    the same as: pytest [ARGUMENTS]

Needs only the standard library. It installs again only when pyproject.toml has changed.
"""

import hashlib
import os
import runpy
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
STAMP = VENV / "installed.txt"


def install(extras: str) -> None:
    """`extras` is "" or "[dev]". An install with extras serves for one without."""
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    if PYTHON.exists() and STAMP.exists() and STAMP.read_text().startswith(wanted + extras):
        return
    print(f"Installing into {VENV}. The first time takes some minutes.", file=sys.stderr)
    try:
        if not PYTHON.exists() or not any(PYTHON.parent.glob("pip*")):
            venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    except (subprocess.CalledProcessError, SystemExit):
        sys.exit("Error: this Python cannot make environments. On Debian or Ubuntu, run: "
                 "sudo apt install python3-venv")  # fmt: skip
    pip = [str(PYTHON), "-m", "pip", "install", "--disable-pip-version-check", "-e", f".{extras}"]
    if subprocess.call(pip, cwd=ROOT, stdout=sys.stderr):
        sys.exit("Error: pip could not install the studio, for the reason above.")
    subprocess.call([PYTHON, "-m", "compileall", "-q", "fewshot_studio"], cwd=ROOT)
    STAMP.write_text(wanted + extras)


def check_qt_for_tests() -> None:
    """The studio checks this for itself; pytest would only fail to import Qt."""
    checks = runpy.run_path(str(ROOT / "fewshot_studio" / "cli" / "qt_libraries.py"))
    if problem := checks["window_problem"]("offscreen"):
        sys.exit(f"Error: {problem}")


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Error: Few-Shot Studio needs Python 3.11 or newer.")
    action, arguments = sys.argv[1:2], sys.argv[2:]
    if action == ["run"]:
        install("")
        # -P keeps a folder in the current directory from standing in for a library.
        return subprocess.call([PYTHON, "-P", "-m", "fewshot_studio", *arguments])
    if action == ["test"]:
        check_qt_for_tests()
        install("[dev]")
        return subprocess.call([PYTHON, "-m", "pytest", *arguments], cwd=ROOT)
    sys.exit(__doc__)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
