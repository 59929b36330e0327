"""Reads what a path holds now, beside what the project remembers of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fewshot_studio.images import UnreadableImage, content_hash, likeness, probe
from fewshot_studio.images.capture import Capture
from fewshot_studio.images.finding import is_video
from fewshot_studio.images.framing import Framing
from fewshot_studio.store.files import Fingerprint

VIDEO = "It is a video, and videos are not read."
_QUICKLY_SIGNED_BYTES = 1 << 20


@dataclass(frozen=True)
class Sighting:
    found: Fingerprint | str
    """The file's fingerprint, or why it cannot be read."""
    signature: bytes | None = None
    retouched: Mapping[bytes, Framing] = field(default_factory=dict)
    """The hash that the path had, if it still shows that picture, and how."""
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
        framing = likeness.framing_of(old, path) if old else None
        is_signed = sign or framing or found.size <= _QUICKLY_SIGNED_BYTES
        signature = likeness.signature(path, capture) if is_signed else None
    except UnreadableImage as error:
        return Sighting(str(error))
    return Sighting(found, signature, {known.sha256: framing} if known and framing else {}, capture)
