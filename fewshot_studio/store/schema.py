"""The tables of a project file. A change here needs a migration and a new `REVISION`.

Classes and labels are append-only histories. Each row belongs to an undo step, and the newest row
of a step that is done is the current one, so undo and redo only flip a step's state.

Readers and copies catch up by id, so rows of `labels`, `contents` and `embeddings` are never
changed or deleted. Those of `images` are never deleted, and each change raises their `change`.
"""

from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
)

REVISION = "0002"
APPLICATION_ID = int.from_bytes(b"FwSh")


class FileText(TypeDecorator[str]):
    """Text that may hold a file name. One that is not valid Unicode is stored as its bytes."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Any) -> Any:
        return value and stored_text(value)

    def process_result_value(self, value: Any, dialect: Any) -> str | None:
        return file_text(value)


def stored_text(text: str) -> str | bytes:
    """A `FileText` as it is stored, for queries in plain SQL."""
    is_valid = text.isascii() or not any("\ud800" <= c <= "\udfff" for c in text)
    return text if is_valid else text.encode("utf-8", "surrogatepass")


def file_text(stored: Any) -> Any:
    """A `FileText` as it was given, for queries in plain SQL."""
    return stored.decode("utf-8", "surrogatepass") if isinstance(stored, bytes) else stored


metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)


def _id() -> Column[int]:
    return Column("id", Integer, primary_key=True)


def _needs(name: str, kind: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


settings = Table(
    "settings",
    metadata,
    Column("key", Text, primary_key=True),
    _needs("value", Text),  # JSON
)

steps = Table(
    "steps",
    metadata,
    _id(),
    _needs("description", FileText),
    _needs("time", Float),
    _needs("position", Integer, index=True),  # its place in the undo order
    _needs("state", Text, index=True),  # done, undone (can be redone) or abandoned
)

classes = Table("classes", metadata, _id())

class_versions = Table(
    "class_versions",
    metadata,
    _id(),
    _needs("class_id", ForeignKey("classes.id")),
    _needs("step_id", ForeignKey("steps.id")),
    _needs("name", Text),
    _needs("colour", Text),
    _needs("key", Text),
    _needs("deleted", Boolean),
    Column("merged_into", ForeignKey("classes.id")),
)

roots = Table(
    "roots",
    metadata,
    _id(),
    _needs("path", FileText),
    Column("relative", FileText),  # to the project file; none when on another drive
    _needs("whole", Boolean),  # the folder itself was added, so a rescan looks for new files
)

contents = Table(
    "contents",
    metadata,
    _id(),
    Column("sha256", LargeBinary),  # none for the user's own vectors
    _needs("crop", Text),  # "x,y,w,h" as fractions of the upright image, or empty
    UniqueConstraint("sha256", "crop"),
)

images = Table(
    "images",
    metadata,
    _id(),
    _needs("root_id", ForeignKey("roots.id")),
    _needs("path", FileText),  # under the root, with forward slashes
    _needs("crop", Text),
    _needs("content_id", ForeignKey("contents.id"), index=True),
    Column("size", Integer),
    Column("modified_ns", Integer),
    Column("changed_ns", Integer),
    _needs("missing", Boolean),
    Column("step_id", ForeignKey("steps.id")),  # the step that added it, if that can be undone
    _needs("change", Integer, index=True),  # rises with each write, for readers to catch up by
    UniqueConstraint("root_id", "path", "crop"),
)

audits = Table(
    "audits",
    metadata,
    _id(),
    _needs("time", Float),
    _needs("max_error", Float),
    _needs("confidence", Float),
    _needs("state", Text),
    Column("step_id", ForeignKey("steps.id")),
    _needs("summary", JSON),
    _needs("plan", LargeBinary),
)

audit_rounds = Table(
    "audit_rounds",
    metadata,
    _id(),
    _needs("audit_id", ForeignKey("audits.id")),
    _needs("kind", Text),
    _needs("time", Integer),  # how many rows `labels` had
    _needs("account", Integer),
    _needs("plan", JSON),
    _needs("arrays", LargeBinary),  # a NumPy .npz file of plain numbers
)

labels = Table(
    "labels",
    metadata,
    _id(),
    _needs("image_id", ForeignKey("images.id")),
    Column("class_id", ForeignKey("classes.id")),
    _needs("step_id", ForeignKey("steps.id")),
    _needs("time", Float),
    Column("audit_id", ForeignKey("audits.id")),
    _needs("standing", Integer),  # these three are defined in `states`
    _needs("origin", Integer),
    _needs("aside", Integer),
    _needs("reviewed", Boolean),  # given by a person who knew that the label was doubted
)

cameras = Table("cameras", metadata, _id(), _needs("name", FileText, unique=True))

captures = Table(
    "captures",
    metadata,
    _id(),
    _needs("content_id", ForeignKey("contents.id"), unique=True),
    Column("taken", Integer),  # milliseconds from 1970 on the camera's clock
    Column("camera_id", ForeignKey("cameras.id")),
)

fact_names = Table(
    "fact_names",
    metadata,
    _id(),
    _needs("kind", Text),  # a `facts.Kind`
    _needs("name", Text),
    UniqueConstraint("kind", "name"),
)

fact_values = Table(
    "fact_values",
    metadata,
    _id(),
    _needs("name_id", ForeignKey("fact_names.id")),
    _needs("text", FileText),
    UniqueConstraint("name_id", "text"),
)

facts = Table(
    "facts",
    metadata,
    _id(),
    _needs("name_id", ForeignKey("fact_names.id"), index=True),
    Column("image_id", ForeignKey("images.id")),  # none for a fact of the whole project
    Column("value_id", ForeignKey("fact_values.id")),  # none clears the value
    Column("step_id", ForeignKey("steps.id")),  # none for a group from the first format
)

spaces = Table(
    "spaces",
    metadata,
    _id(),
    _needs("encoder", FileText),
    _needs("weights", FileText),
    _needs("preprocessing", Text),
    _needs("width", Integer),
    _needs("used", Integer),  # the highest among an encoder's spaces is the one in use
)

embeddings = Table(
    "embeddings",
    metadata,
    _id(),
    _needs("space_id", ForeignKey("spaces.id")),
    _needs("content_id", ForeignKey("contents.id")),
    _needs("runtime", Text),
    _needs("vector", LargeBinary),  # little-endian float32
    UniqueConstraint("space_id", "content_id"),
    Index(None, "space_id", "id", "content_id"),  # lists what is new without reading a vector
)

patches = Table(
    "patches",
    metadata,
    _id(),
    _needs("space_id", ForeignKey("spaces.id")),
    _needs("content_id", ForeignKey("contents.id")),
    _needs("data", LargeBinary),  # as the encoder packed them
    UniqueConstraint("space_id", "content_id"),
    Index(None, "space_id", "id", "content_id"),
)

signatures = Table(
    "signatures",
    metadata,
    _id(),
    _needs("sha256", LargeBinary, unique=True),
    _needs("data", LargeBinary),  # see `images.likeness`
)

scans = Table(
    "scans",
    metadata,
    Column("step_id", ForeignKey("steps.id"), primary_key=True),
    _needs("request", JSON),
)

skipped = Table(
    "skipped",
    metadata,
    Column("path", FileText, primary_key=True),
    _needs("reason", FileText),
)

artifacts = Table(
    "artifacts",
    metadata,
    Column("name", FileText, primary_key=True),
    _needs("details", JSON),
    _needs("data", LargeBinary),
)
