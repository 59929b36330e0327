"""Unicode spells an accent as one character or as two, and macOS names files the second way."""

import re
from unicodedata import normalize

WORD = re.compile(r"[^\W_]+")
_SIGNED = re.compile(r"(?:(?<![^\s_])[-+<>])?[^\W_]+(?:\++(?![^\W_])|-+(?![^\s_]))?")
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
    """Its `folded` words, whatever parts them: `North Ridge` is `north_ridge`.

    Signs belong to their words, and so `A+`, `A-` and `A` are three names.
    """
    return " ".join(_SIGNED.findall(folded(text).replace("\u2212", "-")))
