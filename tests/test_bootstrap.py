"""The set-up script, with the real pip and uv. Their only way out is a stand-in on loopback."""

import importlib.util
import os
import sys
import threading
import venv
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from fewshot_studio import cli
from fewshot_studio.encoders import device

ROOT = Path(__file__).parents[1]


@pytest.fixture
def bootstrap(monkeypatch):
    spec = importlib.util.spec_from_file_location("bootstrap", ROOT / "packaging/bootstrap.py")
    spec.loader.exec_module(script := importlib.util.module_from_spec(spec))
    for name in list(os.environ):
        if name.startswith(("PIP_", "UV_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    script.PYTHON = Path(sys.executable)
    return script


@pytest.mark.parametrize(
    ("computer", "named"),
    [
        (((3, 10), "linux", "x86_64", "glibc"), "Python 3.10"),
        (((3, 15), "linux", "x86_64", "glibc"), "Python 3.15"),
        (((3, 12), "darwin", "x86_64", ""), "Intel Macs"),
        (((3, 12), "win32", "arm64", ""), "Windows on ARM"),
        (((3, 12), "win32", "win32", ""), "64-bit"),
        (((3, 12), "linux", "x86_64", "musl"), "Alpine"),
        (((3, 12), "freebsd14", "amd64", ""), "freebsd14"),
        (((3, 11), "linux", "aarch64", "glibc"), None),
        (((3, 14), "win32", "amd64", ""), None),
        (((3, 14), "darwin", "arm64", ""), None),
    ],
)
def test_an_unsupported_platform_is_refused_by_name(computer, named, bootstrap):
    cause = bootstrap.unsupported(*computer)
    assert named in cause if named else cause is None


def test_own_package_sources_are_the_only_ones_asked(bootstrap, monkeypatch, capfd):
    assert not bootstrap.has_own_sources()
    monkeypatch.setenv("PIP_FIND_LINKS", str(ROOT))
    monkeypatch.setattr(bootstrap, "module", lambda *_: pytest.fail("nothing is to be installed"))
    bootstrap.install_suitable_torch()
    assert sys.platform == "darwin" or "your own package sources" in capfd.readouterr().err


class Firewall(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        with suppress(ConnectionError):  # uv hangs up on the others at the first refusal.
            self.send_error(403)

    def log_message(self, *_):
        pass


@pytest.mark.skipif(sys.platform != "linux", reason="makes an environment as Linux does")
@pytest.mark.parametrize(("driver", "build"), [("", "/cpu/"), ("560.35.03", "/cu12")])
def test_the_build_for_the_driver_is_asked_for_and_a_refusal_is_survived(
    driver, build, bootstrap, tmp_path, monkeypatch, capfd
):
    if not driver and device._gpu_present():
        pytest.skip("this machine has a GPU")
    venv.create(tmp_path / "empty", symlinks=True)
    run = bootstrap.module

    def into_an_empty_environment(*arguments):
        empty = str(tmp_path / "empty/bin/python")
        return run(*(empty if each == sys.executable else each for each in arguments))

    monkeypatch.setattr(bootstrap, "module", into_an_empty_environment)
    with ThreadingHTTPServer(("127.0.0.1", 0), Firewall) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        settings = {"UV_NO_CACHE": "1", "UV_NO_CONFIG": "1", "UV_HTTP_RETRIES": "0"}
        settings["HTTPS_PROXY"] = f"http://127.0.0.1:{server.server_port}"
        if driver:
            (tmp_path / "nvidia-smi").touch(0o755)
            settings["PATH"] = f"{tmp_path}:{os.environ['PATH']}"
            settings["UV_CUDA_DRIVER_VERSION"] = driver
        else:
            settings["UV_AMD_GPU_ARCHITECTURE"] = "gfx1100"  # The studio would leave it idle.
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        bootstrap.install_suitable_torch()
        server.shutdown()
    said = capfd.readouterr().err
    assert build in said
    assert "so pip's is used" in said


def test_doctor_says_when_a_gpu_is_idle_for_want_of_a_cuda_build(monkeypatch, capsys):
    import torch

    monkeypatch.delenv("FEWSHOT_STUDIO_DEVICE", raising=False)
    monkeypatch.setattr(device, "_gpu_present", lambda: "cuda")
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    assert cli.run(["doctor"]) == 0
    assert "the GPU is idle: it needs a torch built for CUDA" in capsys.readouterr().out
