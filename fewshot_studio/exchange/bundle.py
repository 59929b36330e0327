"""A folder of exported images, with a manifest that says where each came from."""

import os
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from fewshot_studio.errors import InputError
from fewshot_studio.exchange.csv_file import write_blocks
from fewshot_studio.exchange.job import Job
from fewshot_studio.exchange.manifest import MANIFEST
from fewshot_studio.exchange.names import Names
from fewshot_studio.exchange.records import Record, in_blocks
from fewshot_studio.images import (
    UnreadableImage,
    content_hash,
    is_plain,
    lacking_suffix,
    load_image,
    probe,
)
from fewshot_studio.staging import new_file, new_folder


class Bundle:
    """Puts images under `root` with safe, unique names.

    With `convert`, images that other tools would refuse or misread (HEIC, RAW, 16-bit) are
    written as PNG. A crop always is.
    """

    def __init__(self, job: Job, root: Path, convert: bool) -> None:
        self.root = root
        self.names: dict[str, Names] = defaultdict(Names)
        self._job = job
        self._convert = convert
        self._link = job.options.link and job.target.suffix.lower() != ".zip"
        self._placed: list[tuple[Record, str]] = []

    def add(self, record: Record, folder: str, stem: str | None = None) -> str | None:
        """Copy or link the image into `folder`. Returns its path from the root, None if skipped."""
        source = replace(record.source, scale=self._job.options.scale)
        path = source.path
        try:
            redraw = source.crop or (self._convert and not is_plain(path))
            image = load_image(source) if redraw else None
            if not redraw and not (path.is_file() and os.access(path, os.R_OK)):
                probe(path)
        except (UnreadableImage, OSError) as error:
            self._job.skip(record, str(error))
            return None
        suffix = ".png" if image else path.suffix + lacking_suffix(path)
        name = self.names[folder].file((stem or path.stem) + suffix)
        copy = self.root / folder / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        if image:
            image.save(copy, compress_level=3)
            self._job.report.drawn[record.source] = content_hash(copy)
        elif self._link:
            _link(path, copy)
        else:
            _copy(path, copy)
        self.enter(record, f"{folder}/{name}")
        return f"{folder}/{name}"

    def enter(self, record: Record, file: str) -> None:
        """Enter an image in the manifest."""
        self._placed.append((record, file))

    def write_manifest(self, name: str = MANIFEST) -> None:
        if self._job.records and not self._placed:
            path, reason = self._job.report.skipped[-1]
            raise InputError(f"No image could be exported. {path}: {reason}")
        rows = ((*record.cells(), file) for record, file in self._placed)
        write_blocks(self.root / name, [*self._job.columns, "file"], in_blocks(rows))


@contextmanager
def data_set(job: Job, convert: bool = True) -> Iterator[Bundle]:
    """A bundle that becomes a folder of its own, or a ZIP file if the target is named as one."""
    if job.target.suffix.lower() == ".zip":
        staged = _zipped(job.target)
    else:
        job.report.path = fresh_folder(job.target)
        staged = new_folder(job.target)
    with staged as root:
        bundle = Bundle(job, root, convert)
        yield bundle
        bundle.write_manifest()


def fresh_folder(target: Path) -> Path:
    """`target` if it is new or empty; beside it if it is an earlier export; else inside it."""
    if not (names := listing(target)):
        return target
    if MANIFEST in names:
        return target.parent / Names(listing(target.parent)).folder(target.name)
    return target / Names(names).folder("export")


def listing(folder: Path) -> list[str]:
    """The names in `folder`; none if it cannot be listed."""
    try:
        return [path.name for path in folder.iterdir()]
    except OSError:
        return []


@contextmanager
def _zipped(target: Path) -> Iterator[Path]:
    with (
        new_file(target) as partial,
        TemporaryDirectory(".fewshot-partial", ".fewshot-", target.parent) as root,
    ):
        yield Path(root)
        with zipfile.ZipFile(partial, "x", strict_timestamps=False) as archive:
            for path in sorted(Path(root).rglob("*")):
                archive.write(path, path.relative_to(root))


def _copy(path: Path, copy: Path) -> None:
    shutil.copyfile(path, copy)
    status = path.stat()
    os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))


def _link(path: Path, link: Path) -> None:
    try:
        link.symlink_to(path.resolve())  # A link on the way, such as `latest`, may move on.
    except OSError as error:
        raise InputError(
            f"Links cannot be made there ({error.strerror}). Export copies instead."
        ) from error
