"""A project's images as records for the writers."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
from sqlalchemy import select

from fewshot_studio import exchange
from fewshot_studio.errors import InputError
from fewshot_studio.exchange import Record
from fewshot_studio.exchange.duplicates import near_duplicates
from fewshot_studio.progress import OnProgress, Progress
from fewshot_studio.project.insight.suggestions import Outlook
from fewshot_studio.store import Catalog, Standing, Store
from fewshot_studio.store.database import Ids, Ints, chunks
from fewshot_studio.store.files import ImageFile
from fewshot_studio.store.schema import audits
from fewshot_studio.wording import counted

if TYPE_CHECKING:
    from fewshot_studio.project import Project

Include = Literal["labels", "accepted", "suggestions"]
"""Each takes in those before it."""

_CHUNK = 900
_STATUSES: dict[int, exchange.Status] = {
    Standing.LABEL: "label",
    Standing.CONFIRMED: "label",
    Standing.UNVERIFIED: "unverified",
    Standing.ACCEPTED: "accepted",
}


def chosen_images(catalog: Catalog, include: Include) -> Ints:
    if include not in get_args(Include):
        raise InputError(f"Include one of {', '.join(get_args(Include))}, not “{include}”.")
    masks = {"labels": catalog.labelled, "accepted": catalog.class_id >= 0}
    return np.flatnonzero(masks.get(include, catalog.present))


class Records:
    """The images as they are now. Each is read when it is asked for."""

    def __init__(
        self,
        project: "Project",
        include: Include,
        ids: Ids | None,
        split: bool,
        progress: OnProgress,
    ) -> None:
        self._store, self._progress = project.store, progress
        self._catalog = catalog = project.store.catalog
        chosen = chosen_images(catalog, include)
        self._ids = chosen if ids is None else np.intersect1d(chosen, np.asarray(ids, np.int64))
        outlook = Outlook.blank(0)
        unlabelled = self._ids[~catalog.labelled[self._ids]]
        if len(unlabelled) and project.embedder.embedded()[unlabelled].any():
            project.assist.prepare(progress)
            outlook = project.assist.outlook()
        self._outlook = outlook.sized(catalog.size)
        suggested = self._outlook.best[: catalog.size]
        self._classes = np.where(catalog.remaining, suggested, catalog.class_id)
        # The method's figures are for its best class, which an accepted one may no longer be.
        self._is_judged = (self._classes == suggested) & (suggested >= 0) & ~catalog.labelled
        self._duplicates = _duplicates(project, self._ids, self._classes, progress) if split else {}
        self._groups = project.store.fields.column("group")
        self._bounds = _audit_bounds(project.store)

    def __len__(self) -> int:
        return len(self._ids)

    def __iter__(self) -> Iterator[Record]:
        for number, ids in enumerate(chunks(self._ids, _CHUNK)):
            self._progress(Progress("Exporting", number * _CHUNK, len(self)))
            columns = (
                self._classes, self._catalog.standing, self._is_judged,
                self._outlook.confidence, self._outlook.novelty,
            )  # fmt: skip
            yield from map(
                self._record, self._store.files.get(ids), *(c[ids].tolist() for c in columns)
            )

    def _record(
        self,
        image: ImageFile,
        class_id: int,
        said: int,
        judged: bool,
        confidence: float,
        novelty: float,
    ) -> Record:
        catalog = self._catalog
        named = catalog.classes.get(class_id)
        status = _STATUSES.get(said, "suggestion") if named else "none"
        audit = (
            catalog.history["audit"][catalog.current_row[image.id]] if status == "accepted" else 0
        )
        error_bound, audit_confidence = self._bounds.get(audit, (None, None))
        return Record(
            image.source,
            named.name if named else None,
            status,
            confidence=1.0 if status == "label" else confidence if judged else None,
            novelty=novelty if judged else None,
            sha256=image.fingerprint.sha256 if image.fingerprint else None,
            group=self._groups.of([image.id])[0],
            duplicates=self._duplicates.get(image.id),
            error_bound=error_bound,
            audit_confidence=audit_confidence,
        )


def unembedded_note(project: "Project", ids: Ids | None) -> list[str]:
    waiting = project.store.catalog.remaining
    waiting &= ~project.embedder.embedded()[: len(waiting)]
    count = int((waiting if ids is None else waiting[np.asarray(ids, np.int64)]).sum())
    text = f"Not embedded, and so without a suggestion: {counted(count, 'image')}."
    return [text] if count else []


def _audit_bounds(store: Store) -> dict[int, tuple[float, float]]:
    with store.database.read() as connection:
        rows = connection.execute(select(audits.c.id, audits.c.max_error, audits.c.confidence))
        return {audit: (max_error, confidence) for audit, max_error, confidence in rows}


def _duplicates(
    project: "Project", chosen: Ints, classes: Ints, progress: OnProgress
) -> dict[int, int]:
    ids = chosen[project.embedder.embedded()[chosen] & (classes[chosen] >= 0)]
    if not len(ids):
        return {}
    chains = near_duplicates(project.embedder.load(ids), classes[ids], progress)
    return dict(zip(ids.tolist(), chains.tolist(), strict=True))
