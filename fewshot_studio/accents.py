"""Unicode spells an accent as one character or as two, and macOS names files the second way."""

import re
from unicodedata import normalize

WORD = re.compile(r"[^\W_]+")
_SIGNED = re.compile(r"(?:(?<![^\s_])[-+<>])?[^\W_]+(?:\++(?![^\W_])|-+(?![^\s_]))?")
_WIDE = re.compile("[\uff01-\uff9f]+")
_DOTLESS = "\u0131"
_STRUCK = str.maketrans("øłđı", "oldi")


def composed(text: str) -> str:
    """The spelling that names are kept in."""
    return normalize("NFC", text)


def folded(text: str) -> str:
    """Equal for texts that differ only in letter case, or in how an accent is spelt."""
    return composed(text).casefold()


def folded_beside(text: str, other: str) -> str:
    """`folded`, with digits and wide letters in plain form, for comparing with `other`.

    In Turkish, a capital I is a dotless i, so it is read that way where either text has one.
    """
    text = composed(_WIDE.sub(lambda run: normalize("NFKC", run[0]), text)).replace("\u0130", "i")
    text = text.replace("I", _DOTLESS) if _DOTLESS in text + other else text
    return re.sub(r"\d", lambda digit: str(int(digit[0])), text.casefold())


def unaccented(text: str) -> str:
    """`folded`, as it is typed on a keyboard without accents."""
    return re.sub("[\u0300-\u036f]", "", normalize("NFD", folded(text))).translate(_STRUCK)


def plain(text: str) -> str:
    """Its `folded` words, whatever parts them: `North Ridge` is `north_ridge`.

    Signs belong to their words, and so `A+`, `A-` and `A` are three names.
    """
    return " ".join(_SIGNED.findall(folded(text).replace("\u2212", "-")))
