"""Downloads by the real hub client, from stand-ins for the hub and a proxy on loopback."""

import hashlib
import os
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from fewshot_studio import encoders
from fewshot_studio.encoders import hub

FILES = {
    "config.json": b"{}",
    "preprocessor_config.json": b"{ }",
    "model.safetensors": bytes(3_000_000),
}
WHOLE = "config.json model.safetensors preprocessor_config.json"
FETCH = """
import sys
from fewshot_studio import StudioError
from fewshot_studio.encoders import hub
for name in sys.argv[1:]:
    seen = []
    try:
        folder = hub.fetch_folder(name, seen.append)
        done = [(p.done, p.total) for p in seen[-1:]]
        print(folder.name, *sorted(p.name for p in folder.iterdir()), done)
    except StudioError as error:
        print(error)
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        if self.path == "/token":
            return self.answer(200, b"{}", self.xet_token())
        if "/resolve/" not in self.path:
            return self.answer(403, b"", {})
        repository, _, rest = self.path.partition("/resolve/")
        revision, name = rest.split("/")
        headers = {"X-Repo-Commit": "a" * 40 if revision == "main" else revision}
        if repository == "/no/such":
            return self.answer(404, b"", headers | {"X-Error-Code": "RepoNotFound"})
        if repository == "/only/pickles" and name != "config.json":
            # A mirror's 404 is bare.
            code = {"X-Error-Code": "EntryNotFound"} if name.startswith("model") else {}
            return self.answer(404, b"", headers | code)
        digest = hashlib.sha256(FILES[name]).hexdigest()
        if repository == "/on/xet" and name.startswith("model"):
            headers |= {"X-Xet-Hash": digest, "X-Xet-Refresh-Route": f"{self.address()}/token"}
        return self.answer(200, FILES[name], headers | {"ETag": digest})

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def address(self):
        return f"http://127.0.0.1:{self.server.server_port}"

    def xet_token(self):
        return {
            "X-Xet-Cas-Url": self.address(),
            "X-Xet-Access-Token": "none",
            "X-Xet-Token-Expiration": "9999999999",
        }

    def answer(self, status, body, headers):
        self.send_response(status)
        for header in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(*header)
        self.end_headers()
        return body

    def log_message(self, *_):
        pass


class HubBehindSocks(Hub):
    """Greets as a SOCKS5 proxy would, and then answers as the hub, whatever was asked for."""

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\5\0")
        self.rfile.read(10)
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        super().handle()


@contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture
def fetch(tmp_path):
    def fetch(*names, before="", **settings):
        kept = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
        kept = {k: v for k, v in kept.items() if not k.startswith("HF_")}
        ours = {"HF_ENDPOINT": f"http://{address}", "HF_HOME": str(tmp_path), "NO_PROXY": "none"}
        command = [sys.executable, "-c", before + FETCH, *names]
        return subprocess.check_output(command, env=kept | ours | settings, text=True).splitlines()

    with serving(Hub) as address:
        yield fetch


def test_downloads_report_progress_and_then_work_offline(fetch):
    fetched, pickles, unknown, xet = fetch("some/model", "only/pickles", "no/such", "on/xet")
    assert fetched == xet == f"{'a' * 40} {WHOLE} [(3, 3)]"
    assert "has no model.safetensors" in pickles
    assert "neither a folder nor a public hub model" in unknown

    cached, absent = fetch("some/model", "other/model", HF_HUB_OFFLINE="1")
    assert cached.endswith(f"{WHOLE} []")
    assert "could not be downloaded" in absent
    assert "pixels" in absent


def test_named_encoders_are_pinned_and_others_can_be(fetch):
    pinned = [known.repository for known in encoders.ENCODERS.values() if known.repository]
    found = [line.split()[0] for line in fetch(*pinned, f"some/model@{'b' * 40}")]
    assert found == [*(hub.REVISIONS[name] for name in pinned), "b" * 40]


def test_a_model_that_transformers_cached_without_its_processor_is_completed(fetch):
    before = "from huggingface_hub import hf_hub_download as get\n"
    before += "for name in ('config.json', 'model.safetensors'): get('some/model', name)"
    assert WHOLE in fetch("some/model", before=before)[0]


def test_a_socks_proxy_is_used_and_one_of_an_unknown_kind_is_named(fetch):
    with serving(HubBehindSocks) as proxy, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        settings = {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        assert "proxy" in fetch("some/model", ALL_PROXY=f"socks4://{proxy}", **settings)[0]
        assert WHOLE in fetch("some/model", ALL_PROXY=f"socks5://{proxy}", **settings)[0]


def test_a_failed_xet_transfer_is_put_in_words(fetch):
    [said] = fetch("on/xet", HF_HUB_DISABLE_XET="0")
    assert "could not be downloaded" in said
    assert "403" in said


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_disk_without_room_is_named_and_the_next_try_works(fetch, tmp_path):
    before = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))"
    assert f"cannot be saved in {tmp_path}" in fetch("some/model", before=before)[0]
    assert WHOLE in fetch("some/model")[0]
