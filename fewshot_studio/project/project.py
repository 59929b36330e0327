"""`Project`: each method checks its arguments and hands over to the part that does the work."""

import logging
import os
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fewshot_studio import encoders
from fewshot_studio.encoders.cluster import Cluster
from fewshot_studio.errors import InputError, StudioError
from fewshot_studio.images import absolute
from fewshot_studio.labelling.decisions import Decision, Verb, decide
from fewshot_studio.methods import checked_method, create_method, has_weights
from fewshot_studio.progress import OnProgress, ignore_progress
from fewshot_studio.project.by_path import class_names, name_paths
from fewshot_studio.project.insight.suggestions import Suggestion
from fewshot_studio.project.library import ingest, scans, signing
from fewshot_studio.project.library.embedding import EmbedReport
from fewshot_studio.project.library.ingest import PathLike, Paths, listed
from fewshot_studio.project.library.reconciling import AddReport
from fewshot_studio.project.parts import Parts
from fewshot_studio.project.training.runs import TRAINED
from fewshot_studio.store import Class, Origin, Store, backups, project_file
from fewshot_studio.store.database import Ints

if TYPE_CHECKING:
    from fewshot_studio.exchange import ExportReport
    from fewshot_studio.project.audit import Audit
    from fewshot_studio.project.collection import Collection, UnitsReport
    from fewshot_studio.project.exchange import Exchange, ImportReport
    from fewshot_studio.project.exchange.classifier_file import ClassifierReport

log = logging.getLogger(__name__)


class Project(Parts):
    """Images, classes, labels and embeddings in one file.

    Every change is on disk when its call returns. Paths come back absolute. Calls that can take
    long accept `progress`, which is called with a `Progress` and may raise `Cancelled`.
    """

    def __init__(self, store: Store, *, keep_backups: bool = True) -> None:
        super().__init__(store)
        self._keep_backups = keep_backups

    @classmethod
    def create(
        cls,
        path: PathLike,
        encoder: PathLike | None = encoders.DEFAULT_ENCODER,
        method: str = "auto",
        *,
        keep_backups: bool = True,
    ) -> Self:
        """A new project. Never overwrites. With `encoder=None`, it takes the user's own vectors."""
        name = None if encoder is None else encoders.checked_name(os.fspath(encoder))
        if not has_weights(method := checked_method(method), name):
            create_method(method, name)  # Raises, saying how to get weights.
        file = absolute(path)
        project_file.create(file, {"encoder": name, "method": method})
        return cls.open(file, keep_backups=keep_backups)

    @classmethod
    def open(cls, path: PathLike, *, keep_backups: bool = True) -> Self:
        store = Store(absolute(path))
        if store.was_upgraded:
            signing.sign_labelled(store)
        return cls(store, keep_backups=keep_backups)

    def close(self) -> None:
        """Backs the project up first, if it was changed."""
        try:
            if self._keep_backups and not self.store.database.closed:
                self.store.back_up()
        except (StudioError, OSError) as error:
            log.warning("No backup was made: %s", error)
        finally:
            self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Project {str(self.path)!r}>"

    @property
    def backup_folder(self) -> Path:
        return backups.folder_of(self.store.database)

    def save_copy(self, path: PathLike) -> None:
        """A whole copy, safe to make while the project is in use. Never overwrites."""
        project_file.copy(self.store.database, absolute(path))

    # Encoder and method

    def set_encoder(self, encoder: PathLike) -> None:
        """Labels and earlier embeddings are kept. Call `embed` afterwards."""
        self.set_model(encoder, None)

    def set_method(self, method: str) -> None:
        """Refuses a meta-trained method that has no weights for the encoder."""
        self.set_model(None, method)

    def set_model(self, encoder: PathLike | None, method: str | None) -> None:
        """Change both together, or neither. None keeps what is in use."""
        name = self.encoder
        if encoder is not None:
            if name is None:
                raise InputError("This project holds your own vectors, so it has no encoder.")
            name = os.fspath(encoder)
            name = name if name.startswith(TRAINED) else encoders.checked_name(name)
        located = name and self.training.locate(name)
        chosen = self.method if method is None else checked_method(method)
        if not has_weights(chosen, located) and not self.training.weights_for(chosen, name):
            create_method(chosen, located)  # Raises, saying how to get weights.
        self.store.settings.update({"encoder": name, "method": chosen})

    # Images

    def add_images(
        self, paths: Paths, progress: OnProgress | None = None, *, label: str | None = None
    ) -> AddReport:
        """Add files, and folders at any depth. With `label`, they are that class's examples."""
        wanted = [(absolute(path), label) for path in listed(paths)]
        scan = scans.begin(self.store, wanted, Origin.PERSON, undoable=False)
        return scans.run(self.store, scan, progress or ignore_progress)

    def add_examples(
        self,
        folder: PathLike,
        progress: OnProgress | None = None,
        *,
        label_column: str | None = None,
    ) -> AddReport:
        """Add class folders or a labelled data set. `label_column` settles an unclear one."""
        return self.exchange.add_examples(folder, progress, label_column)

    def add_embeddings(self, paths: Iterable[PathLike], array: ArrayLike) -> None:
        """One row for each path, whose file need not exist. A known path gets the new vector."""
        self.embedder.add(listed(paths), array)

    def rescan(self, progress: OnProgress | None = None) -> AddReport:
        """Pick up new, moved, changed and missing files in the folders that were added."""
        return scans.rescan(self.store, progress or ignore_progress)

    def remove_images(self, paths: Paths) -> None:
        """Take images out of the project, as one undo step. Their files stay."""
        self._decide(Verb.REMOVE, paths)

    def images(self) -> list[Path]:
        return self.store.files.paths(np.flatnonzero(self.store.catalog.present))

    def skipped(self) -> list[tuple[Path, str]]:
        """Files that are unreadable or missing, each with the reason."""
        return self.store.files.skipped()

    def embed(
        self, progress: OnProgress | None = None, *, scheduler: str | None = None
    ) -> EmbedReport:
        """Embed the images that are new or have changed, examples first.

        With a Dask `scheduler`'s address, its workers read and encode the images.
        """
        with Cluster(scheduler) if scheduler else nullcontext() as cluster:
            scans.follow(self.store, progress or ignore_progress)
            # A model folder may have been trained again.
            may_differ = any(
                p.is_absolute() and p.is_dir() for p in map(Path, self.embedder.parts())
            )
            return self.embedder.embed(progress or ignore_progress, cluster, may_differ)

    def embeddings(self) -> tuple[list[Path], NDArray[np.float32]]:
        """The embedded images and their vectors, a row each."""
        ids = np.flatnonzero(self.embedder.embedded())
        return self.store.files.paths(ids), self.embedder.load(ids)

    # Classes and labels. Each change is one undo step.

    def classes(self) -> list[Class]:
        return list(self.store.catalog.classes.values())

    def classes_without_examples(self) -> list[str]:
        catalog = self.store.catalog
        taught = set(np.unique(catalog.class_id[catalog.labelled]).tolist())
        return [each.name for each in catalog.classes.values() if each.id not in taught]

    def add_class(self, name: str) -> Class:
        with self.store.history.edit("Add class") as edit:
            return edit.add_class(name)

    def add_classes(self, names: Iterable[str]) -> None:
        """Those that are new, as one undo step."""
        with self.store.history.edit("Add classes") as edit:
            for name in [names] if isinstance(names, str) else names:
                edit.class_named(name)

    def rename_class(self, name: str, new_name: str) -> None:
        with self.store.history.edit("Rename class") as edit:
            edit.change_class(edit.catalog.existing_class(name), name=new_name)

    def recolour_class(self, name: str, colour: str) -> None:
        with self.store.history.edit("Recolour class") as edit:
            edit.change_class(edit.catalog.existing_class(name), colour=colour)

    def set_class_key(self, name: str, key: str) -> None:
        """If another class has the key, the two swap."""
        with self.store.history.edit("Change class key") as edit:
            edit.change_class(edit.catalog.existing_class(name), key=key)

    def merge_class(self, name: str, into: str) -> None:
        with self.store.history.edit("Merge classes") as edit:
            edit.delete_class(edit.catalog.existing_class(name), edit.catalog.existing_class(into))

    def delete_class(self, name: str) -> None:
        """Its images stay, unlabelled."""
        with self.store.history.edit("Delete class") as edit:
            edit.delete_class(edit.catalog.existing_class(name))

    def label(self, labels: Mapping[Any, str | None]) -> None:
        """{path: class name}. Makes new classes and adds new files; None clears a label."""
        name_paths(self.store, labels, at_once=False)

    def confirm(self, labels: Mapping[Any, str]) -> None:
        """Like `label`, for classes taken in bulk. They are examples, which an audit can check."""
        name_paths(self.store, labels, at_once=True)

    def decide(self, decision: Decision) -> Ints:
        """Commit an answer that names images by id, and give the ids that it changed."""
        return decide(self.store, decision)

    def labels(self) -> dict[Path, str]:
        """The examples: labels, confirmed classes and imports, but no accepted suggestions."""
        return class_names(self.store, catalog := self.store.catalog, catalog.labelled)

    def accepted(self) -> dict[Path, str]:
        return class_names(self.store, catalog := self.store.catalog, catalog.accepted)

    def skip(self, paths: Paths) -> None:
        """Keep unlabelled images out of `next_to_label`."""
        self._decide(Verb.SKIP, paths)

    def mark_no_class(self, paths: Paths) -> None:
        """Say that images belong to none of the classes."""
        self._decide(Verb.NO_CLASS, paths)

    def undo(self) -> str | None:
        """What was undone, or None if there was nothing to undo."""
        return self.store.history.undo()

    def redo(self) -> str | None:
        return self.store.history.redo()

    # Fields, units, tags and notes. `collection` has more.

    @cached_property
    def collection(self) -> "Collection":
        from fewshot_studio.project.collection import Collection

        return Collection(self)

    def fields(self, path: PathLike) -> dict[str, Any]:
        """`taken` (a datetime), `camera`, the folders and the user's columns, where it has them."""
        return self.collection.fields(path)

    def set_units(self, gap: float | None = None, by: str | None = None) -> "UnitsReport":
        """Decide images together: bursts with at most `gap` seconds between frames, or the images
        that share the field `by`. With neither, there are no units.
        """
        return self.collection.set_units(gap, by)

    def units(self) -> list[list[Path]]:
        """Each unit's frames in time order, lone images included. Empty if no units are set."""
        return self.collection.units()

    def tag(self, name: str, said: Mapping[Any, bool | None]) -> None:
        """{path: True or False}. Makes the tag if it is new; None clears."""
        self.collection.tag(name, said)

    def tags(self) -> dict[Path, set[str]]:
        """The tags that are True, for each image that has any."""
        return self.collection.tags()

    def tag_suggestions(self, name: str, progress: OnProgress | None = None) -> dict[Path, float]:
        """The probability of a yes, for each undecided image. Empty until the tag has a yes."""
        return self.collection.tag_suggestions(name, progress)

    def note(self, path: PathLike, text: str | None, *, unit: bool = False) -> None:
        """None clears. With `unit`, it goes to every frame of the image's unit."""
        self.collection.note(path, text, unit=unit)

    # Suggestions

    def suggestions(self, progress: OnProgress | None = None) -> Mapping[Path, Suggestion]:
        """For each embedded image that awaits a class. Empty until there is an example."""
        return self.assist.suggestions(progress or ignore_progress)

    def next_to_label(self, count: int = 10, progress: OnProgress | None = None) -> list[Path]:
        """The images whose labels would teach the most. Works with no labels and no classes."""
        if count < 0:
            raise InputError(f"The count cannot be negative, but is {count}.")
        self.assist.sync(progress or ignore_progress)
        return self.store.files.paths(self.assist.queue(count))

    def start_audit(
        self,
        max_error: float = 0.05,
        confidence: float = 0.95,
        *,
        of: str = "accepted",
        unverified: bool = False,
        max_missed: Mapping[str, int] | None = None,
    ) -> "Audit":
        """Begin the questions that bound the error of the "table", or of the "accepted" images.

        An audit of the table works from no labels, and `max_missed` limits the images of a class
        that it leaves under other names. With `unverified`, an audit of the accepted images
        covers the imported labels that await review too.
        """
        from fewshot_studio.project import audit

        return audit.start_audit(self, max_error, confidence, of, unverified, max_missed or {})

    def current_audit(self) -> "Audit | None":
        """The audit that was started and not finished, perhaps before a restart."""
        from fewshot_studio.project import audit

        return audit.current_audit(self)

    def audit_report(self, target: PathLike, progress: OnProgress | None = None) -> None:
        """One HTML file on the latest finished audit, as it holds now. Never overwrites."""
        from fewshot_studio.labelling.audit.report import write_report

        write_report(self.store, absolute(target), progress or ignore_progress)

    # Other tools' formats

    @cached_property
    def exchange(self) -> "Exchange":
        from fewshot_studio.project.exchange import Exchange

        return Exchange(self)

    def export(self, target: PathLike, format: str = "csv", **options: Any) -> "ExportReport":
        """Never overwrites. The options are those of `exchange.export`."""
        return self.exchange.export(target, format, **options)

    def export_classifier(
        self, target: PathLike, progress: OnProgress | None = None
    ) -> "ClassifierReport":
        """One ONNX file, from an image to each class's probability. Never overwrites."""
        from fewshot_studio.project.exchange.classifier_file import export_classifier

        return export_classifier(self, absolute(target), progress or ignore_progress)

    def import_labels(self, path: PathLike, **options: Any) -> "ImportReport":
        """One undo step. The options are those of `exchange.import_labels`."""
        return self.exchange.import_labels(path, **options)

    def import_fields(self, path: PathLike, **options: Any) -> "ImportReport":
        """Take each column of a table as a field of the images that it names. One undo step."""
        return self.exchange.import_labels(path, label_column="none", **options)

    def _decide(self, verb: Verb, paths: Paths) -> None:
        self.decide(Decision(verb, ingest.ids_for(self.store, listed(paths))))
