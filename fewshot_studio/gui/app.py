"""Starts the application, and keeps it alive through errors."""

import gc
import logging
import signal
import sys
import traceback
from logging.handlers import RotatingFileHandler
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QEvent, QObject, QThread, QTimer
from PySide6.QtGui import QFileOpenEvent, QPixmapCache
from PySide6.QtWidgets import QApplication, QMessageBox

from fewshot_studio.errors import StudioError
from fewshot_studio.gui import dialogs, jobs
from fewshot_studio.gui.controls import timer
from fewshot_studio.gui.window import TITLE, Window
from fewshot_studio.locations import data_folder

log = logging.getLogger(__name__)


def log_file() -> Path:
    return data_folder("logs") / "studio.log"


def report_errors(window: Window) -> logging.Handler:
    """From now on, an exception in a handler shows a dialog and goes to the log file."""
    handler = RotatingFileHandler(log_file(), "a", 2 << 20, 2, "utf-8", True, "backslashreplace")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    logging.getLogger().addHandler(handler)

    def report(
        kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        log.error("Unexpected error", exc_info=(kind, error, trace))
        # An error in painting or in a timer repeats, and must not bury the window in dialogs.
        if not QThread.isMainThread() or any(
            b.isVisible() for b in window.findChildren(QMessageBox)
        ):
            return
        if isinstance(error, StudioError):
            dialogs.tell(window, str(error))
        else:
            message = f"Something went wrong: {error}\n\nYour labels are saved. See {log_file()}"
            dialogs.tell(window, message, "".join(traceback.format_exception(error)))

    sys.excepthook = report
    return handler


def start(path: Path | None) -> Window:
    """Show the window, then open `path` in it."""
    jobs.warm_up()
    window = Window()
    report_errors(window)
    window.show()
    QPixmapCache.setCacheLimit(96 << 10)  # Kilobytes: two pages of tiles on a 4K screen.
    # Each call into Qt may hand the interpreter to a thumbnail thread for this long.
    sys.setswitchinterval(0.0005)
    # The collector would otherwise destroy Qt objects on whichever thread set it off.
    gc.disable()
    gc.freeze()
    timer(window, 2000, lambda: gc.collect(2 if gc.get_count()[2] > 30 else 1), once=False).start()
    if path:
        QTimer.singleShot(0, window, lambda: window.open_path(path))
    return window


class _OpenRequests(QObject):
    """macOS hands over a double-clicked project as an event, not as an argument."""

    def __init__(self, window: Window) -> None:
        super().__init__(window)
        self._window = window

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):
            self._window.open_path(Path(event.file()))
        return isinstance(event, QFileOpenEvent)


def run(path: Path | None) -> int:
    application = QApplication(sys.argv[:1])
    application.setApplicationName(TITLE)
    application.setDesktopFileName("fewshot-studio")
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Every edit is on disk, so Ctrl+C is safe.
    window = start(path)
    if sys.platform == "darwin":
        application.installEventFilter(_OpenRequests(window))
    status = application.exec()
    window.close_project()
    return status
