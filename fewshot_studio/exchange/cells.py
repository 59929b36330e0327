"""Keep text from running as a spreadsheet formula, in a way that can be undone exactly."""

import re

_RISKY = re.compile(r"'*(\s*[=+\-@＝＋－＠]|[\t\r\n])")
_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d+)?")


def escape(text: str) -> str:
    return f"'{text}" if _RISKY.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _RISKY.match(cell) else cell
