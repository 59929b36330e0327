"""XML in and out."""

import re
from xml.etree.ElementTree import Element, ParseError, indent, tostring

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from fewshot_studio.errors import InputError

_ILLEGAL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def legal(text: str) -> str:
    """`text` with the characters that XML cannot hold spelt `\\uXXXX`."""
    return _ILLEGAL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def to_xml(root: Element) -> bytes:
    indent(root)
    return f"{legal(tostring(root, encoding='unicode'))}\n".encode()


def parse_xml(data: bytes, name: str) -> Element:
    try:
        return fromstring(data.lstrip())
    except DefusedXmlException:
        raise InputError(f"{name} declares XML entities, which are not read.") from None
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(f"{name} is not valid XML: {error}.") from None
