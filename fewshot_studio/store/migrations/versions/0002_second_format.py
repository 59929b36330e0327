"""The second format."""

import io
import json
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import sqlalchemy as sa
from alembic import op

from fewshot_studio.store.database import Ints, Mask

revision = "0002"
down_revision = "0001"

# What each source of the first format becomes: (standing, origin, aside).
_SOURCES = {
    "person": (4, 0, 0),
    "import": (4, 1, 0),
    "unverified": (2, 1, 0),
    "accepted": (1, 2, 0),
    "skipped": (0, 0, 1),
    "no_class": (0, 0, 2),
    "removed": (0, 0, 3),
}


def upgrade() -> None:
    _split_sources()
    _add_audit_rounds()
    _add_captures()
    _add_signatures_and_patches()
    _add_facts()
    _name_scanned_classes()


def _split_sources() -> None:
    """One word becomes three numbers, and the list of reviewed labels moves into their rows."""
    run = op.get_bind().exec_driver_sql
    new = {"standing": sa.Integer, "origin": sa.Integer, "aside": sa.Integer}
    columns: dict[str, type[sa.types.TypeEngine]] = {**new, "reviewed": sa.Boolean}
    for name, kind in columns.items():
        op.add_column("labels", sa.Column(name, kind, nullable=False, server_default="0"))
    for source, numbers in _SOURCES.items():
        run("UPDATE labels SET (standing, origin, aside) = (?, ?, ?) WHERE source = ?",
            (*numbers, source))  # fmt: skip
    listed = run("SELECT value FROM settings WHERE key = 'reviewed labels'").scalar()
    for row in json.loads(listed or "[]"):  # Rows count from 0, and ids from 1.
        run("UPDATE labels SET reviewed = 1 WHERE id = ?", (row + 1,))
    run("DELETE FROM settings WHERE key = 'reviewed labels'")
    with op.batch_alter_table("labels") as labels:
        labels.drop_column("source")
        for name in columns:
            labels.alter_column(name, server_default=None)
    for step, text in run("SELECT step_id, request FROM scans").all():
        request = json.loads(text)
        request["origin"] = request.pop("source")
        run("UPDATE scans SET request = ? WHERE step_id = ?", (json.dumps(request), step))


def _add_captures() -> None:
    """They start empty, and are filled when the files are next checked."""
    _create("cameras", sa.Column("name", sa.Text, nullable=False, unique=True))
    _create(
        "captures",
        sa.Column(
            "content_id", sa.Integer, sa.ForeignKey("contents.id"), nullable=False, unique=True
        ),
        sa.Column("taken", sa.Integer),
        sa.Column("camera_id", sa.Integer, sa.ForeignKey("cameras.id")),
    )


def _add_facts() -> None:
    """Each image's group becomes its field `group`."""
    _create(
        "fact_names",
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.UniqueConstraint("kind", "name"),
    )
    _create(
        "fact_values",
        sa.Column("name_id", sa.Integer, sa.ForeignKey("fact_names.id"), nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.UniqueConstraint("name_id", "text"),
    )
    _create(
        "facts",
        sa.Column(
            "name_id", sa.Integer, sa.ForeignKey("fact_names.id"), nullable=False, index=True
        ),
        sa.Column("image_id", sa.Integer, sa.ForeignKey("images.id")),
        sa.Column("value_id", sa.Integer, sa.ForeignKey("fact_values.id")),
        sa.Column("step_id", sa.Integer, sa.ForeignKey("steps.id")),
    )
    run = op.get_bind().exec_driver_sql
    grouped = """FROM images WHERE "group" != ''"""
    run(f"INSERT INTO fact_names SELECT 1, 'field', 'group' {grouped} LIMIT 1")
    run(f'INSERT INTO fact_values (name_id, text) SELECT DISTINCT 1, "group" {grouped}')
    run(
        "INSERT INTO facts (name_id, image_id, value_id) SELECT 1, images.id, fact_values.id "
        'FROM images JOIN fact_values ON name_id = 1 AND text = "group"'
    )
    with op.batch_alter_table("images") as images:
        images.drop_column("group")


def _add_signatures_and_patches() -> None:
    """They start empty, and are filled as files are checked and embedded."""
    op.add_column("images", sa.Column("changed_ns", sa.Integer))
    _create(
        "signatures",
        sa.Column("sha256", sa.LargeBinary, nullable=False, unique=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    _create(
        "patches",
        sa.Column("space_id", sa.Integer, sa.ForeignKey("spaces.id"), nullable=False),
        sa.Column("content_id", sa.Integer, sa.ForeignKey("contents.id"), nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.UniqueConstraint("space_id", "content_id"),
    )
    op.create_index(
        op.f("ix_patches_space_id_id_content_id"), "patches", ["space_id", "id", "content_id"]
    )


def _name_scanned_classes() -> None:
    """A queued scan's folders get their class's name beside its id."""
    run = op.get_bind().exec_driver_sql
    names = {row.class_id: row.name for row in run("SELECT * FROM class_versions ORDER BY id")}
    for step, text in run("SELECT step_id, request FROM scans").all():
        request = json.loads(text)
        request["items"] = [(path, each, names.get(each)) for path, each in request["items"]]
        run("UPDATE scans SET request = ? WHERE step_id = ?", (json.dumps(request), step))


def _create(table: str, *parts: sa.schema.SchemaItem) -> None:
    op.create_table(table, sa.Column("id", sa.Integer, primary_key=True), *parts)


def _add_audit_rounds() -> None:
    """An unfinished audit's random order becomes rounds of checks."""
    rounds = op.create_table(
        "audit_rounds",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("audit_id", sa.Integer, sa.ForeignKey("audits.id"), nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("time", sa.Integer, nullable=False),
        sa.Column("account", sa.Integer, nullable=False),
        sa.Column("plan", sa.JSON, nullable=False),
        sa.Column("arrays", sa.LargeBinary, nullable=False),
    )
    run = op.get_bind().exec_driver_sql
    for audit, began, plan in run("SELECT id, time, plan FROM audits WHERE state = 'open'").all():
        images, guesses, order = np.frombuffer(plan, "<i4").reshape(3, -1)
        by_id = np.argsort(images)  # They were in order of confidence.
        asked = run("SELECT image_id FROM labels WHERE audit_id = ?", (audit,)).scalars().all()
        earlier = "SELECT count(*) FROM labels WHERE time < ? AND audit_id IS NOT ?"
        row = {"audit_id": audit, "kind": "check", "time": run(earlier, (began, audit)).scalar()}
        for among, drawn in _draws(order, np.isin(images, asked)):
            np.savez_compressed(
                packed := io.BytesIO(),
                steps=np.diff(images[by_id], prepend=0).astype("<i4"),
                guesses=guesses[by_id],
                weights=np.isin(by_id, among).astype(np.uint8),
                stakes=np.full(len(images), 200, np.uint8),
                drawn=np.argsort(by_id)[drawn],
                risks=np.full(len(drawn), 0.02, np.float32),
            )
            rest = {"account": 0, "plan": {"looks": 100, "error": 0.01, "free": len(drawn)}}
            op.bulk_insert(rounds, [row | rest | {"arrays": packed.getvalue()}])
    run("UPDATE audits SET plan = x''")


def _draws(order: Ints, is_answered: Mask) -> Iterator[tuple[Ints, Ints]]:
    """For each round, the ranks that it drew among and those that it drew.

    Format 0001 followed one random order, but after errors it passed over the less confident
    bands of ranks. Up to the first gap, which is asked next, it drew evenly from all. From there
    on, the order within each band is still random, and says nothing of which band was chosen.
    """

    def answered(ranks: Ints) -> int:
        return int(np.append(is_answered[ranks], False).argmin())

    yield order, order[: (start := answered(order) + 1)]
    edges = [round(share * len(order)) for share in (0, 0.35, 0.58, 0.8, 1)]
    for low, high in pairwise(edges):
        band = order[start:][(low <= order[start:]) & (order[start:] < high)]
        if count := answered(band):
            yield band, band[:count]
