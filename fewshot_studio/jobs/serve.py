"""The inside of a worker process."""

import os
import queue
import signal
import sys
import threading
import time
import traceback
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from multiprocessing.reduction import ForkingPickler

from fewshot_studio.errors import Cancelled, StudioError
from fewshot_studio.jobs.messages import Failed, Finished, Message, Stopped, send
from fewshot_studio.progress import Progress

CANCEL = b"cancel"
_SECONDS_A_REPORT = 0.05


def serve(orders: Connection, reports: Connection, nice: int, modules: Sequence[str]) -> None:
    """Run each task as `task(opener(), progress, *arguments)`. `opener` is called only once."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if nice and hasattr(os, "nice"):
        os.nice(nice)
        with suppress(AttributeError, OSError):  # On Linux, waking must not interrupt the window.
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    tasks: queue.SimpleQueue[tuple[bytes, threading.Event]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(orders, tasks), daemon=True).start()
    for name in modules:
        import_module(name)
    subject = None
    while True:
        order, cancelled = tasks.get()
        outcome: Message
        try:
            opener, task, arguments = ForkingPickler.loads(order)
            subject = subject or opener()
            outcome = Finished(task(subject, _Reporter(reports, cancelled), *arguments))
        except Cancelled:
            outcome = Stopped()
        except StudioError as error:
            outcome = Failed(str(error), type(error))
        except Exception as error:
            outcome = Failed(f"{type(error).__name__}: {error}", None, traceback.format_exc())
        send(reports, outcome)
        if torch := sys.modules.get("torch"):  # Other workers may need the GPU's memory.
            with suppress(RuntimeError):
                torch.cuda.empty_cache()


def _listen(orders: Connection, tasks: "queue.SimpleQueue[tuple[bytes, threading.Event]]") -> None:
    cancelled = threading.Event()
    try:
        while True:
            if (order := orders.recv_bytes()) == CANCEL:
                cancelled.set()
            else:
                tasks.put((order, cancelled := threading.Event()))
    except (EOFError, OSError):
        os._exit(0)  # The window is gone, however it went.


class _Reporter:
    def __init__(self, reports: Connection, cancelled: threading.Event) -> None:
        self._reports, self._cancelled = reports, cancelled
        self._stage, self._sent = "", 0.0
        self._lock = threading.Lock()

    def __call__(self, progress: Progress) -> None:
        if self._cancelled.is_set():
            raise Cancelled
        with self._lock:
            is_due = time.monotonic() - self._sent > _SECONDS_A_REPORT
            if is_due or progress.values or progress.stage != self._stage:
                self._stage, self._sent = progress.stage, time.monotonic()
                send(self._reports, progress)
