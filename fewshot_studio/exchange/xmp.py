"""XMP sidecars beside the original images, merged into those that exist.

Our keywords live under one branch, `Few-Shot Studio|<status>|<class>`, and a project changes only
its own. The target folder gets a manifest, and each changed sidecar as it was before.
"""

import json
import os
import shutil
from collections import defaultdict
from contextlib import suppress
from itertools import chain
from pathlib import Path

from fewshot_studio.errors import InputError
from fewshot_studio.exchange import sidecar
from fewshot_studio.exchange.bundle import Bundle, fresh_folder
from fewshot_studio.exchange.cells import listed
from fewshot_studio.exchange.job import Job
from fewshot_studio.exchange.markup import legal
from fewshot_studio.exchange.records import Record
from fewshot_studio.exchange.sidecar import BRANCH, TAG, Claim, items, set_items
from fewshot_studio.images import RAW_SUFFIXES
from fewshot_studio.progress import reporting
from fewshot_studio.staging import new_folder, staged


def write(job: Job) -> None:
    sidecars: dict[Path, list[Record]] = defaultdict(list)
    left_out = (record._replace(label=None) for record in job.options.left_out())
    for record in chain(job.drop_unclassed(unless="tags"), left_out):  # They lose their classes.
        for file in _sidecars(record.source.path):
            with suppress(*sidecar.UNREADABLE):
                data = sidecar.contents(file)
                held = sidecar.claims(sidecar.parse(data)) if data else []
                if any(claim.project == job.options.project for claim in held):
                    sidecars[file].append(record)
    for record in job.each():
        if record.source.path.is_file():
            for file in _sidecars(record.source.path):
                sidecars[file].append(record)
        else:
            job.skip(record, "The file does not exist.")
    changes = _prepare(job, sidecars)
    job.report.notes.append("The sidecars are beside the images. This folder lists them.")
    for file, (before, after) in reporting(job.progress, "Writing sidecars", changes.items()):
        try:
            _put(file, before, after)
        except OSError as error:
            _skip(job, sidecars[file], f"{file.name} cannot be written: {error.strerror}.")
    failed = {path for path, _ in job.report.skipped}
    if all(record.source.address in failed for record in job.records):
        raise InputError(f"No sidecar could be written. {job.report.skipped[-1][1]}")


def merge(
    file: Path, data: bytes | None, records: list[Record], project: str, classes: set[str]
) -> bytes:
    """The sidecar with this project's keywords for these images set, and all else as it was.

    A keyword of ours that no project owns is taken to be this one's if it names one of `classes`.
    """
    document = sidecar.parse(data)
    images = {legal(Path(record.path).name): record for record in records}

    def stays(claim: Claim) -> bool:
        if claim.project != project or not claim.image:
            return bool(claim.image) or claim.name not in classes
        partner = file.with_name(claim.image.partition("#xywh=")[0])
        return legal(claim.image) not in images and partner.is_file()

    held = (
        sidecar.renamed(each, file, records[0].source.path) for each in sidecar.claims(document)
    )
    claims = [claim._replace(image=legal(claim.image)) for claim in held if stays(claim)]
    for image, record in images.items():
        named = [(TAG, tag) for tag in listed(record.extras.get("tags") or "")]
        named += [(record.status, record.label)] if record.label is not None else []
        claims += [
            Claim(project, image, status, legal(name), record.sha256 or "")
            for status, name in named
        ]
    claims.sort()
    ours_before = items(document, "fewshot:addedSubjects")
    theirs = [keyword for keyword in items(document, "dc:subject") if keyword not in ours_before]
    paths = [path for path in sidecar.keywords(document) if path[0] != BRANCH]
    ours = list(dict.fromkeys(claim.name for claim in claims if claim.name not in theirs))
    set_items(document, "dc:subject", "Bag", theirs + ours)
    set_items(document, "fewshot:addedSubjects", "Bag", ours)
    set_items(document, "fewshot:claims", "Bag", [json.dumps(c) for c in claims if c.image])
    for name, container, separator in sidecar.TREES:
        # Programs read only the first list that they find, so a new one repeats the others.
        before = items(document, name) or [separator.join(path) for path in paths]
        kept = [item for item in before if item.split(separator)[0] != BRANCH]
        added = dict.fromkeys(separator.join(claim.keyword) for claim in claims)
        set_items(document, name, container, [*kept, *added])
    return document.toxml(encoding="utf-8")


def _sidecars(image: Path) -> list[Path]:
    """Those that exist, under either name. A new one is `a.xmp` for RAW, else `a.jpg.xmp`."""
    stems = (image.with_suffix(""), image)
    existing = [
        next(filter(os.path.isfile, (Path(f"{stem}.xmp"), Path(f"{stem}.XMP"))), None)
        for stem in dict.fromkeys(stems)
    ]
    new = stems[0] if image.suffix.lower() in RAW_SUFFIXES else image
    return [path for path in existing if path] or [Path(f"{new}.xmp")]


def _prepare(
    job: Job, sidecars: dict[Path, list[Record]]
) -> dict[Path, tuple[bytes | None, bytes]]:
    """Write the manifest and the backups. Returns each sidecar to change, before and after."""
    changes, classes, exported = {}, set(job.classes), {each.path for each in job.records}
    job.report.path = fresh_folder(job.target)
    with new_folder(job.target) as root:
        bundle = Bundle(job, root, convert=False)
        for file, records in reporting(job.progress, "Merging sidecars", sidecars.items()):
            try:
                before = sidecar.contents(file)
                after = merge(file, before, records, job.options.project, classes)
            except sidecar.UNREADABLE as error:
                _skip(job, records, f"{file.name} is left alone, being unreadable ({error}).")
                continue
            if before != after:
                if not os.access(file.resolve().parent, os.W_OK):
                    _skip(job, records, f"{file.name} cannot be written: its folder is read-only.")
                    continue
                changes[file] = before, after
                if before:
                    backup = root / "before" / bundle.names["before"].file(file.name)
                    backup.parent.mkdir(exist_ok=True)
                    backup.write_bytes(before)
            for record in (each for each in records if each.path in exported):
                bundle.enter(record, str(file))
        bundle.write_manifest()
    return changes


def _skip(job: Job, records: list[Record], reason: str) -> None:
    for record in records:
        job.skip(record, reason)


def _put(file: Path, before: bytes | None, after: bytes) -> None:
    file = file.resolve()
    with staged(file, replace=before is not None, durable=before is not None) as partial:
        partial.write_bytes(after)
        if before is not None:
            if file.read_bytes() != before:
                raise OSError(0, "another program has just changed it")
            shutil.copymode(file, partial)
