"""Unicode spells an accent as one character or as two, and macOS names files the second way."""

import re
from unicodedata import normalize

WORD = re.compile(r"[^\W_]+")
_STRUCK = str.maketrans("øłđı", "oldi")


def composed(text: str) -> str:
    """The spelling that names are kept in."""
    return normalize("NFC", text)


def folded(text: str) -> str:
    """Equal for texts that differ only in letter case, or in how an accent is spelt."""
    return composed(text).casefold()


def unaccented(text: str) -> str:
    """`folded`, as it is typed on a keyboard without accents."""
    return re.sub("[\u0300-\u036f]", "", normalize("NFD", folded(text))).translate(_STRUCK)


def plain(text: str) -> str:
    """Its `folded` words, whatever parts them: `North Ridge` is `north_ridge`."""
    return " ".join(WORD.findall(folded(text)))
