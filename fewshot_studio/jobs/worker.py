"""A worker process, seen from the process that started it."""

import multiprocessing
import queue
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import wait
from multiprocessing.reduction import ForkingPickler
from typing import Any

from fewshot_studio.jobs.messages import Died, Message, receive
from fewshot_studio.jobs.serve import CANCEL, serve


class Worker:
    """Runs one task at a time. Only `kill` waits, and `on_message` is called from a thread.

    Tasks are module-level functions. The process ends when its parent does, even by a kill.
    """

    def __init__(self, nice: int = 0, modules: Sequence[str] = ()) -> None:
        """It imports `modules` while it waits for its first task."""
        self.on_message: Callable[[Message], object] = lambda _: None
        self._orders: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._killed = threading.Event()
        # Fork would copy Qt's state, and breaks CUDA.
        context = multiprocessing.get_context("spawn")
        their_orders, self._order_pipe = context.Pipe(duplex=False)
        self._reports, their_reports = context.Pipe(duplex=False)
        self._their_ends = their_orders, their_reports
        self._process = context.Process(
            target=serve, args=(*self._their_ends, nice, modules), daemon=True
        )
        self._started = threading.Event()
        self._receiver = threading.Thread(target=self._receive, daemon=True)
        self._receiver.start()
        threading.Thread(target=self._send, daemon=True).start()

    @property
    def pid(self) -> int | None:
        return self._process.pid

    @property
    def is_alive(self) -> bool:
        return self._receiver.is_alive()

    def submit(self, opener: Callable[[], Any], task: Callable[..., Any], *arguments: Any) -> None:
        self._orders.put(bytes(ForkingPickler.dumps((opener, task, arguments))))

    def cancel(self) -> None:
        """Ask the task to stop when it next reports progress."""
        self._orders.put(CANCEL)

    def kill(self) -> None:
        """End the process now, and wait for it. What it had committed stays."""
        self._killed.set()
        self._started.wait()
        if self._process.pid:
            self._process.kill()
        self._receiver.join()

    def _send(self) -> None:
        with self._order_pipe, suppress(OSError):
            while order := self._orders.get():
                self._order_pipe.send_bytes(order)

    def _has_report(self) -> bool:
        """Waits for one, or for the process to end.

        On Windows, a process that ends while it starts leaves its ends of the pipes open in this
        one. So reading alone could wait for ever, and so can the thread that sends.
        """
        if self._process.pid:
            wait([self._reports, self._process.sentinel])
        return self._reports.poll()

    def _receive(self) -> None:
        with suppress(OSError):
            self._process.start()
        for end in self._their_ends:
            end.close()
        self._started.set()
        try:
            with self._reports, suppress(EOFError, OSError):
                while self._has_report():
                    message = receive(self._reports)
                    self.on_message(message)
        finally:
            self._orders.put(None)
            if self._process.pid:
                self._process.join()
            if not self._killed.is_set():
                self.on_message(Died(self._process.exitcode))
