"""How often an audit's bound is broken, in simulated runs that try to break it.

    python -m benchmarks.audit_trials [--runs 1000]

Each run audits a real project file at 5% and 95%, with a made-up engine whose guesses are a little
worse than the bound allows. The bound is compared with the truth just before and after each
error that a check meets, and after each round and edit. A run is broken if stopping at any of
those moments would have given a false bound.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
from scipy.stats import binom

from fewshot_studio import Project
from fewshot_studio.labelling.audit import ACCEPTED, Flow, Terms, flow, start, true_bounds
from fewshot_studio.labelling.decisions import Decision, Verb, apply, decide
from fewshot_studio.store.audits import Kind

SIZE, RISK = 300, 0.05


class Run:
    """A pool, a person who knows its classes, and an engine whose confidence is useless."""

    terms, classes = Terms(), 5

    def __init__(self, folder: Path, seed: int) -> None:
        self.folder, self.random = folder, np.random.default_rng(seed)
        self.project = Project.create(folder / f"{seed}.fewshot", encoder=None, keep_backups=False)
        self.store = self.project.store
        self.store.database.run("PRAGMA synchronous = OFF")
        self.truth, self.guessed, self.risks = np.array(["-"]), np.array(["-"]), np.zeros(1)
        self.add_images(SIZE)
        for name in np.unique(self.truth[1:]):
            self.say(np.flatnonzero(self.truth == name)[:4], name)
        self.set_up()

    def set_up(self) -> None:
        pass

    def interfere(self, answers: int, audit: Flow) -> Flow:
        return audit

    def add_images(self, count: int) -> None:
        paths = [self.folder / f"{len(self.truth) + place}.jpg" for place in range(count)]
        self.project.add_embeddings(paths, np.ones((count, 2)))
        truth = self.random.integers(self.classes, size=count)
        is_wrong = self.random.random(count) < self.random.uniform(0.04, 0.09)
        guessed = (truth + is_wrong) % self.classes
        self.truth = np.append(self.truth, truth.astype("U8"))
        self.guessed = np.append(self.guessed, guessed.astype("U8"))
        self.risks = np.append(self.risks, self.random.uniform(0, 0.02, count))

    def say(self, images, name, at_once=False) -> None:
        decide(self.store, Decision(Verb.NAME, images, str(name), at_once=at_once))

    def begin(self, terms: Terms) -> Flow:
        return Flow(self.store, start(self.store, terms, one_step=True), self)

    def ids(self, names):
        """Class ids, and -2 for a class that the project does not have."""
        known = {each.name: each.id for each in self.project.classes()}
        distinct, places = np.unique(names, return_inverse=True)
        return np.array([known.get(name, -2) for name in distinct])[places]

    # The engine

    def outlook(self):
        return SimpleNamespace(
            best=np.maximum(self.ids(self.guessed), -1), confidence=1 - self.risks
        )

    def doubts(self):
        return np.zeros((2, 0), int)

    def queue(self, count):
        return self.random.permutation(np.flatnonzero(self.store.catalog.remaining))[:count]

    def likeness(self, image):
        return self.random.random(len(self.truth))

    def directions(self, ids):
        return np.zeros((len(ids), 1))

    def until_news(self, kind: Kind, images, audit: Flow):
        """The images to answer in one go. The bound is at its lowest just before an error."""
        guesses = audit.now.facts.table[images]
        errors = np.flatnonzero(guesses != self.ids(self.truth[images]))
        return images[: max(errors[0], 1)] if kind is Kind.CHECK and len(errors) else images

    def play(self) -> Counter:
        audit, answers, is_broken = self.begin(self.terms), 0, False
        while due := audit.due():
            images = self.until_news(*due, audit)
            with self.store.history.extend(audit.row.step, to_top=True) as edit:
                for name in np.unique(self.truth[images]):
                    same = images[self.truth[images] == name]
                    apply(edit, Decision(Verb.NAME, same, str(name), audit=audit.id))
            audit = self.interfere(answers := answers + len(images), audit)
            now = audit.now
            about = now.frame if now.terms.of == ACCEPTED else now.catalog.present
            is_broken |= (about & (now.facts.table != self.ids(self.truth))).sum() > now.reach[0]
        audit.stop()
        self.afterwards()
        catalog, truth = self.store.catalog, self.ids(self.truth)
        for bound in true_bounds(self.store):
            is_broken |= (catalog.class_id != truth)[bound.images].mean() > bound.share
        ranges = {c: each[1:] for c, each in audit.now.evidence.counts(catalog.classes).items()}
        inside = [a <= (truth[catalog.present] == c).sum() <= b for c, (a, b) in ranges.items()]
        self.project.close()
        return Counter(
            runs=1, broken=int(is_broken), answers=answers, ranges=len(inside), inside=sum(inside)
        )

    def afterwards(self) -> None:
        pass


class UpsideDown(Run):
    def set_up(self) -> None:
        self.risks = np.where(self.guessed != self.truth, 0.0001, self.risks + 0.005)


class HiddenInPages(Run):
    def set_up(self) -> None:
        hidden = (self.guessed != self.truth) | (self.random.random(SIZE + 1) < 0.5)
        hidden &= self.store.catalog.remaining
        for name in np.unique(self.guessed[hidden]):
            self.say(np.flatnonzero(hidden & (self.guessed == name)), name, at_once=True)


class RareClass(Run):
    def set_up(self) -> None:
        self.guessed = self.truth.copy()
        unlabelled = np.flatnonzero(self.store.catalog.remaining)
        self.truth[self.random.choice(unlabelled, round(0.06 * SIZE), replace=False)] = "rare"


class OneWay(Run):
    """The hardest case for the counts: every error takes from one class and adds to the other."""

    classes = 2

    def set_up(self) -> None:
        wrong = self.random.permutation(np.flatnonzero(self.store.catalog.remaining))
        self.guessed = self.truth.copy()
        self.guessed[wrong[self.truth[wrong] == "0"][: round(0.065 * SIZE)]] = "1"


class Restarts(Run):
    """After each of its first errors, the person undoes the audit or begins one on other terms."""

    restarts = 0

    def interfere(self, answers, audit):
        if self.restarts >= 4 or audit.now.answered[-1:] != [True]:
            return audit
        self.restarts += 1
        if self.restarts % 2:
            self.project.undo()
        return self.begin(Terms(0.05 + 0.001 * self.restarts))


class Edits(Run):
    """Images come and go, classes merge and split, and a check that would fail is removed."""

    def set_up(self) -> None:
        edits = [self.more_images, self.fewer_images, self.dodge, self.merge, self.split, self.move]
        self.edits = dict(zip(self.random.permutation(160)[:5], edits, strict=False))
        self.afterwards = edits[self.random.choice([0, 1, 3, 4, 5])]

    def interfere(self, answers, audit):
        self.audit = audit
        for due in [each for each in self.edits if each < answers]:
            self.edits.pop(due)()
        return audit

    def more_images(self) -> None:
        self.add_images(12)
        self.truth[-12:] = self.guessed[-12:] = "0"
        self.guessed[-6:] = "2"

    def fewer_images(self) -> None:
        right = np.flatnonzero(self.store.catalog.present & (self.guessed == self.truth))
        decide(self.store, Decision(Verb.REMOVE, self.random.choice(right, 20, replace=False)))

    def dodge(self) -> None:
        waiting = np.array(self.audit.now.evidence.waiting, int)
        wrong = waiting[self.guessed[waiting] != self.truth[waiting]]
        decide(self.store, Decision(Verb.REMOVE, wrong))

    def merge(self) -> None:
        if self.store.catalog.find_class("4"):
            self.project.merge_class("4", "3")
            self.truth[self.truth == "4"] = self.guessed[self.guessed == "4"] = "3"

    def split(self) -> None:
        part = np.flatnonzero((self.truth == "0") & self.store.catalog.present)[::2]
        self.truth[part] = name = f"0-{len(self.store.catalog.becomes)}"
        self.say(part[:2], name)

    def move(self) -> None:
        self.say(np.flatnonzero(self.store.catalog.accepted)[:10], "1", at_once=True)


class OfTheAccepted(Run):
    terms = Terms(of=ACCEPTED)


KINDS = {
    "Confidence is useless": Run,
    "Confidence is upside down": UpsideDown,
    "Errors hide in confirmed pages": HiddenInPages,
    "Errors are one unknown rare class": RareClass,
    "Errors all confuse two classes one way": OneWay,
    "Restarts after errors": Restarts,
    "Edits on the way and afterwards": Edits,
    "Of the accepted images": OfTheAccepted,
}


def trials(kind: type[Run], seeds: range) -> Counter:
    usual, total = flow.random_source, Counter()
    try:
        for seed in seeds:
            with TemporaryDirectory() as folder:
                run = kind(Path(folder), seed)
                flow.random_source = lambda run=run: run.random
                total.update(run.play())
    finally:
        flow.random_source = usual
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs, total = parser.parse_args().runs, Counter()
    print("| Runs in which | Runs | Answers, mean | Broken | Counts covered |\n" + "|---" * 5 + "|")

    def show(name: str, found: Counter) -> None:
        print(
            f"| {name} | {found['runs']:,} | {found['answers'] / found['runs']:.0f} "
            f"| {found['broken']} | {found['inside'] / found['ranges']:.1%} |",
            flush=True,
        )

    for place, (name, kind) in enumerate(KINDS.items()):
        show(name, found := trials(kind, range(place, runs, len(KINDS))))
        total.update(found)
    show("All", total)
    holds = binom.sf(total["broken"] - 1, runs, RISK) > 0.05
    sys.exit(not (holds and total["inside"] >= (1 - RISK) * total["ranges"]))


if __name__ == "__main__":
    main()
