"""Opens the window or runs a command."""

import io
import multiprocessing
import os
import signal
import sys
from pathlib import Path

from fewshot_studio import cli


def main() -> None:
    multiprocessing.freeze_support()
    is_ascii = sys.getfilesystemencoding() == "ascii" and not hasattr(sys, "frozen")
    if is_ascii and os.environ.get("PYTHONUTF8") != "1":  # Most names could be no file's name.
        os.execve(
            sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {"PYTHONUTF8": "1"}
        )
    sys.stderr = sys.stderr or io.StringIO()  # A job may have closed it.
    arguments = sys.argv[1:]
    if len(arguments) > 1 or any(a in cli.COMMANDS or a.startswith("-") for a in arguments):
        for stream, errors in ((sys.stdout, "surrogateescape"), (sys.stderr, "backslashreplace")):
            if isinstance(stream, io.TextIOWrapper):  # Any name must print, also into a file.
                stream.reconfigure(encoding="utf-8", errors=errors)
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # It clears up as Ctrl+C does.
        sys.exit(cli.run(arguments))
    path = Path(arguments[0]) if any(arguments) else None
    if path and not path.exists():
        sys.exit(f"Error: {path} is not a project, a folder or a command. Try --help.")

    from fewshot_studio.cli.qt_libraries import window_problem

    if problem := window_problem():
        sys.exit(f"Error: {problem}")

    from fewshot_studio.gui.app import run

    try:
        sys.exit(run(path))
    except OSError as error:  # Such as a data folder that cannot be made.
        sys.exit(f"Error: {error.filename}: {error.strerror}.")


if __name__ == "__main__":
    main()
