"""Random decisions, undos, renames, copies and reopenings, on real files.

Each picture's classes carry its number, so a label on another picture shows at once.
"""

import csv
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test
from PIL import Image, ImageEnhance

from fewshot_studio import Project
from tests.support import COLOURS, write_image

NAMES = [f"{folder}/{number}.png" for folder in "ab" for number in range(4)]
DONE_STEPS = "steps WHERE state = 'done'"
names = st.sampled_from(NAMES)
choices = st.integers(0, 99)


def assert_export_equals(project, table):
    with table.open(encoding="utf-8-sig") as file:
        rows = {Path(row["path"]): row for row in csv.DictReader(file) if row["label"]}
    suggestions = project.suggestions()
    shown = project.labels() | {path: each.label for path, each in suggestions.items()}
    exported = {path: row["label"] for path, row in rows.items() if path.exists()}
    assert exported == {path: label for path, label in shown.items() if path.exists()}
    for path in set(suggestions).intersection(rows):
        if rows[path]["confidence"]:
            confidence = float(rows[path]["confidence"])
            assert confidence == pytest.approx(suggestions[path].confidence, abs=1e-3)


class Life(RuleBasedStateMachine):
    def __init__(self, scratch, ended):
        super().__init__()
        self.home, self.ended = Path(tempfile.mkdtemp(dir=scratch)), ended
        self.photos = self.home / "photos"
        self.disk, self.deleted, self.copied, self.pictures = {}, [], set(), 0
        self.said, self.past, self.future = {}, [], []
        for name in NAMES[1:-1]:
            self.take_a_photo(name)
        project = Project.create(self.home / "p.fewshot", "pixels", keep_backups=False)
        project.add_images(self.photos)
        self.use(project)
        for choice in range(3):
            self.decide(choice, "label", "x")

    def use(self, project):
        project.store.database.run("PRAGMA synchronous = OFF")  # Only for speed.
        self.project = project

    def close(self):
        self.project.close()

    def rescan(self):
        self.project.rescan()

    def say(self, picture, verb, name):
        getattr(self.project, verb)(dict.fromkeys(self.files_of(picture), name))

    def travel(self, way):
        assert getattr(self.project, way)()

    def chosen(self, choice):
        return sorted(self.disk)[choice % len(self.disk)]

    def files_of(self, picture):
        return [path for path, shown in self.disk.items() if shown == picture]

    def clear(self, name):
        """What was under this name goes to a shelf, from which it may come back."""
        if (path := self.photos / name) in self.disk:
            self.deleted.append((self.disk.pop(path), path.read_bytes()))
            path.unlink()
        return path

    # What happens to the files

    @rule(name=names)
    def take_a_photo(self, name):
        path, self.pictures = self.clear(name), self.pictures + 1
        write_image(path, list(COLOURS)[self.pictures % 3], self.pictures, (32, 32))
        self.disk[path] = self.pictures

    @rule(choice=choices, name=names, keep=st.booleans())
    def rename_or_copy(self, choice, name, keep):
        if (old := self.chosen(choice)) != self.photos / name:
            new = Path((shutil.copy2 if keep else shutil.move)(old, self.clear(name)))
            self.disk[new] = self.disk[old] if keep else self.disk.pop(old)
            self.copied |= {self.disk[new]} if keep else set()

    @rule(one=choices, other=choices)
    def swap(self, one, other):
        if (a := self.chosen(one)) != (b := self.chosen(other)):
            for old, new in ((a, self.home / "x"), (b, a), (self.home / "x", b)):
                old.rename(new)
            self.disk[a], self.disk[b] = self.disk[b], self.disk[a]

    @precondition(lambda self: len(self.disk) > 3)
    @rule(choice=choices)
    def delete(self, choice):
        self.clear(self.chosen(choice))

    @precondition(lambda self: self.deleted)
    @rule(choice=choices, name=names)
    def bring_back(self, choice, name):
        picture, data = self.deleted.pop(choice % len(self.deleted))
        (path := self.clear(name)).write_bytes(data)
        self.disk[path] = picture

    @rule(choice=choices)
    def retouch(self, choice):
        """Between two scans: a file that changes both name and content cannot be followed."""
        if self.disk[path := self.chosen(choice)] not in self.copied:
            self.rescan()
            with Image.open(path) as image:
                ImageEnhance.Brightness(image).enhance(0.95).save(path)
            self.rescan()

    @rule(folder=st.sampled_from("ab"))
    def unplug_for_a_while(self, folder):
        self.rescan()
        before = {path: name for path, name in self.project.labels().items() if path in self.disk}
        (self.photos / folder).rename(self.home / "away")
        self.rescan()
        (self.home / "away").rename(self.photos / folder)
        self.rescan()
        assert before.items() <= self.project.labels().items()

    # What the person does

    @rule(choice=choices, verb=st.sampled_from(["label", "confirm"]), kind=st.sampled_from("xy-"))
    def decide(self, choice, verb, kind):
        """On all of a picture's copies, as for a stack, and with no scan beforehand."""
        picture = self.disk[self.chosen(choice)]
        name, database = None if kind == "-" else f"{picture} {kind}", self.project.store.database
        if name is None and picture in self.copied:
            self.rescan()  # There is nothing to clear until a deleted original's label has come.
        last_step = database.last_id(DONE_STEPS)
        self.say(picture, verb if name else "label", name)
        if database.last_id(DONE_STEPS) != last_step:
            self.past.append(self.said)
            self.future = []
        self.said = self.said | {picture: name}

    @precondition(lambda self: self.past)
    @rule()
    def undo(self):
        self.travel("undo")
        self.future.append(self.said)
        self.said = self.past.pop()

    @precondition(lambda self: self.future)
    @rule()
    def redo(self):
        self.travel("redo")
        self.past.append(self.said)
        self.said = self.future.pop()

    @rule(renames=st.booleans())
    def reopen(self, renames):
        if renames and sys.platform != "win32":
            self.project.path.rename(self.project.path.with_stem(self.project.path.stem + "2"))
        path = self.project.path
        self.close()
        self.use(Project.open(path, keep_backups=False))

    # What must hold

    @rule()
    def check_the_files_only(self):
        self.project.embed()
        self.project.suggestions()  # A long-lived session has seen every state on the way.
        for path, label in self.project.labels().items():
            assert path not in self.disk or int(label.split()[0]) == self.disk[path]

    @rule()
    def scan(self):
        self.rescan()
        self.check_the_files_only()
        labels, images = self.project.labels(), set(self.project.images())
        for picture in set(self.disk.values()):
            if files := images.intersection(self.files_of(picture)):
                found = {labels.get(path) for path in files} - {None}
                assert found == {self.said.get(picture)} - {None}
        with Project.open(self.project.path, keep_backups=False) as fresh:
            fresh.export(table := self.home / "table.csv")
        assert_export_equals(self.project, table)
        table.unlink()

    def teardown(self):
        self.ended.append(self)


def test_labels_stay_on_their_pictures_and_every_process_sees_the_same(tmp_path):
    ended = []
    try:
        run_state_machine_as_test(
            lambda: Life(tmp_path, ended), settings=settings(max_examples=8, stateful_step_count=30)
        )
        for life in ended:
            life.scan()
        project = max(ended, key=lambda life: len(life.project.suggestions())).project
        assert project.suggestions()
        command = [sys.executable, "-m", "fewshot_studio", "export", project.path]
        subprocess.run([*command, tmp_path / "all.csv"], check=True, capture_output=True)
        assert_export_equals(project, tmp_path / "all.csv")
    finally:
        for life in ended:
            life.project.close()
