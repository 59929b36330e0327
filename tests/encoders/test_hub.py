"""Downloads, from a stand-in for the hub on loopback."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

FILES = {"config.json": b"{}", "model.safetensors": bytes(3_000_000)}
FETCH = """
import sys
from fewshot_studio import StudioError
from fewshot_studio.encoders import hub
for name in sys.argv[1:]:
    seen = []
    try:
        folder = hub.fetch_folder(name, seen.append)
        print(*sorted(p.name for p in folder.iterdir()), [(p.done, p.total) for p in seen[-1:]])
    except StudioError as error:
        print(error)
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        repository, _, name = self.path.partition("/resolve/main/")
        wanted = repository == "/some/model" or (repository, name) == (
            "/only/pickles",
            "config.json",
        )
        body = FILES.get(name) if wanted else None
        self.send_response(404 if body is None else 200)
        if (
            body is None and repository != "/some/model"
        ):  # That one's 404 is bare, as a mirror's is.
            known = repository == "/only/pickles"
            self.send_header("X-Error-Code", "EntryNotFound" if known else "RepoNotFound")
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", hashlib.sha256(body or b"").hexdigest())
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        return body or b""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_downloads_report_progress_and_then_work_offline(endpoint, tmp_path):
    def fetch(*names, offline="0"):
        settings = {"HF_ENDPOINT": endpoint, "HF_HUB_OFFLINE": offline, "NO_PROXY": "127.0.0.1"}
        settings["HF_HOME"] = settings["HF_HUB_CACHE"] = str(tmp_path)
        command = [sys.executable, "-c", FETCH, *names]
        return subprocess.check_output(command, env=os.environ | settings, text=True).splitlines()

    fetched, pickles, unknown = fetch("some/model", "only/pickles", "no/such")
    assert fetched == "config.json model.safetensors [(3, 3)]"
    assert "has no model.safetensors" in pickles
    assert "neither a folder nor a public hub model" in unknown

    cached, absent = fetch("some/model", "other/model", offline="1")
    assert cached == "config.json model.safetensors []"
    assert "could not be downloaded" in absent
    assert "pixels" in absent
