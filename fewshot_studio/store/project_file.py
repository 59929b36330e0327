"""Creating, checking, upgrading and copying the project file as a whole."""

import os
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from fewshot_studio.errors import ProjectError
from fewshot_studio.store import schema
from fewshot_studio.store.database import DAMAGED, NOT_A_PROJECT, Database
from fewshot_studio.store.settings import Settings

MIGRATIONS = Path(__file__).with_name("migrations")
_CHECKED_WHOLE_BYTES = 64 << 20  # Damage in a larger file is reported when it is reached.


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """An empty scratch file that becomes `path` if all goes well. Never overwrites."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        _refuse_existing(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch()
        try:
            yield scratch
            _refuse_existing(path)
            scratch.rename(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise ProjectError(f"{path} cannot be written: {error.strerror}.") from error


def _refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise ProjectError(f"{path} already exists. Open it, or choose another name.")


def create(path: Path, settings: dict[str, object]) -> None:
    with new_file(path) as scratch, closing(Database(scratch)) as database:
        make_tables(database)
        Settings(database).update({"id": uuid.uuid4().hex, **settings})


def make_tables(database: Database) -> None:
    """The newest format, made directly: importing Alembic would stall the window."""
    database.run("PRAGMA page_size = 16384")
    with database.write() as connection:
        database.run(f"PRAGMA application_id = {schema.APPLICATION_ID}")
        schema.metadata.create_all(connection)
        database.run("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)")
        database.run("INSERT INTO alembic_version VALUES (?)", schema.REVISION)


def checked_revision(database: Database) -> str:
    """The file's format, if it is a sound project that this release can read."""
    path = database.path
    if database.run("PRAGMA application_id") != [(schema.APPLICATION_ID,)]:
        raise ProjectError(NOT_A_PROJECT.format(path))
    small = path.stat().st_size < _CHECKED_WHOLE_BYTES
    if small and database.run("PRAGMA quick_check(1)") != [("ok",)]:
        raise ProjectError(DAMAGED.format(path))
    [(revision,)] = database.run("SELECT max(version_num) FROM alembic_version")
    if revision != schema.REVISION and not any(
        file.name.startswith(f"{revision}_") for file in (MIGRATIONS / "versions").glob("*.py")
    ):
        raise ProjectError(f"{path} was made by a newer Few-Shot Studio. Upgrade to open it.")
    return str(revision)


def upgrade(path: Path) -> None:
    """Bring the file to the newest format in one transaction."""
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    # Rebuilding a table drops the old one, which foreign keys would forbid or cascade.
    with closing(Database(path, foreign_keys=False)) as database, database.write() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
        if database.run("PRAGMA foreign_key_check"):
            raise ProjectError(f"{path} could not be upgraded, and was left as it was.")


def copy(database: Database, path: Path) -> None:
    """A consistent copy of an open file."""
    with new_file(path) as scratch:
        database.run("VACUUM INTO CAST(? AS TEXT)", os.fsencode(scratch))
        with scratch.open("rb+") as stream:
            os.fsync(stream.fileno())
