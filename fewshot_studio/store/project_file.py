"""Creating, checking, upgrading and copying the project file as a whole."""

import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import Table

from fewshot_studio import staging
from fewshot_studio.errors import ProjectError
from fewshot_studio.store import schema
from fewshot_studio.store.database import DAMAGED, NOT_A_PROJECT, Database
from fewshot_studio.store.roots import Roots
from fewshot_studio.store.settings import Settings
from fewshot_studio.store.states import Standing

MIGRATIONS = Path(__file__).with_name("migrations")
_CHECKED_WHOLE_BYTES = 64 << 20  # Damage in a larger file is reported when it is reached.
_LARGE = {
    schema.contents: 2000,
    schema.images: 1000,
    schema.labels: 4000,
    schema.embeddings: 500,
    schema.captures: 4000,
    schema.fact_values: 2000,
    schema.facts: 4000,
    schema.patches: 200,
    schema.signatures: 500,
}
"""The tables that only grow and are copied in parts, and the rows in a part."""
_OF_EXAMPLES = (
    "WHERE id NOT IN (SELECT id FROM main.signatures) AND sha256 IN (SELECT sha256 FROM ("
    f" SELECT image_id FROM live.labels WHERE standing > {Standing.ACCEPTED}"
    " ORDER BY id DESC LIMIT 20000"
    ") JOIN live.images ON images.id = image_id JOIN live.contents ON contents.id = content_id)"
)
"""A retouched file's old signature cannot be made again, so the latest examples keep theirs."""


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """An empty scratch file that becomes `path` if all goes well. Never overwrites."""
    journal = Path(f"{path}-journal")
    if os.path.lexists(journal) and not os.path.lexists(path):  # SQLite would undo it into ours.
        raise ProjectError(
            f"{journal} is left from a crash of an earlier project of that name. If you moved "
            "that project, move this file along with it. If you deleted it, delete this too."
        )
    with staging.new_file(path, ProjectError) as scratch:
        scratch.touch()
        yield scratch


def create(path: Path, settings: dict[str, object]) -> None:
    with new_file(path) as scratch, closing(Database(scratch, named=path)) as database:
        make_tables(database)
        Settings(database).update({"id": uuid.uuid4().hex, **settings})


def open_newest(path: Path, before_upgrade: Callable[[Database], object]) -> tuple[Database, bool]:
    """The project, and whether it was upgraded. A read-only one is read through a copy."""
    database = Database(path)
    try:
        if checked_revision(database) == schema.REVISION:
            return database, False
        if database.is_writable():
            before_upgrade(database)
            upgrade(path)
            return database, True
        database.stand_in()
        upgrade(database.file)
        return database, False
    except BaseException:
        database.close()
        raise


def make_tables(database: Database) -> None:
    """The newest format, made directly: importing Alembic would stall the window."""
    database.run("PRAGMA page_size = 16384")
    database.run("PRAGMA journal_mode = MEMORY")  # It is a scratch file until it is whole.
    database.run("PRAGMA synchronous = OFF")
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
    is_marked = database.run("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'")
    if not (marks := is_marked and database.run("SELECT version_num FROM alembic_version")):
        raise ProjectError(DAMAGED.format(path))
    revision = marks[0][0]
    if revision != schema.REVISION and not any(
        file.name.startswith(f"{revision}_") for file in (MIGRATIONS / "versions").glob("*.py")
    ):
        raise ProjectError(f"{path} was made by a newer Few-Shot Studio. Upgrade to open it.")
    return str(revision)


def check_whole(database: Database) -> None:
    """Read every page and index, which takes long in a large file, and raise if one is damaged."""
    if database.run("PRAGMA integrity_check(1)") != [("ok",)]:
        raise ProjectError(DAMAGED.format(database.path))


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


def copy(database: Database, path: Path, *, as_backup: bool = False) -> None:
    """A consistent copy of an open file. A backup keeps the project's identity and its place."""
    database.follow_move()
    with new_file(path) as scratch:
        try:
            with closing(Database(scratch, foreign_keys=False, named=database.path)) as target:
                make_tables(target)
                catch_up(target, database, as_backup)
                if not as_backup:
                    Settings(target).update({"id": uuid.uuid4().hex})
                    Roots(database).write_into(target, path)
        except ProjectError as error:
            raise ProjectError(f"No copy was made at {path}. {error}") from error


def copy_whole(database: Database, path: Path) -> None:
    """A copy of any format, through the open connection. It holds up writers until it is done."""
    with new_file(path) as scratch:
        database.copy_into(scratch)


def catch_up(target: Database, database: Database, as_backup: bool) -> None:
    """Bring an empty file, or an earlier copy, up to date. A backup omits what can be made again.

    One long read would hold up every writer. So the large tables go first, a part at a time, and a
    last transaction takes the small ones and whatever was written meanwhile. An earlier copy is
    brought up to date in that transaction alone, so that it is whole at every moment.
    """
    remade = {schema.patches, schema.signatures}
    if Settings(database).get("encoder") is not None:
        remade.add(schema.embeddings)
    tables = [each for each in schema.metadata.sorted_tables if not (as_backup and each in remade)]

    def take(table: Table, rows: str = "") -> int:
        columns = ", ".join(f'"{column.name}"' for column in table.columns)
        target.run(
            f"INSERT OR REPLACE INTO main.{table.name} ({columns}) "
            f"SELECT {columns} FROM live.{table.name} {rows}"
        )
        return int(target.run("SELECT changes()")[0][0])

    def newer(table: Table) -> str:
        [(last,)] = target.run(f"SELECT coalesce(max(id), 0) FROM main.{table.name}")
        return f"WHERE id > {last} ORDER BY id"

    target.run("ATTACH CAST(? AS TEXT) AS live", os.fsencode(database.file))
    [(change,)] = target.run("SELECT max(change) FROM main.images")
    if change is None:
        [(change,)] = target.run("SELECT coalesce(max(change), 0) FROM live.images")
        for table in (each for each in tables if each in _LARGE):
            while take(table, f"{newer(table)} LIMIT {_LARGE[table]}") == _LARGE[table]:
                pass
    if as_backup:
        take(schema.signatures, _OF_EXAMPLES)
    target.run("BEGIN")
    for table in tables:
        if table not in _LARGE:
            target.run(f"DELETE FROM main.{table.name}")
        take(table, newer(table) if table in _LARGE else "")
    take(schema.images, f"WHERE change > {change}")
    if as_backup:  # An index may tell of rows that were left out.
        target.run("DELETE FROM main.settings WHERE key LIKE 'index %'")
    target.run("COMMIT")
    target.run("DETACH live")
