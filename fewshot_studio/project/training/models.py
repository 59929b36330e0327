"""`project.training`: train on a project, and adopt the result or go back."""

import os
import shutil
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fewshot_studio.encoders import conv4, parts_of, tuned
from fewshot_studio.errors import InputError
from fewshot_studio.images import absolute
from fewshot_studio.labelling.units import scenes_of
from fewshot_studio.methods import has_weights, parts_for
from fewshot_studio.progress import OnProgress, ignore_progress
from fewshot_studio.project.library import scans
from fewshot_studio.project.library.embedding import Embedder
from fewshot_studio.project.library.ingest import PathLike
from fewshot_studio.project.training import trial
from fewshot_studio.project.training.runs import Curve, Recorder, Run, Runs
from fewshot_studio.store import Store
from fewshot_studio.store.database import Ints
from fewshot_studio.training import material
from fewshot_studio.training.episodes import Labelled
from fewshot_studio.training.plans import Flips, TuningPlan
from fewshot_studio.training.recipe import NEW_CONV4, ONE_IN, Goal, Recipe, start_of

_ADOPTED = "adopted methods"
_FEWEST_HELD_OUT = 12
_GROWTH_FOR_ANOTHER_TRY = 1.5


@dataclass(frozen=True)
class Offer:
    """What `Training.challenge` would do with the labels as they are."""

    trained: int
    held: int
    seconds: float
    """For training and testing on this computer."""


class Training:
    """Runs are numbered from 1. A run changes nothing else in the project until it is adopted."""

    def __init__(self, store: Store, embedder: Embedder) -> None:
        self._store, self._embedder = store, embedder
        self._runs = Runs(store)
        self._recognised: tuple[object, Ints] = None, np.empty(0, np.int64)

    def fine_tune(self, progress: OnProgress | None = None, **options: Any) -> Run:
        """Train the encoder on the project's labels. The options are those of `create`."""
        return self.train("fine-tune", progress, **options)

    def meta_train(
        self, method: str | None = None, progress: OnProgress | None = None, **options: Any
    ) -> Run:
        """Meta-train `method` for the project's encoder or, without one, the encoder itself."""
        if method is None:
            return self.train("meta-train encoder", progress, **options)
        return self.train("meta-train method", progress, method=method.lower(), **options)

    def train(
        self,
        goal: Goal,
        progress: OnProgress | None = None,
        folder: PathLike | None = None,
        new_conv4: bool = False,
        **options: Any,
    ) -> Run:
        """`create` and `resume`. A stopped run with the same options and labels goes on instead."""
        progress = progress or ignore_progress
        self.draft(goal, new_conv4, **options)  # A wrong option is named ahead of long work.
        if folder is None and self._encoder and not new_conv4:
            # Embedding the examples finds their near-duplicates and their scale of brightness.
            scans.follow(self._store, progress)
            unlabelled = np.flatnonzero(~self._store.catalog.labelled)
            self._embedder.embed(progress, leave=unlabelled.tolist())
        run, labels, held = self._planned(goal, folder, new_conv4, options)
        for old in reversed(self.runs()):
            is_alike = (old.recipe, old.folder, old.challenges) == (run.recipe, run.folder, None)
            if is_alike and not old.outcome and np.array_equal(self._runs.labels(old), labels):
                return self.resume(old.number, progress)
        return self.resume(self._runs.add(run, labels, held).number, progress)

    def create(
        self, goal: Goal, folder: PathLike | None = None, new_conv4: bool = False, **options: Any
    ) -> Run:
        """A run on the labels as they are now, or on a folder of class folders. `resume` starts it.

        With `new_conv4` it starts from an untrained Conv-4, not from the project's encoder. The
        options are `method`, `steps`, `blocks`, `ways`, `shots`, `flips` and `seed`.
        """
        return self._runs.add(*self._planned(goal, folder, new_conv4, options))

    def can_challenge(self) -> bool:
        """A quick look at whether fine-tuning is possible, and not tried yet on such labels."""
        try:
            labels = self._labels(recipe := self.draft("fine-tune"))
            recipe.check(Counter(labels[:, 1].tolist()).values())
        except InputError:
            return False
        tried = [len(self._runs.labels(r)) for r in self.runs() if r.recipe.goal == "fine-tune"]
        least = max(_GROWTH_FOR_ANOTHER_TRY * max(tried, default=0), ONE_IN * _FEWEST_HELD_OUT)
        return self._method == "auto" and len(labels) >= least

    def offer(self, progress: OnProgress | None = None) -> Offer | None:
        """None unless `can_challenge`, and enough labels can be held out for a fair test."""
        if not self.can_challenge():
            return None
        recipe = self.draft("fine-tune")
        split = self._split(self._labels(recipe))
        if (held := len(split.held)) < _FEWEST_HELD_OUT:
            return None
        from fewshot_studio.training.pace import seconds_to_tune

        trained, plan = len(split.trained), TuningPlan(str(recipe.encoder), steps=recipe.length)
        unlabelled = min(int(self._store.catalog.remaining.sum()), trial.MOST_UNLABELLED)
        tested = held + min(trained, trial.MOST_EXAMPLES) + unlabelled
        seconds = seconds_to_tune(plan, trained, held, tested, progress or ignore_progress)
        return Offer(trained, held, seconds)

    def challenge(self, **options: Any) -> Run:
        """A fine-tuning run that is adopted when it ends, if it beats the encoder in use.

        `resume` starts it. The options are those of `create`.
        """
        flips: Flips = "none" if conv4.claims(self.draft("fine-tune").encoder or "") else "mirror"
        options.setdefault("flips", flips)
        run = self.create("fine-tune", **options)
        return self._runs.update(run.number, challenges=self._encoder)

    def draft(self, goal: Goal, new_conv4: bool = False, **options: Any) -> Recipe:
        """The recipe that `create` would follow, ready to `check`. Nothing is stored."""
        return self._located(self._recipe(goal, new_conv4, options)[0])

    def class_sizes(self, recipe: Recipe) -> dict[str, int]:
        """For each class, how many of its labels a run with this `draft` could train on."""
        sizes = Counter(self._labels(recipe)[:, 1].tolist())
        return {self._class_name(class_id): size for class_id, size in sizes.items()}

    def resume(self, number: int, progress: OnProgress | None = None) -> Run:
        """Train until the run is finished, from its last checkpoint if it has one."""
        from fewshot_studio.exchange import examples_in
        from fewshot_studio.training.runner import train

        run, progress = self._runs.get(number), progress or ignore_progress
        if run.outcome:
            return run
        recipe, workplace = self._located(run.recipe), self._runs.workplace(run)
        skipped: dict[Path, str] = {}
        if run.folder is None:
            scans.follow(self._store, progress)  # Files may have been renamed or replaced.
            data = self._labelled(run, recipe)
        else:
            files = examples_in(Path(run.folder), split="train")
            data = material.from_files(files, recipe, progress, skipped.__setitem__)
        held = self._runs.held(run)
        recorder = Recorder(self._runs, run, progress)
        try:
            sources = set(self._store.files.sources(held))
            outcome = train(recipe, data, workplace, recorder, skipped.__setitem__, sources)
        finally:
            recorder.save()
        in_use, scores = self._encoder, None
        if len(held):
            labels, learnt = self._runs.labels(run)[:, 0], self.learnt()
            scores = trial.compare(
                self._store, self._embedder, labels, held, learnt, str(workplace), progress
            )
        if run.folder is None:
            names = [self._class_name(int(class_id)) for class_id in outcome.too_small]
            is_rough = recipe.goal == "fine-tune" and not len(held)
            outcome = replace(outcome, too_small=names, is_rough=is_rough)
        [weights] = workplace.glob("*.safetensors")
        # A run has an outcome only once it is tested, so one that is stopped before can resume.
        with self._store.database.write():
            has_won = False
            if scores and in_use == self._encoder:
                before, after, images = scores
                outcome = replace(outcome, before=before, after=after, images=images)
                has_won = after > before
            self._runs.update(number, weights=weights, outcome=outcome, skipped=len(skipped))
            if has_won and run.challenges == in_use:
                self.adopt(number)
        shutil.rmtree(workplace, ignore_errors=True)
        return self._runs.get(number)

    def runs(self) -> list[Run]:
        return self._runs.all()

    def curve(self, number: int) -> Curve:
        return self._runs.curve(number)

    def adopt(self, number: int) -> None:
        """Use what a finished run trained. After a new encoder, call `project.embed`.

        A run that trained a method makes it the project's method. Otherwise the method stays,
        unless it has no weights for the new encoder; then it becomes `auto`.
        """
        with self._store.database.write():
            run, method = self._runs.get(number), self._method
            self._runs.weights(run)
            if self.is_adopted(run):
                return
            self._runs.update(number, replaced_encoder=self._encoder, replaced_method=method)
            if not run.makes_encoder:
                rivals = self._adopted_for(run.recipe.method, run.encoder)
                self._set_adopted({number}, without={rival.number for rival in rivals})
            is_method = run.recipe.goal == "meta-train method"
            self._use(run.encoder, run.recipe.method if is_method else method)

    def go_back(self, number: int) -> None:
        """Undo `adopt`. The run stays, and so do the embeddings of both encoders."""
        with self._store.database.write():
            if not self.is_adopted(run := self._runs.get(number)):
                raise InputError(f"Training run {number} is not in use.")
            self._set_adopted(set(), without={number})
            self._runs.update(number, replaced_encoder=None)
            self._use(run.replaced_encoder or run.origin, run.replaced_method)

    def is_adopted(self, run: Run) -> bool:
        if run.encoder != self._encoder:
            return False
        return run.makes_encoder or (
            run.recipe.method == self._method and run.number in self._adopted()
        )

    def check_unused(self, run: Run) -> None:
        """Raise now what `delete` would raise."""
        if self.is_adopted(run):
            raise InputError(f"Training run {run.number} is in use. Go back first.")
        for other in self.runs() if run.makes_encoder else ():
            if other.origin == run.encoder:
                raise InputError(f"Training run {other.number} builds on run {run.number}.")

    def delete(self, number: int) -> None:
        with self._store.database.write():
            self.check_unused(run := self._runs.get(number))
            for other in self.runs() if run.makes_encoder else ():
                if other.replaced_encoder == run.encoder:
                    self._runs.update(other.number, replaced_encoder=None)
            self._set_adopted(set(), without={number})
            self._runs.remove(run)

    def learnt(self) -> Ints:
        """The ids of the images whose labels went into the encoder in use. It flatters them."""
        ids, encoder = [np.empty(0, np.int64)], self._encoder
        for part in parts_of(encoder) if encoder else ():
            maker = self._runs.maker_of(part)
            while maker:
                ids.append(np.setdiff1d(self._runs.labels(maker)[:, 0], self._runs.held(maker)))
                maker = self._runs.maker_of(maker.recipe.encoder)
        return np.unique(np.concatenate([*ids, self._learnt_files()]))

    def locate(self, encoder: str) -> str:
        """The name that loads an encoder: for one trained in this project, its folder."""
        run = self._runs.maker_of(encoder)
        return encoder if run is None else str(self._runs.weights(run))

    def weights_for(self, method: str, encoder: str | None) -> Path | None:
        """Weights that were meta-trained in this project and adopted for the method."""
        return next(map(self._runs.weights, self._adopted_for(method, encoder)), None)

    @property
    def _encoder(self) -> str | None:
        return self._store.settings.get("encoder")

    @property
    def _method(self) -> str:
        return self._store.settings.get("method")

    def _learnt_files(self) -> Ints:
        """The images whose very files the encoder in use was trained on, in any folder."""
        catalog, encoder = self._store.catalog, self._encoder
        if encoder and self._recognised[0] != (now := (encoder, catalog.file_changes)):
            folders = map(self.locate, parts_of(encoder))
            hashes = tuned.learnt_by(each for part in folders for each in parts_for("auto", part))
            ids = [each.id for each in self._store.files.with_content([*hashes])]
            self._recognised = now, np.array(ids, np.int64)
        return self._recognised[1]

    def _recipe(
        self, goal: Goal, new_conv4: bool, options: dict[str, Any]
    ) -> tuple[Recipe, str | None]:
        origin = self._encoder
        if origin is None and new_conv4:
            raise InputError("This project holds your own vectors, so it has no encoder to train.")
        recipe = Recipe(goal, NEW_CONV4 if new_conv4 else origin, **options)
        if not self._located(recipe).reads_vectors:
            # An encoder that has learnt the labels would flatter the next run's held-out ones.
            while (maker := self._runs.maker_of(origin)) and maker.folder is None:
                origin = maker.origin
        return (recipe if new_conv4 else replace(recipe, encoder=origin)), origin

    def _planned(
        self, goal: Goal, folder: PathLike | None, new_conv4: bool, options: dict[str, Any]
    ) -> tuple[Run, Ints, Ints]:
        """A run that has no number yet, its labels, and the ids of those to hold out."""
        recipe, origin = self._recipe(goal, new_conv4, options)
        located = self._located(recipe)
        labels, held = np.empty((0, 2), np.int64), np.empty(0, np.int64)
        if folder is None:
            labels = self._labels(located)
            located.check(Counter(labels[:, 1].tolist()).values())
            if goal == "fine-tune":
                split = self._split(labels, recipe.seed)
                held = split.held
                labels = labels[np.isin(labels[:, 0], [*split.trained, *held])]
        elif not absolute(folder).is_dir():
            raise InputError(f"{folder} is not a folder.")
        place = None if folder is None else os.fspath(absolute(folder))
        run = Run(0, recipe, origin, place, not located.reads_vectors, located.length)
        return run, labels, held

    def _located(self, recipe: Recipe) -> Recipe:
        return replace(recipe, encoder=recipe.encoder and start_of(self.locate(recipe.encoder)))

    def _labels(self, recipe: Recipe) -> Ints:
        """(n, 2): image ids and class ids. Identical files count once."""
        catalog = self._store.catalog
        usable = self._embedder.embedded() if recipe.reads_vectors else ~catalog.missing
        ids = catalog.one_of_each(np.flatnonzero(catalog.labelled & usable[: catalog.size]))
        return np.column_stack([ids, catalog.class_id[ids]])

    def _labelled(self, run: Run, recipe: Recipe) -> Labelled:
        ids, classes = self._runs.labels(run).T
        if recipe.reads_vectors:
            if self._encoder != run.encoder:
                raise InputError(f"Choose the encoder {run.encoder} again to resume this run.")
            kept = self._embedder.embedded()[ids]
            bursts = scenes_of(self._store)[ids[kept]]
            return Labelled(self._embedder.load(ids[kept]), classes[kept], bursts=bursts)
        return Labelled(np.fromiter(self._store.files.sources(ids), object), classes)

    def _split(self, labels: Ints, seed: int = 0) -> trial.Split:
        return trial.split(self._store, self._embedder, labels[:, 0], self.learnt(), seed)

    def _class_name(self, class_id: int) -> str:
        found = self._store.catalog.classes.get(class_id)
        return found.name if found else "a removed class"

    def _adopted(self) -> set[int]:
        return set(self._store.settings.get(_ADOPTED, []))

    def _set_adopted(self, numbers: set[int], without: set[int]) -> None:
        self._store.settings.update({_ADOPTED: sorted(self._adopted() - without | numbers)})

    def _adopted_for(self, method: str, encoder: str | None) -> list[Run]:
        runs = map(self._runs.get, self._adopted())
        return [run for run in runs if (run.recipe.method, run.encoder) == (method, encoder)]

    def _use(self, encoder: str | None, method: str) -> None:
        can_run = has_weights(method, encoder and self.locate(encoder))
        if not can_run and not self._adopted_for(method, encoder):
            method = "auto"
        self._store.settings.update({"encoder": encoder, "method": method})
