"""The first format, which the later migrations start from."""

revision = "0001"
down_revision = None


def upgrade() -> None:
    raise NotImplementedError("A new project gets the newest tables from `make_tables`.")
