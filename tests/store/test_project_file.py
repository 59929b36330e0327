import hashlib
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest

from fewshot_studio import Project
from fewshot_studio.errors import InputError, ProjectError
from fewshot_studio.locations import data_folder
from fewshot_studio.progress import ignore_progress
from fewshot_studio.project.exchange import sorting
from fewshot_studio.store import backups, database, project_file, schema
from tests.support import write_class_folders, write_image, write_mixed_folder

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits and permissions")


@pytest.fixture
def saved(tmp_path):
    """A closed, embedded project in a folder of its own, and its labels."""
    labels = write_class_folders(tmp_path / "examples")
    with Project.create(tmp_path / "home/p.fewshot", "pixels", keep_backups=False) as project:
        project.add_examples(tmp_path / "examples")
        project.embed()
    return project.path, labels


def contents(folder):
    return {path.name: hashlib.sha256(path.read_bytes()).digest() for path in folder.iterdir()}


def run_sql(path, *statements):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return [connection.execute(each).fetchall() for each in statements][-1]


def structure(path):
    """Each table's and index's clauses, in no particular order."""
    rows = run_sql(path, "SELECT name, sql FROM sqlite_master WHERE tbl_name != 'alembic_version'")
    # SQLite quotes the name of a table that was rebuilt.
    return {n: sql and sorted(re.split(r",?\s*\n\s*", sql.replace('"', ""))) for n, sql in rows}


def test_the_migrations_make_the_schema(saved, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("fixture") / "0001.zip", tmp_path / "old")
    old = tmp_path / "old/project.fewshot"
    assert run_sql(old, "SELECT * FROM alembic_version") == [("0001",)]
    project_file.upgrade(old)
    assert structure(old) == structure(saved[0])
    assert set(schema.metadata.tables) < set(structure(old))
    assert run_sql(old, "SELECT * FROM alembic_version") == [(schema.REVISION,)]


@pytest.mark.parametrize("fails", [False, True])
def test_an_upgrade_is_backed_up_first_and_is_all_or_nothing(fails, saved, tmp_path, monkeypatch):
    path, labels = saved
    before, old = contents(path.parent), schema.REVISION
    migrations = shutil.copytree(project_file.MIGRATIONS, tmp_path / "migrations")
    (migrations / "versions/9999_next.py").write_text(
        "import sqlalchemy as sa\nfrom alembic import op\n"
        f"revision, down_revision = '9999', {old!r}\n"
        "def upgrade():\n"
        "    with op.batch_alter_table('images', recreate='always') as images:\n"
        "        images.add_column(sa.Column('rating', sa.Integer()))\n"
        + ("    op.execute('DELETE FROM images')\n" if fails else "")
    )
    monkeypatch.setattr(project_file, "MIGRATIONS", migrations)
    monkeypatch.setattr(schema, "REVISION", "9999")
    if fails:
        with pytest.raises(ProjectError, match="left as it was"):
            Project.open(path)
        assert contents(path.parent) == before
    else:
        with Project.open(path) as project:
            assert project.labels() == labels
        assert run_sql(path, "SELECT count(*), count(rating) FROM images") == [(6, 0)]
    [backup] = data_folder("before-upgrade").iterdir()
    assert run_sql(backup, "SELECT * FROM alembic_version") == [(old,)]
    assert run_sql(backup, "SELECT count(*) FROM embeddings") == [(6,)]


def overwrite(path, start, data):
    with path.open("rb+") as file:
        file.seek(start)
        file.write(data)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(b""), "is not a Few-Shot Studio project"),
        (lambda path: path.write_text("path,label\n" * 99), "is not a Few-Shot Studio project"),
        (lambda path: run_sql(path, "PRAGMA application_id = 7"), "is not a Few-Shot Studio"),
        (lambda path: os.truncate(path, path.stat().st_size // 2), "is damaged"),
        (lambda path: overwrite(path, 5 * 16384, b"\xff" * 40000), "is damaged"),
        (lambda path: overwrite(path, 100, b"\xff" * 4000), "is damaged"),
        (lambda path: run_sql(path, "DROP TABLE alembic_version"), "is damaged"),
        (lambda path: run_sql(path, "UPDATE alembic_version SET version_num = '0500'"), "newer"),
        (Path.unlink, "There is no project at"),
    ],
)
def test_a_file_that_cannot_be_opened_is_named_and_left_alone(spoil, message, saved):
    path, _ = saved
    spoil(path)
    before = contents(path.parent)
    with pytest.raises(ProjectError, match=message) as refusal:
        Project.open(path)
    assert str(path) in str(refusal.value)
    assert contents(path.parent) == before


def test_a_project_is_one_file_and_is_never_overwritten(saved):
    path, labels = saved
    with Project.open(path) as project:
        project.label(dict.fromkeys(labels, "x"))
        before = contents(path.parent)
        for overwriting in (Project.create, project.save_copy):
            with pytest.raises(ProjectError, match="already exists"):
                overwriting(path)
    assert list(before) == [path.name]
    assert contents(path.parent) == before
    with pytest.raises(ProjectError, match="is closed"):
        project.labels()


@contextmanager
def no_file_over(size):
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@posix_only
@pytest.mark.parametrize("room", ["none for the journal", "none to grow", "none, says SQLite"])
def test_a_full_disk_changes_nothing_and_the_project_goes_on(room, tmp_path):
    paths = [tmp_path / f"{n}.jpg" for n in range(2000)]
    with Project.create(tmp_path / "home/p.fewshot", encoder=None) as project:
        project.add_embeddings(paths[:1000], np.ones((1000, 8)))
        project.label({paths[0]: "kept"})
        before, size = contents(project.path.parent), project.path.stat().st_size
        if room == "none, says SQLite":
            project.store.database.run("PRAGMA max_page_count = 1")
        with no_file_over({"none for the journal": 4096, "none to grow": size}.get(room, 2**40)):
            with pytest.raises(ProjectError, match=r"full.*was not changed"):
                project.label(dict.fromkeys(paths[:1000], "lost"))
            with pytest.raises(ProjectError, match=r"full.*was not changed"):
                project.add_embeddings(paths[1000:], np.ones((1000, 8)))
        with no_file_over(size // 2), pytest.raises(ProjectError, match=r"No copy.*full"):
            project.save_copy(tmp_path / "home/copy.fewshot")
        assert (project.labels(), len(project.images())) == ({paths[0]: "kept"}, 1000)
        assert contents(project.path.parent) == before
        project.store.database.run("PRAGMA max_page_count = 1000000")
        project.label({paths[1]: "later"})
        assert [each.name for each in project.classes()] == ["kept", "later"]


@contextmanager
def as_an_ordinary_user():
    """Permissions do not bind root, who often runs the tests in a container."""
    if os.geteuid():
        yield
        return
    os.seteuid(65534)
    try:
        yield
    finally:
        os.seteuid(0)


@posix_only
@pytest.mark.parametrize(("file_mode", "folder_mode"), [(0o444, 0o555), (0o666, 0o555)])
def test_a_read_only_project_can_be_read_and_refuses_changes(file_mode, folder_mode, saved):
    with tempfile.TemporaryDirectory() as name:
        path, folder = Path(shutil.copy(saved[0], name)), Path(name)
        before = contents(folder)
        path.chmod(file_mode)
        folder.chmod(folder_mode)
        with as_an_ordinary_user(), Project.open(path) as project:
            with pytest.raises(ProjectError, match="read-only"):
                project.add_class("new")
            with pytest.raises(ProjectError, match="Cannot write"):
                Project.create(folder / "new.fewshot", encoder=None)
            assert project.labels() == saved[1]
        assert contents(folder) == before


def test_two_projects_on_one_file_see_each_others_changes(saved):
    path, labels = saved
    first, second, *_ = labels
    with Project.open(path) as one, Project.open(path) as other:
        one.label({first: "new"})
        other.label({second: "new"})
        other.rename_class("new", "renamed")
        assert one.labels() == {**labels, first: "renamed", second: "renamed"}
        assert [one.undo(), one.undo()] == ["Rename class", "Label 1 image"]
        assert other.labels() == {**labels, first: "new"}


LABELLER = """
import sys
from fewshot_studio import Project
with Project.open(sys.argv[1], keep_backups=False) as project:
    print(flush=True)
    for path in project.images()[::2]:
        project.label({path: "theirs"})
    input()
    with project.store.database.write():
        print(flush=True)
        input()
"""


def test_a_second_process_works_alongside_or_is_named_as_the_holder(tmp_path, monkeypatch):
    paths = [tmp_path / f"{n}.jpg" for n in range(40)]
    with Project.create(tmp_path / "p.fewshot", encoder=None) as project:
        project.add_embeddings(paths, np.eye(40))
    command = [sys.executable, "-c", LABELLER, str(project.path)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with Project.open(project.path) as project:
            for path in paths[1::2]:
                project.label({path: "ours"})
        other.stdin.write(b"\n")
        other.stdin.flush()
        other.stdout.readline()
        monkeypatch.setattr(database, "BUSY_SECONDS", 0.05)
        with Project.open(project.path) as project:
            holder = f"Process {other.pid} " if sys.platform == "linux" else "Another window"
            with pytest.raises(ProjectError, match=f"{holder}.* is holding"):
                project.add_class("blocked")
            other.communicate(b"\n")
            assert list(project.labels().values()) == ["theirs", "ours"] * 20
            assert [project.add_class("free").name, len(project.classes())] == ["free", 3]


def test_a_copy_is_consistent_though_the_project_changes_while_it_is_made(tmp_path, monkeypatch):
    paths = [tmp_path / f"{n}.jpg" for n in range(60)]
    monkeypatch.setattr(project_file, "_LARGE", dict.fromkeys(project_file._LARGE, 4))
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.05)  # A long read would fail the writes below.
    with Project.create(tmp_path / "p.fewshot", encoder=None) as project:
        project.add_embeddings(paths[:30], np.eye(60)[:30])
        project.label(dict.fromkeys(paths[:20], "old"))
        run, turns = database.Database.run, iter(range(20))

        def meddle(self, statement, *values):
            if " LIMIT 4" in statement and (n := next(turns, None)) is not None:
                project.add_embeddings([paths[n], paths[30 + n]], np.full((2, 60), n))
                project.label({paths[n]: f"new {n}", paths[30 + n]: "added"})
            return run(self, statement, *values)

        monkeypatch.setattr(database.Database, "run", meddle)
        project.save_copy(tmp_path / "elsewhere/copy.fewshot")
        assert len(project.images()) == 50
        with Project.open(tmp_path / "elsewhere/copy.fewshot") as copy:
            assert copy.labels() == project.labels()
            assert np.array_equal(copy.embeddings()[1], project.embeddings()[1])
            assert copy.store.database.run("PRAGMA foreign_key_check") == []
            assert copy.store.settings.get("id") != project.store.settings.get("id")
            assert copy.undo() == "Label 2 images"


def test_a_copy_keeps_its_images_beside_a_folder_of_the_same_names(tmp_path):
    write_mixed_folder(tmp_path / "a/photos", count=1)
    write_mixed_folder(tmp_path / "b/photos", count=1)
    for path in (tmp_path / "b/photos").iterdir():
        path.write_bytes(path.read_bytes() + b"another picture")
    with Project.create(tmp_path / "a/p.fewshot", "pixels") as project:
        project.add_images(tmp_path / "a/photos")
        project.save_copy(tmp_path / "b/p.fewshot")
        with Project.open(tmp_path / "b/p.fewshot") as copy:
            assert copy.images() == project.images()


def test_a_project_that_was_copied_with_its_images_keeps_to_them_when_one_is_deleted(tmp_path):
    write_mixed_folder(tmp_path / "a/photos")
    with Project.create(tmp_path / "a/p.fewshot", "pixels") as project:
        project.add_images(tmp_path / "a/photos")
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    (gone := min((tmp_path / "b/photos").iterdir())).unlink()
    with Project.open(tmp_path / "b/p.fewshot") as copy:
        assert copy.rescan().missing == [gone]


@posix_only
def test_a_read_only_project_sorts_and_exports_after_its_files_have_changed(monkeypatch):
    with tempfile.TemporaryDirectory() as name:
        (out := Path(name, "out")).mkdir()
        monkeypatch.setenv("FEWSHOT_STUDIO_CACHE", str(out))
        truth = write_mixed_folder(photos := Path(name, "archive/photos"))
        renamed, deleted, *rest = truth
        with Project.create(path := Path(name, "archive/p.fewshot"), "pixels") as project:
            project.add_images(photos)
            project.label(truth)
            project.embed()
            sorting.sort_past(project, photos, out / "warm.csv", ignore_progress)
        (out / "read-only/left by a killed worker").mkdir(parents=True)
        os.utime(out / "read-only/left by a killed worker", (0, 0))
        for each in (Path(name), out, *out.rglob("*")):
            each.chmod(0o777)
        path.chmod(0o444)
        before = path.read_bytes()
        with as_an_ordinary_user(), Project.open(path) as project:
            report = sorting.sort_past(project, photos, out / "sorted.csv", ignore_progress)
            assert report.written == len(truth) and not project.store.database.is_stand_in
        deleted.unlink()
        rest[0].write_bytes(rest[0].read_bytes() + b"saved again")
        moved = renamed.rename(renamed.with_name("moved.png"))
        with as_an_ordinary_user(), Project.open(path) as project:
            report = project.export(out / "all.csv")
            assert report.written == len(truth) and str(deleted) in " ".join(report.notes)
            assert project.labels()[moved] == truth[renamed]
            with pytest.raises(ProjectError, match=r"p\.fewshot or its folder is read-only"):
                project.label({moved: "new"})
        assert (path.read_bytes(), list(out.glob("read-only/*"))) == (before, [])
        write_image(rest[2], "blue", 999)  # The stand-in gains an image that the file lacks.
        with as_an_ordinary_user():
            (reader := Project.open(path, keep_backups=False)).export(out / "again.csv")
        path.chmod(0o644)
        with reader, Project.open(path, keep_backups=False) as owner:
            owner.label({rest[1]: "new"})
            assert reader.labels()[rest[1]] == "new" and reader.images() == owner.images()


def test_closing_after_an_edit_makes_a_backup_that_opens_as_a_project(saved):
    path, labels = saved
    with Project.open(path) as project:
        folder = backups.folder_of(project.store.database)
    assert not folder.exists()
    with Project.open(path) as project:
        project.merge_class("red", "blue")
    path.unlink()
    [backup] = folder.iterdir()
    with Project.open(shutil.copy(backup, path)) as project:
        assert (project.undo(), project.labels()) == ("Merge classes", labels)
        assert project.embed().embedded == 6


def test_a_change_by_a_worker_is_backed_up_on_closing(saved, tmp_path):
    path, labels = saved
    (table := tmp_path / "labels.csv").write_text(f"path,label\n{next(iter(labels))},imported\n")
    with Project.open(path) as window, Project.open(path, keep_backups=False) as worker:
        worker.import_labels(table)
        folder = backups.folder_of(window.store.database)
    with Project.open(*folder.iterdir()) as backup:
        assert "imported" in backup.labels().values()


def test_other_projects_never_push_out_a_backup(saved):
    with Project.open(saved[0]) as project:
        for number in range(150):
            (old := data_folder("backups") / f"other-{number}/old.fewshot").parent.mkdir()
            old.touch()
        backups.make(project.store.database)
    assert len(list(data_folder("backups").glob("*/old.fewshot"))) == 150


def rows_of(path):
    tables = set(schema.metadata.tables) - {"settings"}
    return {name: sorted(run_sql(path, f"SELECT * FROM {name}"), key=repr) for name in tables}


@pytest.mark.parametrize("is_large", [False, True])
def test_a_backup_of_own_vectors_holds_every_table(is_large, tmp_path, monkeypatch):
    monkeypatch.setattr(backups, "_LARGE_BYTES", 0 if is_large else 2**40)
    paths = [tmp_path / f"{n}.jpg" for n in range(6)]
    with Project.create(tmp_path / "p.fewshot", encoder=None) as project:
        project.add_embeddings(paths[:4], np.eye(6)[:4])
        project.store.artifacts.put("model", {}, b"1")
        folder = backups.folder_of(project.store.database)
    fork = shutil.copy(project.path, tmp_path / "fork")
    with Project.open(project.path) as project:
        project.add_embeddings(paths[3:], np.ones((3, 6)))
        project.label({paths[0]: "a"})
        project.tag("blurred", {paths[1]: True})
        project.store.artifacts.remove("model")
    made = sorted(folder.iterdir())
    assert (len(made), rows_of(made[-1])) == (1 if is_large else 2, rows_of(project.path))

    # A copy that went its own way is not mixed into the backup that they once shared.
    kept = rows_of(made[-1])
    os.utime(made[0], (1, 1))  # Or the three would count as one burst.
    with Project.open(shutil.copy(fork, project.path)) as project:
        project.label({paths[2]: "b"})
    assert (rows_of(made[-1]), rows_of(max(folder.iterdir()))) == (kept, rows_of(project.path))


@posix_only
@pytest.mark.parametrize("name", ["home/renamed.fewshot", "elsewhere.fewshot"])
def test_a_project_that_is_renamed_while_open_goes_on(name, saved, tmp_path):
    if "/" not in name and sys.platform != "linux":
        pytest.skip("only Linux tells where an open file has gone")
    path, labels = saved
    first, second, *_ = labels
    with Project.open(path) as project, Project.open(path) as worker:
        project.label({first: "before"})
        path.rename(renamed := tmp_path / name)
        worker.label({second: "after"})
        assert (project.labels()[second], project.undo()) == ("after", "Label 1 image")
        assert (project.path, project.redo()) == (renamed, "Label 1 image")
    for file in (renamed, *data_folder("backups").glob("*/*")):
        with Project.open(file) as again:
            assert again.labels() == {**labels, first: "before", second: "after"}
    assert not path.exists()


@posix_only
def test_a_project_that_is_deleted_while_open_is_whole_in_its_backup(saved):
    path, labels = saved
    with Project.open(path) as project:
        project.add_class("kept")
        path.unlink()
        with pytest.raises(ProjectError, match="deleted while open"):
            project.add_class("refused")
    with Project.open(*data_folder("backups").glob("*/*")) as backup:
        assert (backup.labels(), backup.classes()[-1].name) == (labels, "kept")
        assert len(backup.embeddings()[0]) == 6


@pytest.mark.parametrize("edits_of_the_copy", [0, 1, 2, 3, 5])
def test_a_project_that_is_overwritten_while_open_is_not_mixed_with_its_copy(
    edits_of_the_copy, saved, tmp_path
):
    path, labels = saved
    with Project.open(shutil.copy(path, tmp_path / "copy.fewshot")) as other:
        for number in range(edits_of_the_copy):
            other.add_class(f"theirs {number}")
    with Project.open(path) as project:
        for image in [*labels][:3]:  # One copy has had equally many commits.
            project.label({image: "ours"})
        shutil.copyfile(other.path, path)
        for action in (project.undo, lambda: project.add_class("refused"), project.labels):
            with pytest.raises(ProjectError, match="overwritten with another copy"):
                action()
    with Project.open(path) as project:
        assert (project.labels(), len(project.classes())) == (labels, 3 + edits_of_the_copy)


def test_a_project_that_is_overwritten_with_its_backup_says_so(saved):
    with Project.open(saved[0]) as project:
        shutil.copyfile(backups.make(project.store.database), project.path)
        with pytest.raises(ProjectError, match="overwritten with another copy"):
            project.embeddings()


def test_no_project_is_made_beside_the_journal_of_an_earlier_one(saved, tmp_path):
    (tmp_path / "new.fewshot-journal").write_bytes(b"pages of another file")
    with Project.open(saved[0]) as project:
        for make in (Project.create, project.save_copy):
            with pytest.raises(ProjectError, match="left from a crash"):
                make(tmp_path / "new.fewshot")
    assert [path.name for path in tmp_path.glob("new*")] == ["new.fewshot-journal"]


def test_commits_ask_macos_for_a_full_flush(saved):
    with Project.open(saved[0]) as project:
        assert project.store.database.run("PRAGMA fullfsync") == [(1,)]


def test_backups_rotate_and_a_burst_does_not_push_out_the_old_ones(saved):
    with Project.open(saved[0]) as project:
        made = []
        for hours in range(13, 0, -1):
            made.append(backups.make(project.store.database))
            os.utime(made[-1], (time.time() - 3600 * hours,) * 2)
        assert sorted(made[0].parent.iterdir()) == made[-backups.KEPT :]
        burst = [backups.make(project.store.database) for _ in range(6)]
        assert sorted(made[0].parent.iterdir()) == [*made[-8:], burst[0], burst[-1]]


def test_a_refused_edit_leaves_no_trace_and_keeps_the_redo(saved):
    path, labels = saved
    first, second, *_ = labels
    with Project.open(path) as project:
        project.label({first: "undone"})
        project.undo()
        with pytest.raises(InputError, match="needs a name"):
            project.label({first: "made", second: " "})
        assert (project.labels(), len(project.classes())) == (labels, 3)
        assert project.redo() == "Label 1 image"
