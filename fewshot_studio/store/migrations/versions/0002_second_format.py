"""The second format."""

import json

import sqlalchemy as sa
from alembic import op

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
