"""Another process adds an image between any two reads, as a scan does beside a script."""

import itertools
import shutil

import pytest

from fewshot_studio import Project
from fewshot_studio.images import Source
from fewshot_studio.progress import ignore_progress
from fewshot_studio.project.exchange import sorting
from fewshot_studio.store.files import Fingerprint, NewImage
from tests.collection.support import card
from tests.support import write_image


@pytest.fixture
def project(tmp_path, monkeypatch):
    paths = card(tmp_path / "photos/north", [0, 1, 900, 1800])
    paths += card(tmp_path / "photos/south", [0, 900, 1800], colour="blue")
    with (
        Project.create(tmp_path / "p.fewshot", "pixels", keep_backups=False) as project,
        Project.open(project.path, keep_backups=False) as other,
    ):
        for each in (project, other):
            each.store.database.run("PRAGMA synchronous = OFF")  # Only for speed.
        project.add_images(tmp_path / "photos")
        project.embed()
        project.set_units(gap=60)
        project.label({paths[0]: "empty", paths[1]: "fox", paths[4]: "hare"})
        project.tag("wet", {paths[0]: True, paths[4]: False})
        project.collection.count(paths[0], 2)
        [model], numbers = other.store.files.get([3]), itertools.count()
        database, read = project.store.database, project.store.database.read

        def read_after_an_arrival():
            if not database._mode:
                path = shutil.copy(model.path, model.path.with_stem(f"copy {next(numbers)}"))
                found = Fingerprint.of(model.fingerprint.sha256, path.stat())
                other.store.files.add([NewImage(Source(path), model.root, found)])
            return read()

        monkeypatch.setattr(database, "read", read_after_an_arrival)
        yield project


def with_a_second_fox(project):
    """A split needs two bursts, and whether another is suggested as a fox is a toss-up."""
    project.label({project.images()[3]: "fox"})
    return project


def with_all_else_labelled(project):
    """Then the engine has only the latest arrivals to ask about."""
    project.label(dict.fromkeys(project.images()[2:], "fox"))
    return project


CALLS = {
    "suggestions": lambda p, out: dict(p.suggestions()),
    "next": lambda p, out: p.next_to_label(2),
    "embed": lambda p, out: p.embed(),
    "rescan": lambda p, out: p.rescan(),
    "csv": lambda p, out: p.import_labels(p.export(out).path).unchanged == 3,
    "units table": lambda p, out: p.export(out, "units").written,
    "ultralytics": lambda p, out: p.export(out.with_suffix(""), "ultralytics").written == 3,
    "sort": lambda p, out: sorting.sort_within(
        p, out.parent / "photos/south", out, ignore_progress
    ),
    "find": lambda p, out: p.collection.find("class:fox has:tag count:2 is:night", "hour") == [],
    "find empty": lambda p, out: p.collection.find("not class:empty north", "folder"),
    "tally": lambda p, out: p.collection.tally("folder2"),
    "units": lambda p, out: p.units(),
    "describe": lambda p, out: p.collection.describe(p.images()[1])["count"] == 2,
    "counts": lambda p, out: p.collection.counts(),
    "tags": lambda p, out: (
        p.tags() and p.tag_suggestions("wet") and p.collection.next_to_tag("wet")
    ),
    "news": lambda p, out: p.collection.whats_new().images,
    "split": lambda p, out: with_a_second_fox(p).collection.propose_split("fox"),
    "audit": lambda p, out: p.start_audit(of="table").next(),
    "audit of arrivals": lambda p, out: with_all_else_labelled(p).start_audit(of="table").next(),
    "review": lambda p, out: p.exchange.review_report(),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_call_gives_its_answer_while_images_arrive(name, project, tmp_path):
    assert CALLS[name](project, tmp_path / "out.csv")


def test_a_skipped_file_is_not_listed_where_it_no_longer_is(tmp_path):
    write_image(tmp_path / "one/a.png")
    (tmp_path / "one/b.png").touch()
    with Project.create(tmp_path / "p.fewshot", "pixels") as project:
        project.add_images(tmp_path / "one")
        project.add_images((tmp_path / "one").rename(tmp_path / "two"))
        project.export(tmp_path / "a.csv")
        assert [path for path, _ in project.skipped()] == [tmp_path / "two/b.png"]
