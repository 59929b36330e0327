import multiprocessing.connection
import os
import queue
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest

from fewshot_studio.errors import InputError
from fewshot_studio.jobs.messages import Died, Failed, Finished, Stopped
from fewshot_studio.jobs.worker import Worker
from fewshot_studio.progress import Progress
from tests.jobs import errands


def test_results_errors_cancelling_and_death():
    heard = queue.SimpleQueue()
    worker = Worker()
    worker.on_message = heard.put

    def outcome():
        while isinstance(message := heard.get(timeout=60), Progress):
            pass
        return message

    worker.submit(errands.subject, errands.divide, 4)
    assert outcome() == Finished(3)
    worker.submit(errands.subject, errands.divide, 0)
    assert "ZeroDivisionError" in outcome().details
    worker.submit(errands.subject, errands.refuse)
    assert outcome() == Failed("Not that.", InputError)
    worker.submit(errands.subject, errands.count_forever)
    assert heard.get(timeout=60).stage == "Counting"
    worker.cancel()
    assert outcome() == Stopped()
    worker.submit(errands.subject, errands.crash)
    assert outcome() == Died(7)
    worker.kill()


def test_a_death_at_the_start_is_noticed_though_the_pipes_stay_open(monkeypatch, request):
    pipe = multiprocessing.connection.Pipe

    def left_open(duplex):
        """As Windows leaves them until the process has taken them over."""
        for end in (ends := pipe(duplex)):
            request.addfinalizer(partial(os.close, os.dup(end.fileno())))
        return ends

    if sys.platform != "win32":
        monkeypatch.setattr(multiprocessing.connection, "Pipe", left_open)
    heard, worker = queue.SimpleQueue(), Worker()
    worker.on_message = heard.put
    worker.submit(errands.subject, errands.divide, bytes(1 << 20))  # More than a pipe holds.
    while not worker.pid:
        time.sleep(0.001)
    os.kill(worker.pid, signal.SIGTERM)
    assert isinstance(heard.get(timeout=20), Died)
    worker.kill()


PARENT = """
import time
from fewshot_studio.jobs.worker import Worker
from tests.jobs import errands
worker = Worker()
worker.on_message = lambda _: print(worker.pid, flush=True)
worker.submit(errands.subject, errands.hang)
time.sleep(600)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Reads /proc.")
def test_a_busy_worker_ends_when_its_parent_is_killed():
    root = Path(__file__).parents[2]
    with subprocess.Popen([sys.executable, "-c", PARENT], cwd=root, stdout=subprocess.PIPE) as it:
        status = Path(f"/proc/{int(it.stdout.readline())}/status")
        it.kill()
    for _ in range(600):
        try:
            if "zombie" in status.read_text():
                return
        except OSError:
            return
        time.sleep(0.1)
    pytest.fail("The worker outlived its parent.")
