"""The keyword lists of an XMP document, and our own record of which of them we wrote."""

import json
from pathlib import Path
from typing import NamedTuple
from xml.dom.minidom import Document, Element
from xml.parsers.expat import ExpatError

from defusedxml.minidom import parseString

BRANCH = "Few-Shot Studio"
TAG = "tag"
"""Stands in the place of the status in the keyword of a tag."""
TREES = (("digiKam:TagsList", "Seq", "/"), ("lr:hierarchicalSubject", "Bag", "|"))
UNREADABLE = (OSError, ValueError, LookupError, ExpatError, RecursionError)

_NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "fewshot": "urn:fewshot-studio:xmp:1/",
}
_RDF = _NAMESPACES["rdf"]
_EMPTY = f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{_RDF}"/></x:xmpmeta>'.encode()
_LARGEST = 64 * 2**20


class Claim(NamedTuple):
    """One keyword of our branch, with the project and the image that it is from."""

    project: str
    image: str
    """The file's name, with the box of a crop. A RAW and JPEG pair may share a sidecar."""
    status: str
    name: str
    sha256: str = ""
    """Of the file, as another picture may take its name and leave the sidecar."""

    @property
    def keyword(self) -> tuple[str, ...]:
        """Both separators would start a new level of the tree, so look-alikes stand for them."""
        return BRANCH, self.status, self.name.replace("|", "¦").replace("/", "∕")


def contents(sidecar: Path) -> bytes | None:
    if not sidecar.is_file():
        return None
    if sidecar.stat().st_size > _LARGEST:
        raise ValueError(f"it is over {_LARGEST >> 20} MB")
    return sidecar.read_bytes()


def parse(data: bytes | None) -> Document:
    document: Document = parseString((data or _EMPTY).strip(b"\0"))
    if not document.getElementsByTagNameNS(_RDF, "RDF"):
        raise ValueError("it holds no RDF")
    return document


def keywords(document: Document) -> list[tuple[str, ...]]:
    """Each keyword as its path in the tree. Programs read the first list that they find."""
    trees = ([tuple(i.split(mark)) for i in items(document, name)] for name, _, mark in TREES)
    paths = next(filter(None, trees), [])
    seen = {part for path in paths for part in path}.union(items(document, "fewshot:addedSubjects"))
    return paths + [(word,) for word in items(document, "dc:subject") if word not in seen]


def claims(document: Document) -> list[Claim]:
    """Our keywords that are still there. One that nothing owns has no project and no image."""
    present = dict.fromkeys(p for p in keywords(document) if len(p) == 3 and p[0] == BRANCH)
    owned = []
    for item in items(document, "fewshot:claims"):
        try:
            owned.append(Claim(*map(str, json.loads(item))))
        except (ValueError, TypeError):
            continue
    owned = [claim for claim in owned if claim.keyword in present]
    taken = {claim.keyword for claim in owned}
    return owned + [
        Claim("", "", status, leaf.replace("¦", "|").replace("∕", "/"))
        for branch, status, leaf in present
        if (branch, status, leaf) not in taken
    ]


def renamed(claim: Claim, sidecar: Path, image: Path) -> Claim:
    """By the name that its file has now, as a photo and its sidecar are renamed together."""
    stem, (name, mark, box) = sidecar.with_suffix(""), claim.image.partition("#xywh=")
    file = stem.name if stem == image else stem.name + Path(name).suffix
    return claim._replace(image=file + mark + box) if name else claim


def _descriptions(document: Document) -> list[Element]:
    rdf = document.getElementsByTagNameNS(_RDF, "RDF")[0]
    return [node for node in rdf.childNodes if isinstance(node, Element)]


def _property(document: Document, name: str) -> Element | None:
    """The image's own property, not one of the same name within a face region or a history."""
    prefix, local = name.split(":")
    wanted = _NAMESPACES[prefix], local
    children = (node for each in _descriptions(document) for node in each.childNodes)
    elements = (node for node in children if isinstance(node, Element))
    return next((node for node in elements if (node.namespaceURI, node.localName) == wanted), None)


def items(document: Document, name: str) -> list[str]:
    if (node := _property(document, name)) is None:
        return []
    nodes = node.getElementsByTagNameNS(_RDF, "li") or [node]
    texts = ("".join(child.nodeValue or "" for child in item.childNodes) for item in nodes)
    return [text for text in texts if text.strip()]


def set_items(document: Document, name: str, container: str, texts: list[str]) -> None:
    if texts == items(document, name):
        return
    new = _element(document, name, declare=(name.split(":")[0], "rdf"))
    holder = new.appendChild(_element(document, f"rdf:{container}"))
    for item in texts:
        holder.appendChild(_element(document, "rdf:li")).appendChild(document.createTextNode(item))
    if (old := _property(document, name)) is not None and old.parentNode is not None:
        old.parentNode.replaceChild(new, old)
        return
    if not _descriptions(document):
        description = _element(document, "rdf:Description", declare=("rdf",))
        description.setAttribute("rdf:about", "")
        document.getElementsByTagNameNS(_RDF, "RDF")[0].appendChild(description)
    _descriptions(document)[0].appendChild(new)


def _element(document: Document, name: str, declare: tuple[str, ...] = ()) -> Element:
    element = document.createElementNS(_NAMESPACES[name.split(":")[0]], name)
    for prefix in declare:
        element.setAttribute(f"xmlns:{prefix}", _NAMESPACES[prefix])
    return element
