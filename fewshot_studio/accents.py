"""Unicode spells an accent as one character or as two, and macOS names files the second way."""

from unicodedata import normalize


def composed(text: str) -> str:
    """The spelling that names are kept in."""
    return normalize("NFC", text)


def folded(text: str) -> str:
    """Equal for texts that differ only in letter case, or in how an accent is spelt."""
    return composed(text).casefold()
