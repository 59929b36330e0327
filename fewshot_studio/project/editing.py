"""Edits to labels by image id, for the window. Each is one undo step, on disk when it returns."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.errors import InputError
from fewshot_studio.project.library.ingest import Intake, PathLike, source_of
from fewshot_studio.store import Status, Store
from fewshot_studio.store.database import Ids
from fewshot_studio.wording import counted


class Editor:
    """`project.editor`."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def label(self, ids: Ids, name: str) -> None:
        """Makes the class if it is new."""
        if len(ids):
            with self._store.history.edit(f"Label {counted(len(ids), 'image')}") as edit:
                edit.set(ids, Status.PERSON, edit.class_named(name))

    def confirm(self, ids: Ids, class_ids: Ids, seen: NDArray[np.bool_] | bool = True) -> None:
        """Label each image with its own class. Those that the user has not `seen` are accepted."""
        self._assign("Confirm", ids, class_ids, seen)

    def accept(self, ids: Ids, class_ids: Ids) -> None:
        """Take suggestions without a look. They are exported as such, and never learnt from."""
        self._assign("Accept", ids, class_ids, seen=False)

    def clear(self, ids: Ids) -> None:
        self._mark("Clear", ids, Status.UNLABELLED)

    def skip(self, ids: Ids) -> None:
        """Keep images out of the queue. Those with a class are left alone."""
        self._mark("Skip", np.asarray(ids)[self._store.catalog.remaining[ids]], Status.SKIPPED)

    def mark_no_class(self, ids: Ids) -> None:
        self._mark("Set aside", ids, Status.NO_CLASS)

    def remove(self, ids: Ids) -> None:
        """Take images out of the project. Their files stay."""
        self._mark("Remove", ids, Status.REMOVED)

    def label_paths(self, names: Mapping[PathLike, str | None]) -> None:
        """A file that is not yet in the project is added."""
        if not names:
            return
        store, sources = self._store, [source_of(path) for path in names]
        ids = store.files.find(sources)
        absent = np.flatnonzero(~store.catalog.present[ids])
        intake = Intake(store)
        examined = intake.examine([sources[place] for place in absent])
        for each in examined:
            if isinstance(each.found, str) and not each.known:
                raise InputError(f"{each.source.address} is not in the project. {each.found}")
        with store.history.edit(f"Label {counted(len(ids), 'image')}") as edit:
            if examined:
                ids[absent] = intake.write(examined, edit=edit)
            classes = np.array([-1 if n is None else edit.class_named(n) for n in names.values()])
            edit.set(ids[classes < 0], Status.UNLABELLED)
            edit.set(ids[classes >= 0], Status.PERSON, classes[classes >= 0])

    def _assign(self, verb: str, ids: Ids, class_ids: Ids, seen: NDArray[np.bool_] | bool) -> None:
        catalog, ids = self._store.catalog, np.asarray(ids, np.int64)
        # Suggestions lag a little behind edits, and may name a class that has just gone.
        classes = catalog.follow(np.asarray(class_ids, np.int64))
        labelled = (classes >= 0) & seen
        accepted = (classes >= 0) & ~labelled & catalog.awaits_class(ids)
        if count := int(labelled.sum() + accepted.sum()):
            with self._store.history.edit(f"{verb} {counted(count, 'image')}") as edit:
                edit.set(ids[labelled], Status.PERSON, classes[labelled])
                edit.set(ids[accepted], Status.ACCEPTED, classes[accepted])

    def _mark(self, verb: str, ids: Ids, status: Status) -> None:
        if len(ids):
            with self._store.history.edit(f"{verb} {counted(len(ids), 'image')}") as edit:
                edit.set(ids, status)
