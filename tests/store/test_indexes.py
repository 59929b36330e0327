"""A large project's indexes save reading its rows, and never change an answer."""

import gc
import re
import shutil
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewshot_studio import Project
from fewshot_studio.images.capture import Capture
from fewshot_studio.labelling.counts import set_counts
from fewshot_studio.project.insight.suggestions import Outlook
from fewshot_studio.project.views import browse
from fewshot_studio.store import backups, columns, indexes
from fewshot_studio.store.columns import Column, Texts
from fewshot_studio.store.database import Database

VIEWS = {
    "site:north": "By part",
    "part:>3 not tag:dim": "By site",
    "img_1": "File name",
    "taken:2024-01-02.. camera:t*": "By taken",
    "note:collar count:>0": "By folder",
}


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("FEWSHOT_STUDIO_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(indexes, "FEWEST_IMAGES", 30)
    monkeypatch.setattr(indexes, "MOST_LAG", 10)
    with Project.create(tmp_path / "p.fewshot", encoder=None, keep_backups=False) as project:
        store, ids = project.store, np.arange(1, 41)
        store.captures.add, add = lambda _: None, store.captures.add
        paths = [tmp_path / f"card {n % 3}" / f"IMG_{40 - n}.jpg" for n in ids]
        project.add_embeddings(paths, np.ones((40, 1)))
        add({n: Capture(datetime(2024, 1, 1 + n % 4), "Trap") for n in ids.tolist()})
        with store.history.edit("Import") as edit:
            store.fields.set(edit, "part", ids, ids % 7)
            store.tags.set(edit, "dim", ids[::2], True)
            store.notes.set_texts(edit, ids, [f"Collar {n}" for n in ids])
            set_counts(store, edit, ids, ids % 2)
        set_site(project, ids, "south")
        set_site(project, ids[::2], "north")
    return project.path


def set_site(project, ids, site):
    with project.store.history.edit("Site") as edit:
        project.store.fields.set(edit, "site", ids, [site] * len(ids))


def answers(project):
    outlook = Outlook.blank(project.store.catalog.size)
    views = (browse.View("All images", None, *each) for each in VIEWS.items())
    return [browse.arrange(project, view, outlook)[0].tolist() for view in views]


def reopened(file, *, with_indexes):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(indexes, "FEWEST_IMAGES", 10**9)
        if not with_indexes:
            patch.setenv("FEWSHOT_STUDIO_CACHE", str(file.parent / "empty"))
        with Project.open(file, keep_backups=False) as project:
            return answers(project)


def test_a_reopened_project_reads_no_row_of_its_images_or_fields(file, monkeypatch):
    expected, read, integers = reopened(file, with_indexes=False), [], Database.integers
    assert all(expected)

    def counting(*arguments):
        read.append(len((found := integers(*arguments))[0]))
        return found

    monkeypatch.setattr(Database, "integers", counting)
    with Project.open(file, keep_backups=False) as project:
        assert project.embedder.embedded()[1:].all()
        assert answers(project) == expected
    assert read
    assert not any(read)


def test_indexes_follow_edits_undo_and_other_connections(file):
    def fail():
        with pytest.raises(KeyError), project.store.database.write():
            set_site(project, range(1, 41), "west")
            answers(project)
            raise KeyError

    with (
        Project.open(file, keep_backups=False) as project,
        Project.open(file, keep_backups=False) as other,
    ):
        changes = [
            lambda: set_site(project, [2], "North"),
            lambda: project.add_embeddings([file.parent / "card 1" / "img_15b.jpg"], [[1]]),
            fail,
            project.undo,
            project.undo,
            project.redo,
            lambda: set_site(project, range(5, 30), "north"),
        ]
        for change in changes:
            change()
            expected = reopened(file, with_indexes=False)
            assert answers(project) == answers(other) == expected
            assert reopened(file, with_indexes=True) == expected


def test_a_copy_that_went_another_way_gets_its_own_answers(file):
    copy = shutil.copy(file, file.with_name("copy"))
    for path, ids in ((copy, range(2, 22, 2)), (file, range(22, 42, 2))):
        with Project.open(path, keep_backups=False) as project:
            set_site(project, ids, "north")
    before = reopened(file, with_indexes=True)
    shutil.copy(copy, file)
    assert reopened(file, with_indexes=True) == reopened(file, with_indexes=False) != before


@pytest.mark.parametrize("damage", [lambda file: file.unlink(), lambda file: file.write_text("")])
def test_a_damaged_index_is_passed_over(file, damage):
    expected = reopened(file, with_indexes=True)
    gc.collect()  # Windows lets no mapped file be changed.
    assert [*map(damage, file.parent.glob("cache/arrays/*/2.npy"))]
    assert reopened(file, with_indexes=True) == expected


def test_a_backup_has_no_index_of_the_embeddings_that_it_leaves_out(file):
    with Project.open(file, keep_backups=False) as project:
        project.store.settings.update({"encoder": "pixels"})
        [space] = project.store.vectors.spaces()
        assert project.store.vectors.has(space, np.arange(1, 41)).all()
        backup = backups.make(project.store.database)
    with Project.open(backup, keep_backups=False) as project:
        assert not project.store.vectors.has(space, np.arange(1, 41)).any()


words = st.text("ab01ÿ\udc80", max_size=4)


@given(st.lists(words, max_size=12), st.lists(words, max_size=4), words)
def test_texts_answer_as_plain_strings_do(first, later, wanted):
    def natural(text):
        return re.sub(r"\d+", lambda found: found[0].zfill(20), text)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(columns, "MOST_LAG", 4)
        texts = Texts().extended(first)
        assert len(texts.ranks) == len(first)
        texts, plain = texts.extended(later), first + later
        assert texts[np.argsort(texts.ranks)].tolist() == sorted(plain, key=natural)
    assert texts.tolist() == plain
    assert texts.containing(wanted).tolist() == [wanted in each for each in plain]
    assert texts.containing(wanted, True).tolist() == [each.startswith(wanted) for each in plain]
    assert texts.equal_to(wanted).tolist() == [each == wanted for each in plain]
    key, keys = natural(wanted), map(natural, plain)
    assert texts.compared_with(wanted).tolist() == [(each > key) - (each < key) for each in keys]


@given(st.lists(st.integers(-(2**62), 2**62) | st.integers(0, 3), max_size=9))
def test_a_column_of_numbers_has_them_in_order(numbers):
    values = np.array(numbers, np.int64)
    column = Column.from_array(values, values != 3)
    assert column.values.tolist() == sorted(set(numbers) - {3})
    assert column.of(range(len(numbers))) == [None if n == 3 else n for n in numbers]
