"""Watches Qt's event loop."""

import time
from collections.abc import Callable

from PySide6.QtCore import QEventLoop, Qt, QTimer


def longest_stall(
    done: Callable[[], bool], each_tick: Callable[[], object] = lambda: None
) -> float:
    """Run the loop until `done`. Returns the longest gap between 5 ms ticks, in milliseconds."""
    loop, last, longest = QEventLoop(), time.perf_counter(), 0.0

    def tick() -> None:
        nonlocal last, longest
        now = time.perf_counter()
        longest, last = max(longest, now - last), now
        loop.quit() if done() else each_tick()

    timer = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(tick)
    timer.start()
    loop.exec()
    timer.stop()
    return 1000 * longest
