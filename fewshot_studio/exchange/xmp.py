"""XMP sidecars beside the original images, merged into those that exist.

Our keywords live under one branch, `Few-Shot Studio|<status>|<class>`, and only that branch is
ever changed. The target folder gets a manifest, and each changed sidecar as it was before.
"""

import shutil
from collections import defaultdict
from pathlib import Path
from xml.dom.minidom import Document, Element
from xml.parsers.expat import ExpatError

from defusedxml.minidom import parseString

from fewshot_studio.errors import InputError
from fewshot_studio.exchange.bundle import Bundle, fresh_folder
from fewshot_studio.exchange.job import Job
from fewshot_studio.exchange.markup import legal
from fewshot_studio.exchange.records import Record
from fewshot_studio.images import RAW_SUFFIXES
from fewshot_studio.progress import Progress
from fewshot_studio.staging import new_folder, staged

BRANCH = "Few-Shot Studio"

_NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "fewshot": "urn:fewshot-studio:xmp:1/",
}
_RDF = _NAMESPACES["rdf"]
_EMPTY = f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{_RDF}"/></x:xmpmeta>'.encode()
_TREES = (("lr:hierarchicalSubject", "Bag", "|"), ("digiKam:TagsList", "Seq", "/"))
_LARGEST = 64 * 2**20


def write(job: Job) -> None:
    job.drop_unclassed()
    sidecars: dict[Path, list[Record]] = defaultdict(list)
    for record in job.each():
        if record.source.path.is_file():
            for sidecar in _sidecars(record.source.path):
                sidecars[sidecar].append(record)
        else:
            job.skip(record, "The file does not exist.")
    changes = _prepare(job, sidecars)
    job.report.notes.append("The sidecars are beside the images. This folder lists them.")
    for done, (sidecar, (before, after)) in enumerate(changes.items()):
        job.progress(Progress("Writing sidecars", done, len(changes)))
        try:
            _put(sidecar, before, after)
        except OSError as error:
            for record in sidecars[sidecar]:
                job.skip(record, f"{sidecar.name} cannot be written: {error.strerror}.")
    failed = {path for path, _ in job.report.skipped}
    job.report.written = sum(record.source.address not in failed for record in job.records)
    if not job.report.written:
        raise InputError(f"No sidecar could be written. {job.report.skipped[-1][1]}")


def merge(sidecar: bytes | None, records: list[Record]) -> bytes:
    """The sidecar with our branch set to the records' classes, and all else as it was."""
    document = parseString(sidecar or _EMPTY)
    if not document.getElementsByTagNameNS(_RDF, "RDF"):
        raise ValueError("it holds no RDF")
    pairs = sorted({(record.status, legal(str(record.label))) for record in records})
    flat = _items(document, "dc:subject")
    ours_before = _items(document, "fewshot:addedSubjects")
    theirs = [keyword for keyword in flat if keyword not in ours_before]
    ours = list(dict.fromkeys(label for _, label in pairs if label not in theirs))
    _set_items(document, "dc:subject", "Bag", theirs + ours)
    _set_items(document, "fewshot:addedSubjects", "Bag", ours)
    trees = {name: _items(document, name) for name, _, _ in _TREES}
    for name, container, separator in _TREES:
        kept = [item for item in trees[name] if item.split(separator)[0] != BRANCH]
        if not trees[name]:
            # Programs read only the first list that they find, so a new one repeats the others.
            other = next(tree for tree in _TREES if tree[0] != name)
            paths = [item.split(other[2]) for item in trees[other[0]]]
            paths += [[keyword] for keyword in theirs if all(keyword not in p for p in paths)]
            kept = [separator.join(path) for path in paths if path[0] != BRANCH]
        added = [separator.join((BRANCH, status, _leaf(label))) for status, label in pairs]
        _set_items(document, name, container, kept + added)
    return document.toxml(encoding="utf-8")


def _sidecars(image: Path) -> list[Path]:
    """Those that exist, under either name. A new one is `a.xmp` for RAW, else `a.jpg.xmp`."""
    stems = (image.with_suffix(""), image)
    existing = [
        next(filter(Path.is_file, (Path(f"{stem}.xmp"), Path(f"{stem}.XMP"))), None)
        for stem in dict.fromkeys(stems)
    ]
    new = stems[0] if image.suffix.lower() in RAW_SUFFIXES else image
    return [path for path in existing if path] or [Path(f"{new}.xmp")]


def _prepare(
    job: Job, sidecars: dict[Path, list[Record]]
) -> dict[Path, tuple[bytes | None, bytes]]:
    """Write the manifest and the backups. Returns each sidecar to change, before and after."""
    changes = {}
    job.report.path = fresh_folder(job.target)
    with new_folder(job.target) as root:
        bundle = Bundle(job, root, convert=False)
        for done, (sidecar, records) in enumerate(sidecars.items()):
            job.progress(Progress("Merging sidecars", done, len(sidecars)))
            try:
                before = _contents(sidecar)
                after = merge(before, records)
            except (OSError, ValueError, LookupError, ExpatError, RecursionError) as error:
                for record in records:
                    job.skip(record, f"{sidecar.name} is left alone, being unreadable ({error}).")
                continue
            if before != after:
                changes[sidecar] = before, after
                if before:
                    backup = root / "before" / bundle.names["before"].file(sidecar.name)
                    backup.parent.mkdir(exist_ok=True)
                    backup.write_bytes(before)
            for record in records:
                bundle.enter(record, str(sidecar))
        bundle.write_manifest()
    return changes


def _contents(sidecar: Path) -> bytes | None:
    if not sidecar.is_file():
        return None
    if sidecar.stat().st_size > _LARGEST:
        raise ValueError(f"it is over {_LARGEST >> 20} MB")
    return sidecar.read_bytes()


def _put(sidecar: Path, before: bytes | None, after: bytes) -> None:
    sidecar = sidecar.resolve()
    with staged(sidecar, replace=before is not None, durable=before is not None) as partial:
        partial.write_bytes(after)
        if before is not None:
            if sidecar.read_bytes() != before:
                raise OSError(0, "another program has just changed it")
            shutil.copymode(sidecar, partial)


def _leaf(label: str) -> str:
    """Both separators would start a new level of the tree."""
    return label.replace("|", "¦").replace("/", "∕")


def _descriptions(document: Document) -> list[Element]:
    rdf = document.getElementsByTagNameNS(_RDF, "RDF")[0]
    return [node for node in rdf.childNodes if isinstance(node, Element)]


def _property(document: Document, name: str) -> Element | None:
    """The image's own property, not one of the same name within a face region or a history."""
    prefix, local = name.split(":")
    for description in _descriptions(document):
        for node in description.childNodes:
            if isinstance(node, Element) and (node.namespaceURI, node.localName) == (
                _NAMESPACES[prefix],
                local,
            ):
                return node
    return None


def _items(document: Document, name: str) -> list[str]:
    if (node := _property(document, name)) is None:
        return []
    items = node.getElementsByTagNameNS(_RDF, "li") or [node]
    texts = ("".join(child.nodeValue or "" for child in item.childNodes) for item in items)
    return [text for text in texts if text.strip()]


def _set_items(document: Document, name: str, container: str, items: list[str]) -> None:
    if items == _items(document, name):
        return
    new = _element(document, name, declare=(name.split(":")[0], "rdf"))
    holder = new.appendChild(_element(document, f"rdf:{container}"))
    for item in items:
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
