"""Random edits, undos and restarts, against a model that keeps a whole copy for each step."""

import copy
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from fewshot_studio import Project
from fewshot_studio.errors import InputError
from fewshot_studio.labelling.decisions import Decision, Verb
from fewshot_studio.project.library.ingest import ids_for
from fewshot_studio.store import Standing
from tests.support import write_image

IMAGES, ADDED = 5, 3
images = st.integers(0, IMAGES - 1)
names = st.sampled_from(["fox", "Fox", "007"])


@dataclass
class Model:
    present: set = field(default_factory=lambda: set(range(ADDED)))
    classes: list = field(default_factory=list)
    imported: set = field(default_factory=set)
    said: dict = field(default_factory=dict)
    """{image: (status, class name)}"""

    def give(self, image, status, name):
        self.present.add(image)
        self.said[image] = status, name
        self.classes += [name] * (name not in self.classes)

    def replace_class(self, old, new):
        pairs = ((i, (status, new if n == old else n)) for i, (status, n) in self.said.items())
        self.said = {image: pair for image, pair in pairs if pair[1] is not None}


class Editing(RuleBasedStateMachine):
    def __init__(self, folder):
        super().__init__()
        self.paths = sorted(folder.glob("*.png"))
        self.folder = Path(tempfile.mkdtemp(dir=folder.parent))
        self.project = self.opened(Project.create(self.folder / "p", "pixels", keep_backups=False))
        self.project.add_images(self.paths[:ADDED])
        self.onlooker = Project.open(self.project.path)
        self.model, self.past, self.future = Model(), [], []

    def opened(self, project):
        project.store.database.run("PRAGMA synchronous = OFF")  # Only for speed.
        return project

    def step(self, is_allowed, action):
        """The model to change, if the action is one that the project must take."""
        if not is_allowed:
            with pytest.raises(InputError):
                action()
            return None
        action()
        self.past.append(copy.deepcopy(self.model))
        self.future.clear()
        return self.model

    def step_to(self, after):
        """An action that changes nothing makes no step."""
        if after != self.model:
            self.step(True, lambda: None)
            self.model = after

    @rule(
        given=st.dictionaries(images, st.none() | names, min_size=1, max_size=3), bulk=st.booleans()
    )
    def label(self, given, bulk):
        labels = {self.paths[image]: name for image, name in given.items()}
        (self.project.confirm if bulk else self.project.label)(labels)
        after, standing = copy.deepcopy(self.model), Standing.CONFIRMED if bulk else Standing.LABEL
        for image, name in given.items():
            after.present.add(image)
            held, held_name = after.said.pop(image, (0, None))
            if name:
                after.give(image, max(standing, held * (held_name == name)), name)
        self.step_to(after)

    @rule(image=images, name=names)
    def accept(self, image, name):
        if image in self.model.present - set(self.model.said) and name in self.model.classes:
            store = self.project.store
            ids, classes = ids_for(store, [self.paths[image]]), [store.catalog.find_class(name).id]
            model = self.step(
                True, lambda: self.project.decide(Decision(Verb.ACCEPT, ids, shown=classes))
            )
            model.give(image, Standing.ACCEPTED, name)

    @rule(image=images)
    def remove(self, image):
        is_there = image in self.model.present
        if model := self.step(is_there, lambda: self.project.remove_images(self.paths[image])):
            model.present.remove(image)
            model.said.pop(image, None)

    @rule(old=names, new=names)
    def merge(self, old, new):
        is_allowed = old != new and {old, new} <= set(self.model.classes)
        if model := self.step(is_allowed, lambda: self.project.merge_class(old, new)):
            model.classes.remove(old)
            model.replace_class(old, new)

    @rule(old=names, new=names)
    def rename(self, old, new):
        is_allowed = old in self.model.classes and new not in self.model.classes
        if old == new and old in self.model.classes:
            self.project.rename_class(old, new)  # It makes no step.
        elif model := self.step(is_allowed, lambda: self.project.rename_class(old, new)):
            model.classes[model.classes.index(old)] = new
            model.replace_class(old, new)

    @rule(name=names)
    def delete(self, name):
        if model := self.step(name in self.model.classes, lambda: self.project.delete_class(name)):
            model.classes.remove(name)
            model.replace_class(name, None)

    @rule(rows=st.dictionaries(images, names, max_size=3), unverified=st.booleans())
    def import_labels(self, rows, unverified):
        """Only claims that are new. Repeated ones have tests of their own."""
        rows = {i: name for i, name in rows.items() if i not in self.model.imported}
        lines = [f"{self.paths[image]},{name}" for image, name in rows.items()]
        (table := self.folder / "labels.csv").write_text(
            "\n".join(["path,label", "no.png,x", *lines])
        )
        self.project.import_labels(table, unverified=unverified)
        after = copy.deepcopy(self.model)
        standing = Standing.UNVERIFIED if unverified else Standing.LABEL
        for image, name in sorted(rows.items(), key=lambda row: row[1]):
            held, held_name = after.said.get(image, (0, None))
            if standing >= held + (held_name == name):
                after.give(image, standing, name)
                after.imported.add(image)
        self.step_to(after)

    @rule(times=st.integers(1, 3))
    def undo(self, times):
        self.travel(times, self.project.undo, self.past, self.future)

    @rule(times=st.integers(1, 3))
    def redo(self, times):
        self.travel(times, self.project.redo, self.future, self.past)

    def travel(self, times, flip, source, target):
        for _ in range(times):
            assert (flip() is not None) == bool(source)
            if source:
                target.append(self.model)
                self.model = source.pop()

    @rule()
    def reopen(self):
        self.project.close()
        self.project = self.opened(Project.open(self.project.path, keep_backups=False))

    @invariant()
    def agrees_with_the_model(self):
        self.compare(self.project)

    def compare(self, project):
        model, catalog = self.model, project.store.catalog
        assert set(project.images()) == {self.paths[image] for image in model.present}
        assert [each.name for each in project.classes()] == model.classes
        assert len({each.key for each in project.classes()}) == len(model.classes)
        assert project.labels() | project.accepted() == {
            self.paths[image]: name for image, (_, name) in model.said.items()
        }
        ids = ids_for(project.store, [self.paths[image] for image in model.said])
        assert catalog.standing[ids].tolist() == [status for status, _ in model.said.values()]

    def teardown(self):
        try:
            self.compare(self.onlooker)  # It catches up with everything at once.
            while self.past:
                self.undo(1)
                self.compare(self.project)
        finally:
            self.project.close()
            self.onlooker.close()


def test_the_project_agrees_with_a_plain_model(tmp_path):
    for n in range(IMAGES):
        write_image(tmp_path / f"images/{n}.png", seed=n)
    run_state_machine_as_test(
        lambda: Editing(tmp_path / "images"),
        settings=settings(max_examples=20, stateful_step_count=40),
    )
