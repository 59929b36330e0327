"""Progress and notes, on standard error."""

import re
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fewshot_studio.progress import OnProgress, Progress, TimeLeft
from fewshot_studio.wording import duration

_SECONDS_A_LINE = 5
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")


def note(*lines: str) -> None:
    """Control characters in users' names are shown, not obeyed."""
    for line in lines:
        print(_CONTROL.sub(lambda found: repr(found[0])[1:-1], line), file=sys.stderr)


def note_skipped(skipped: Iterable[tuple[Path, str]]) -> None:
    for path, reason in skipped:
        note(f"Skipped {path}: {reason}")


def note_unused(**options: object) -> None:
    """Name those that are true: the options that were given, and have no effect."""
    if flags := [f"--{name.replace('_', '-')}" for name, is_unused in options.items() if is_unused]:
        note(f"Ignored, as it does not apply here: {', '.join(flags)}.")


@contextmanager
def showing_progress() -> Iterator[OnProgress]:
    """A bar on a terminal. In a log, a line now and then, and none for quick work."""
    time_left = TimeLeft()

    def words(progress: Progress) -> str:
        seconds = time_left.update(progress)
        count = f" {progress.done:,} of {progress.total:,}" if progress.total else ""
        return progress.stage + count + (f", {duration(seconds)} left" if seconds else "")

    if not sys.stderr.isatty():
        last = time.monotonic()

        def log(progress: Progress) -> None:
            nonlocal last
            line = words(progress)
            if time.monotonic() - last > _SECONDS_A_LINE:
                last = time.monotonic()
                note(line)

        yield log
        return

    from rich import progress as rich
    from rich.console import Console

    columns = rich.BarColumn(), rich.TextColumn("{task.description}", markup=False)
    console = Console(stderr=True)
    with rich.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda now: bar.update(
            task, description=words(now), completed=now.done, total=now.total or None
        )
