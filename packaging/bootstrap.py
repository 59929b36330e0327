"""Sets up .venv beside the checkout, then opens the studio or runs the tests.

    python3 packaging/bootstrap.py run [ARGUMENTS]     the same as: fewshot-studio [ARGUMENTS]
    python3 packaging/bootstrap.py test [ARGUMENTS]    the same as: pytest [ARGUMENTS]

Needs only the standard library. It installs again only when pyproject.toml has changed.
"""

from __future__ import annotations

import hashlib
import os
import platform
import re
import runpy
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
STAMP = VENV / "installed.txt"
OLDEST, NEWEST = (3, 11), (3, 14)  # The tests need ONNX Runtime, which has no wheel for 3.15.


def unsupported(python: tuple[int, ...], system: str, machine: str, libc: str) -> str | None:
    """What about this computer the libraries are not built for. `system` is a `sys.platform`."""
    if not OLDEST <= python <= NEWEST:
        found, oldest, newest = (".".join(map(str, each)) for each in (python, OLDEST, NEWEST))
        return f"Python {found}. Run this command with Python {oldest} to {newest}"
    if system == "darwin" and machine != "arm64":
        return (
            "Intel Macs, which PyTorch has dropped. "
            "On Apple silicon, run this command with a Python that is built for arm64"
        )
    if system == "win32" and machine == "arm64":
        return "Windows on ARM, which OpenVINO is not built for"
    if machine not in ("x86_64", "amd64", "arm64", "aarch64"):
        return f"{machine} processors. It needs a 64-bit Python for x86 or ARM"
    if system == "linux" and libc != "glibc":
        return "a Linux without glibc, such as Alpine"
    return None if system in ("linux", "darwin", "win32") else system


def check_platform() -> None:
    # On Windows, platform.machine() names the processor even where Python is built for another.
    machine = sysconfig.get_platform().split("-")[-1] if os.name == "nt" else platform.machine()
    if cause := unsupported(sys.version_info[:2], sys.platform, machine, platform.libc_ver()[0]):
        sys.exit(f"Error: Few-Shot Studio does not run on {cause}.")


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def module(*arguments: str) -> bool:
    """Runs `python -m ...` in the environment, and says whether it went well."""
    return subprocess.call([PYTHON, "-m", *arguments], cwd=ROOT, stdout=sys.stderr) == 0


def pip_install(*arguments: str) -> bool:
    return module("pip", "install", "--disable-pip-version-check", *arguments)


def has_own_sources() -> bool:
    """Whether pip is told where to find packages, as on a network that allows only a mirror."""
    asked = subprocess.run([PYTHON, "-m", "pip", "config", "list"], capture_output=True)
    return re.search(rb"[.-](index-url|find-links|no-index)=", asked.stdout) is not None


def install_suitable_torch() -> None:
    """pip's own choice has gigabytes of CUDA on Linux and none on Windows, whatever the machine.

    uv looks at the graphics driver, and takes the matching build from PyTorch's own index.
    """
    import tomllib

    if sys.platform == "darwin":
        return
    backend = os.environ.get("UV_TORCH_BACKEND")
    if not backend and has_own_sources():
        say("pip is set to use your own package sources, so torch comes from those.")
        return
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    torch = [need for need in needs if need.startswith("torch")]
    suitable = "auto" if shutil.which("nvidia-smi") else "cpu"  # The studio uses no other GPU.
    choice = ["--python", str(PYTHON), "--torch-backend", backend or suitable]
    if not (pip_install("-q", "uv>=0.8") and module("uv", "pip", "install", *choice, *torch)):
        say("The build of torch that suits this machine cannot be fetched, so pip's is used.")


def install(extras: str) -> None:
    """`extras` is "" or "[dev]". An install with extras serves for one without."""
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    if PYTHON.exists() and STAMP.exists() and STAMP.read_text().startswith(wanted + extras):
        return
    say(f"Installing into {VENV}. The first time takes some minutes.")
    try:
        if not PYTHON.exists() or not any(PYTHON.parent.glob("pip*")):
            venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    except (subprocess.CalledProcessError, SystemExit):
        sys.exit("Error: this Python cannot make environments. On Debian or Ubuntu, run: "
                 "sudo apt install python3-venv")  # fmt: skip
    install_suitable_torch()
    if not pip_install("--no-compile", "-e", f".{extras}"):
        sys.exit("Error: pip could not install the studio, for the reason above.")
    module("compileall", "-qq", "-j0", str(VENV), "fewshot_studio")  # pip would use one core.
    report = "from fewshot_studio.encoders.device import summary; print('Installed', summary())"
    subprocess.call([PYTHON, "-c", report], cwd=ROOT, stdout=sys.stderr)
    STAMP.write_text(wanted + extras)


def check_qt_for_tests() -> None:
    """The studio checks this for itself; pytest would only fail to import Qt."""
    checks = runpy.run_path(str(ROOT / "fewshot_studio" / "cli" / "qt_libraries.py"))
    if problem := checks["window_problem"]("offscreen"):
        sys.exit(f"Error: {problem}")


def main() -> int:
    check_platform()
    action, arguments = sys.argv[1:2], sys.argv[2:]
    if action == ["run"]:
        install("")
        # -P keeps a folder in the current directory from standing in for a library.
        return subprocess.call([PYTHON, "-P", "-m", "fewshot_studio", *arguments])
    if action == ["test"]:
        check_qt_for_tests()
        install("[dev]")
        if not arguments:
            # One thread for each of several test processes is quicker than the other way round.
            arguments = ["-n", "logical", "--maxprocesses", "4", "--dist", "loadfile"]
            os.environ.setdefault("OMP_NUM_THREADS", "1")
        return subprocess.call([PYTHON, "-m", "pytest", *arguments], cwd=ROOT)
    sys.exit(__doc__)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
