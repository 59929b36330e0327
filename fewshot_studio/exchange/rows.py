"""What readers are given, and what they give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from fewshot_studio.errors import InputError
from fewshot_studio.exchange.headers import SITE, key
from fewshot_studio.exchange.records import STATUSES, Status
from fewshot_studio.images import Crop

NO_CLASS = "none"
"""As `label_column`: read no classes, and take every column as a field."""


@dataclass(frozen=True)
class ReadOptions:
    """What a file may not say about itself."""

    file_column: str | None = None
    label_column: str | None = None
    """Where the classes are: a header, a folder level such as "level 2", or `NO_CLASS`."""
    encoding: str | None = None
    min_confidence: float | None = None
    """MegaDetector boxes below this are left out. By default, the file's own advice, or 0.2."""
    tags: bool | None = None
    """Whether the labels are tags. By default they are if many images have several."""
    project: str | None = None
    """The reading project's id, to tell its own XMP keywords from another project's."""
    classes: frozenset[str] = frozenset()
    """If that project has labels: every name that its classes have had, as `key` gives it."""
    fields: frozenset[str] = frozenset()
    """And those of its fields."""
    by_field: bool = False
    """The file column holds values of one of those, and a row is about all images that have it."""


class ColumnError(InputError):
    """More than one reading fits, or none does. Another `file_column` or `label_column` may."""

    def __init__(self, message: str, headers: Sequence[str] = (), choices: Sequence[str] = ()):
        super().__init__(message)
        self.headers = [header.strip() for header in headers if header.strip()]
        self.choices = list(choices) or self.headers
        """The values that `label_column` can take."""


def choose_from(offered: Sequence[str]) -> str:
    return f"Choose from: {', '.join(f'“{each}”' for each in offered if each)}."


@dataclass(slots=True)
class Row:
    """One image as a label file speaks of it."""

    where: str
    """Its place in the file, such as "line 7" or "task 12"."""
    names: tuple[str, ...]
    """What the file calls the image, the most telling name first."""
    label: str | None = None
    status: Status = "label"
    crop: Crop | None = None
    sha256: bytes | None = None
    former_sha256: bytes | None = None
    """From another project, which alone knows whether the picture has since been retouched."""
    problem: str = ""
    """Why the row cannot be used, if it cannot."""
    untouched: bool = False
    """Whether it comes from one of our exports, with the class that it left with."""
    vouched: bool = False
    """Whether it left with this class too, less firmly, and someone has since agreed with it."""
    is_emptied: bool = False
    """Whether it left with a class, which someone has deleted."""
    revision: str | None = None
    """The project's, when it exported the row."""
    places: tuple[str, ...] = ()
    """Its site, camera or split, which may tell apart images of one name."""
    fields: Mapping[str, str] = field(default_factory=dict)
    tags: Mapping[str, bool] = field(default_factory=dict)
    note: str | None = None
    count: int | None = None
    unit: str | None = None
    aside: str | None = None

    @property
    def name(self) -> str:
        return self.names[0] if self.names else ""

    @property
    def doubt(self) -> tuple[int, bool]:
        """Of an image's rows, the one with the least speaks for it."""
        return STATUSES.index("none" if self.label is None else self.status), self.untouched


@dataclass
class LabelFile:
    """A file or folder of labels, read but not yet tied to any image."""

    format: str
    """Its name for people, such as "Label Studio"."""
    folder: Path
    """What relative names start from."""
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    headers: list[str] = field(default_factory=list)
    """The values that `file_column` can take."""
    choices: list[str] = field(default_factory=list)
    """The values that `label_column` can take."""
    file_column: str | None = None
    label_column: str | None = None
    """Where the classes were read from. None if nowhere."""
    as_tags: bool = False
    is_by_field: bool = field(default=False, kw_only=True)
    """By site, but only an image's own value tells which, and not its folders or its name."""
    is_marked: bool = field(default=False, kw_only=True)
    """Whether some column says how sure its rows are."""
    is_by_site: bool = False
    """Whether each row names a site or the like, and so speaks of all its images."""
    sites: set[str] = field(default_factory=set)
    """The rows' `places` other than splits. An image under one is not from another."""
    min_confidence: float | None = None
    """For a file of boxes: the confidence below which they were left out."""
    is_export: bool = False
    """Whether the studio wrote it."""
    root: Path | None = None
    """The folder of images that was read, if it was one."""
    class_folders: dict[str, Path] = field(default_factory=dict)
    """Filled if the whole reading is that each of these folders is a class."""

    @property
    def site_column(self) -> str | None:
        """If the table may have a row a site: it has no classes, file names or repeated site."""
        if self.label_column or len(self.sites) < len(self.rows):
            return None
        has_files = any(PurePath(row.name).suffix[1:2].isalpha() for row in self.rows)
        return None if has_files else next((n for n in self.fields if SITE.fullmatch(key(n))), None)

    @property
    def fields(self) -> list[str]:
        return list({name: None for row in self.rows for name in row.fields})


def joined(parts: Sequence[LabelFile], folder: Path) -> LabelFile:
    """Several sheets or files as one. Their rows' names must all start from `folder`."""
    first = min(parts, key=lambda part: (not part.label_column, part.as_tags))
    return LabelFile(
        first.format,
        folder,
        [row for part in parts for row in part.rows],
        list({note: None for part in parts for note in part.notes}),
        list({header: None for part in parts for header in part.headers}),
        list({choice: None for part in parts for choice in part.choices}),
        first.file_column,
        first.label_column,
        first.as_tags,
        all(part.is_by_site for part in parts),
        set().union(*(part.sites for part in parts)),
        first.min_confidence,
        first.is_export,
        is_marked=any(part.is_marked for part in parts),
    )
