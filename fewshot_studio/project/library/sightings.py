"""Reads what a path holds now, beside what the project remembers of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from fewshot_studio.images import UnreadableImage, content_hash, likeness, probe
from fewshot_studio.images.capture import Capture
from fewshot_studio.images.finding import is_video
from fewshot_studio.store.files import Fingerprint

VIDEO = "It is a video, and videos are not read."
_QUICKLY_SIGNED_BYTES = 1 << 20


@dataclass(frozen=True)
class Sighting:
    found: Fingerprint | str
    """The file's fingerprint, or why it cannot be read."""
    signature: bytes | None = None
    is_retouch_of: bytes | None = None
    """The hash that the path had, if it still shows that picture."""
    capture: Capture | None = None

    @property
    def sha256(self) -> bytes | None:
        return None if isinstance(self.found, str) else self.found.sha256


def sight(
    path: Path, known: Fingerprint | None, signatures: Mapping[bytes, bytes], sign: bool
) -> Sighting:
    """A large file gets a signature only with `sign`. Safe to call from several threads."""
    try:
        status, capture = path.stat(), probe(path)
        found = Fingerprint.of(content_hash(path), status)
    except UnreadableImage as error:
        return Sighting(VIDEO if is_video(path) and path.exists() else str(error))
    except OSError as error:
        return Sighting(f"{error.strerror}.")
    if known and known.sha256 == found.sha256:
        return Sighting(found)
    try:
        old = signatures.get(known.sha256) if known else None
        is_retouch = bool(old and likeness.is_same_picture(old, path))
        is_signed = sign or is_retouch or found.size <= _QUICKLY_SIGNED_BYTES
        signature = likeness.signature(path, capture) if is_signed else None
    except UnreadableImage as error:
        return Sighting(str(error))
    return Sighting(found, signature, known.sha256 if known and is_retouch else None, capture)
