"""What a class is, and the rules for its name, colour and key."""

import colorsys
import numbers
import re
from collections.abc import Collection
from dataclasses import dataclass

from fewshot_studio.accents import composed
from fewshot_studio.errors import InputError

MAX_NAME_LENGTH = 500
MAX_CLASSES = 10_000
KEYS = "1234567890abcdefghijklmnopqrstuvwxyz"

# Okabe and Ito's colours, then Paul Tol's: both sets were chosen for colour-blind readers.
_COLOURS = (
    "#e69f00 #56b4e9 #009e73 #cc79a7 #0072b2 #d55e00 #f0e442 #aa4499 "
    "#6655cc #999933 #882255 #ddcc77 #117733 #ee8866 #aaaaff #44aa99"
)


@dataclass(frozen=True)
class Class:
    id: int
    name: str
    colour: str
    key: str
    """The key that labels with this class, or empty."""


def checked_name(name: object, noun: str = "class") -> str:
    """`name` without outer spaces, in the one Unicode spelling that all systems share."""
    if not isinstance(name, str | numbers.Integral):
        raise InputError(f"A {noun} name must be text, not {name!r}.")
    # A folder's name may hold bytes that were not decoded. Two such names must stay two.
    data = re.sub("[\0\ud800-\udc7f\udd00-\udfff]", "\ufffd", str(name))
    text = composed(data.encode(errors="surrogateescape").decode(errors="backslashreplace")).strip()
    if not text:
        raise InputError(f"A {noun} needs a name.")
    if len(text) > MAX_NAME_LENGTH:
        raise InputError(f"A {noun} name may have at most {MAX_NAME_LENGTH} characters.")
    return text


def checked_colour(colour: str) -> str:
    if not re.fullmatch("#[0-9a-fA-F]{6}", colour):
        raise InputError(f"{colour!r} is not a colour such as '#e69f00'.")
    return colour.lower()


def checked_key(key: str) -> str:
    if len(key := str(key)) > 1 or key.lower() not in KEYS:
        raise InputError(f"A class key is one digit or letter from a to z, not {key!r}.")
    return key.lower()


def free_colour(others: Collection[Class]) -> str:
    if len(others) < 100:
        taken = {other.colour for other in others}
        for colour in _COLOURS.split():
            if colour not in taken:
                return colour
    golden_hue = len(others) * 0.618 % 1
    return "#" + bytes(round(255 * c) for c in colorsys.hsv_to_rgb(golden_hue, 0.6, 0.85)).hex()


def free_key(name: str, others: Collection[Class]) -> str:
    """A digit while there is one. A letter would label when a name that begins with it is typed.

    On a scale of grades, each digit is the key of its own grade and of no other.
    """
    taken = {other.key for other in others}
    free = [key for key in KEYS[:10] if key not in taken]
    if name in free:
        return name
    is_scale = name.isdigit() and any(other.name == other.key for other in others)
    if is_scale:
        return "0" * (name == "10" and "0" in free)
    return next(iter(free), "")
