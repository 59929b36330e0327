"""Tells a key that slipped from one that answers what is on screen."""

from time import monotonic

_SEEING = 0.2
_TURNING = 0.5
"""Images that come this soon after an answer may meet a second press of its key."""
_PAUSE = 0.4


class Haste:
    """Once a key is refused, so is each until a pause, or they would land one image early."""

    def __init__(self) -> None:
        self._answered = self._until = 0.0

    def note_answer(self) -> None:
        self._answered = monotonic()

    def note_undo(self) -> None:
        """What it brings back has been seen."""
        self._answered = self._until = 0.0

    def note_new_images(self) -> None:
        if monotonic() - self._answered < _TURNING:
            self.wait(_SEEING)

    def wait(self, seconds: float) -> None:
        self._until = max(self._until, monotonic() + seconds)

    def refuses(self) -> bool:
        if is_early := monotonic() < self._until:
            self.wait(_PAUSE)
        return is_early
