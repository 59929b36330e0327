"""The application as a folder: `pyinstaller packaging/bundle.spec`. See docs/installing.md."""

import os
import shutil
import sys
from pathlib import Path

import torch
from PyInstaller.building.api import COLLECT, EXE, PYZ
from PyInstaller.building.build_main import Analysis
from PyInstaller.building.osx import BUNDLE
from PyInstaller.config import CONF
from PyInstaller.utils import hooks
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

ROOT = Path(CONF["specpath"]).parent
NAME, TITLE = "fewshot-studio", "Few-Shot Studio"

if torch.version.cuda:
    sys.exit("This torch brings gigabytes of CUDA. Build from a CPU one; see docs/installing.md.")

# PyInstaller imports OpenVINO to study it, and OpenVINO would report that import to Intel.
guard = Path(CONF["workpath"], "guard")
guard.mkdir(exist_ok=True)
(guard / "openvino_telemetry.py").write_text("raise ImportError('No telemetry.')\n")
sys.path.insert(0, str(guard))
os.environ["PYTHONPATH"] = os.pathsep.join([str(guard), *filter(None, [os.getenv("PYTHONPATH")])])

icon = str(Path(CONF["workpath"], "icon.png"))
drawing = QImageReader(str(ROOT / "resources" / "icon.svg"))
drawing.setScaledSize(QSize(512, 512))
drawing.read().save(icon)

analysis = Analysis(
    [str(ROOT / "fewshot_studio" / "__main__.py")],
    pathex=[str(ROOT)],
    datas=[
        (str(ROOT / "resources"), "fewshot_studio/_bundled/resources"),
        (str(ROOT / "pretrained"), "fewshot_studio/_bundled/pretrained"),
        (str(ROOT / "fewshot_studio/store/migrations"), "fewshot_studio/store/migrations"),
        *(
            (str(style), str(style.parent.relative_to(ROOT)))
            for style in ROOT.glob("fewshot_studio/**/*.css")
        ),
        (str(ROOT / "docs" / "licences.md"), "."),
        *hooks.copy_metadata(NAME, recursive=True),  # It holds each library's licence.
    ],
    # OpenVINO loads its devices and front ends by file name.
    binaries=hooks.collect_dynamic_libs("openvino", search_patterns=["*.so*", "*.dll", "*.dylib"]),
    hiddenimports=[
        *hooks.collect_submodules("fewshot_studio", lambda name: ".migrations" not in name),
        *hooks.collect_submodules("imagecodecs"),
        *hooks.collect_submodules("onnxscript.function_libs.torch_lib"),
        *hooks.collect_submodules("openvino.frontend.pytorch"),
    ],
    module_collection_mode={"onnxscript": "pyz+py"},  # It compiles its own source.
    excludes=[
        *("openvino_telemetry", "kernels"),  # One reports to Intel, and the other fetches code.
        *("tkinter", "matplotlib", "IPython", "pytest", "PyQt5", "PyQt6"),
    ],
)
modules = PYZ(analysis.pure)


def slimmed(binaries):
    """Without OpenVINO's other devices, and with links where conda has links, not second copies."""
    first = {}
    for place, source, kind in sorted(binaries, key=lambda entry: len(Path(entry[0]).parts)):
        if any(device in Path(place).name for device in ("intel_gpu", "intel_npu")):
            continue
        own = Path(sys.base_prefix, "lib", place)
        if kind == "BINARY" and place.startswith(("libssl.", "libcrypto.")) and own.exists():
            source = str(own)  # Qt finds the system's OpenSSL, which may be too old for Python.
        original = first.setdefault(Path(source).resolve(), place)
        if kind == "BINARY" and original != place and sys.platform == "linux":
            yield place, os.path.relpath(original, Path(place).parent), "SYMLINK"
        else:
            yield place, source, kind


def program(name, console):
    return EXE(modules, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=icon)


# On Windows and macOS, one program cannot serve both the terminal and the desktop.
programs = [program(NAME, True)] + ([] if sys.platform == "linux" else [program(TITLE, False)])
folder = COLLECT(*programs[::-1], list(slimmed(analysis.binaries)), analysis.datas, name=NAME)

if sys.platform == "darwin":
    project = {"CFBundleTypeName": f"{TITLE} project", "CFBundleTypeExtensions": ["fewshot"]}
    settings = {"CFBundleDocumentTypes": [project], "LSBackgroundOnly": False}
    BUNDLE(folder, name=f"{TITLE}.app", icon=icon, info_plist=settings)
else:
    installer = "install.cmd" if sys.platform == "win32" else "install.sh"
    shutil.copy(ROOT / "packaging" / installer, Path(CONF["distpath"], NAME))
