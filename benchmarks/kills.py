"""Kills a process at random moments of its work, and checks what it leaves. Needs `os.fork`."""

import argparse
import itertools
import os
import random
import shutil
import signal
import sys
import tempfile
import time
import traceback
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np

from fewshot_studio import Project
from fewshot_studio.exchange import FORMATS
from fewshot_studio.labelling.units import rule_of
from tests.support import write_class_folders, write_mixed_folder


class Activity:
    """Work in rounds. `check` is told how many had returned before the kill."""

    rounds = 3
    """The kill falls evenly within the time that so many take."""

    def __init__(self, base: Project, work: Path) -> None:
        self.paths, self.labels, self.work = base.images(), base.labels(), work

    def round(self, project: Project, number: int) -> None:
        raise NotImplementedError

    def check(self, project: Project, done: int) -> None:
        raise NotImplementedError


class Labelling(Activity):
    rounds = 20

    def given(self, number: int) -> dict[Path, str]:
        return dict.fromkeys(random.Random(number).sample(self.paths, 3), f"class {number % 7}")

    def round(self, project: Project, number: int) -> None:
        project.label(self.given(number))

    def check(self, project: Project, done: int) -> None:
        committed = dict(self.labels)
        for number in range(done):
            committed |= self.given(number)
        assert project.labels() in (committed, committed | self.given(done))


class Describing(Activity):
    """Rounds write a field, a tag, a note and the units in turn, each with the round's number."""

    rounds = 16

    def round(self, project: Project, number: int) -> None:
        writes = (
            lambda: project.collection.set_field("round", dict.fromkeys(self.paths, number)),
            lambda: project.tag(str(number), dict.fromkeys(self.paths, True)),
            lambda: project.note(self.paths[0], str(number)),
            lambda: project.set_units(gap=number),
        )
        writes[number % len(writes)]()

    def check(self, project: Project, done: int) -> None:
        [field] = {project.fields(path).get("round") for path in self.paths}
        [tags] = {frozenset(project.tags().get(path, ())) for path in self.paths}
        found = [field, *tags, *project.collection.notes().values(), rule_of(project.store).gap]
        written = {int(number) for number in found if number is not None}
        assert written in (
            {n for n in range(count) if n % 4 == 1 or n >= count - 4} for count in (done, done + 1)
        )


class Importing(Activity):
    """Each round gives every image a new class. The first also adds images."""

    def __init__(self, base: Project, work: Path) -> None:
        super().__init__(base, work)
        self.named = [*self.paths, *write_mixed_folder(work.parent / "imported", seed=2000)]

    def round(self, project: Project, number: int) -> None:
        table = self.work / f"{number}.csv"
        table.write_text("path,label\n" + "".join(f"{p},round {number}\n" for p in self.named))
        project.import_labels(table)

    def check(self, project: Project, done: int) -> None:
        states = [
            (dict.fromkeys(self.named, f"round {n}"), self.named)
            if n >= 0
            else (self.labels, self.paths)
            for n in (done - 1, done)
        ]
        assert (project.labels(), project.images()) in states


class Embedding(Activity):
    """Each round adds a folder of examples, and embeds them."""

    def __init__(self, base: Project, work: Path) -> None:
        super().__init__(base, work)
        self.folders = [work.parent / f"more {n}" for n in range(6)]
        for number, folder in enumerate(self.folders):
            write_mixed_folder(folder, count=12, seed=3000 + 100 * number)
        with Project.create(work.parent / "all.fewshot", "pixels", keep_backups=False) as whole:
            whole.add_images([*self.paths, *self.folders])
            whole.embed()
            self.vectors = dict(zip(*whole.embeddings(), strict=True))

    def round(self, project: Project, number: int) -> None:
        project.add_images(self.folders[number % len(self.folders)], label="more")
        project.embed()

    def check(self, project: Project, done: int) -> None:
        added = {path: "more" for folder in self.folders[:done] for path in folder.iterdir()}
        assert (self.labels | added).items() <= project.labels().items()
        assert set(added) <= set(project.embeddings()[0])
        project.embed()
        paths, vectors = project.embeddings()
        assert paths == project.images()
        assert np.allclose(vectors, [self.vectors[path] for path in paths], atol=1e-6)


class Exporting(Activity):
    """Every format in turn, and a copy of the project. What can be seen must be whole."""

    targets = [*((name, name) for name in FORMATS), ("cvat", "packed.zip"), ("", "copy.fewshot")]
    rounds = len(targets)

    def __init__(self, base: Project, work: Path) -> None:
        super().__init__(base, work)
        self.whole: dict[str, object] = {}

    def round(self, project: Project, number: int) -> None:
        format, name = self.targets[number % self.rounds]
        target = self.work / f"out {number // self.rounds}" / name
        project.export(target, format) if format else project.save_copy(target)

    def check(self, project: Project, done: int) -> None:
        """The first run, which is not killed, shows what whole outputs are."""
        assert project.labels() == self.labels
        outputs = list(self.work.glob("out */[!.]*"))
        assert done <= len(outputs) <= done + 1
        sidecars = [file for path in self.paths if (file := Path(f"{path}.xmp")).exists()]
        for output in [*outputs, *sidecars]:
            name, found = str(output) if output in sidecars else output.name, _contents(output)
            if output.name != "xmp" or output.parent.name == "out 0":  # Later ones change nothing.
                assert self.whole.setdefault(name, found) == found, output
        for sidecar in sidecars:
            sidecar.unlink()


def _contents(path: Path) -> object:
    if path.is_dir():
        return {each.name: _contents(each) for each in path.iterdir()}
    if path.suffix == ".zip" or path.name == "xlsx":
        with zipfile.ZipFile(path) as archive:  # A workbook's properties hold the time.
            return {n: archive.read(n) for n in archive.namelist() if not n.startswith("docProps")}
    if path.suffix == ".fewshot":
        with Project.open(path) as copy:
            return copy.labels(), copy.embeddings()[1].tobytes()
    return path.read_bytes()


def run(activity: Activity, base: Path, delay: float | None) -> tuple[float, bool]:
    """Returns the seconds that the child worked, and whether it died in the middle of a write."""
    shutil.rmtree(activity.work, ignore_errors=True)
    activity.work.mkdir()
    path = Path(shutil.copy(base, activity.work))
    Project.open(path).close()
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            project = Project.open(path)
            for number in itertools.count() if delay is not None else range(activity.rounds + 1):
                os.write(writing, b".")
                if delay is None and number == activity.rounds:
                    os._exit(0)
                activity.round(project, number)
        except BaseException:
            traceback.print_exc()
        os._exit(1)
    os.close(writing)
    with os.fdopen(reading, "rb") as marks:
        marks.read(1)
        start = time.monotonic()
        if delay is not None:
            time.sleep(delay)
            os.kill(child, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        seconds, done = time.monotonic() - start, len(marks.read())
    assert status == (0 if delay is None else -signal.SIGKILL), "the work itself failed"
    was_writing = any(itertools.chain(*map(activity.work.glob, ("*-journal", "*/.*-partial"))))
    with Project.open(path, keep_backups=False) as project:
        assert project.store.database.run("PRAGMA integrity_check") == [("ok",)]
        assert project.store.database.run("PRAGMA foreign_key_check") == []
        activity.check(project, done)
        project.add_class("after the kill")
    assert not list(activity.work.glob("*-journal"))
    return seconds, was_writing


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    moments, failures = random.Random(options.seed), 0
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ["FEWSHOT_STUDIO_DATA"] = str(scratch / "data")
        write_class_folders(scratch / "examples")
        write_mixed_folder(scratch / "images")
        with Project.create(scratch / "base.fewshot", "pixels", keep_backups=False) as base:
            base.add_examples(scratch / "examples")
            base.add_images(scratch / "images")
            base.embed()
            for format in FORMATS.keys() - {"xmp"}:  # So that children start with all imports done.
                base.export(scratch / "warm" / format, format)
            kinds = (Labelling, Describing, Importing, Embedding, Exporting)
            activities = [kind(base, scratch / "work") for kind in kinds]
        for activity in activities:
            seconds, tally = run(activity, base.path, None)[0], Counter[str]()
            for _ in range(options.kills // len(activities)):
                tally["kills"] += 1
                try:
                    tally["in a write"] += run(activity, base.path, moments.uniform(0, seconds))[1]
                except Exception:
                    traceback.print_exc()
                    tally["failed"] += 1
            failures += tally["failed"]
            print(
                f"{type(activity).__name__}: {tally['kills']} kills, {tally['in a write']} in the "
                f"middle of a write, {tally['failed']} with a loss or a half-written output"
            )
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
