"""A project's images as records for the writers."""

from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
from sqlalchemy import select

from fewshot_studio import exchange
from fewshot_studio.errors import InputError
from fewshot_studio.exchange import Record
from fewshot_studio.exchange.duplicates import near_duplicates
from fewshot_studio.progress import OnProgress, Progress
from fewshot_studio.project.suggestions import Outlook
from fewshot_studio.store import Catalog, Status, Store
from fewshot_studio.store.database import Ids, Ints
from fewshot_studio.store.schema import audits
from fewshot_studio.wording import counted

if TYPE_CHECKING:
    from fewshot_studio.project import Project

Include = Literal["labels", "accepted", "suggestions"]
"""Each takes in those before it."""

_STATUSES: dict[int, exchange.Status] = {
    Status.PERSON: "label",
    Status.IMPORT: "label",
    Status.UNVERIFIED: "unverified",
    Status.ACCEPTED: "accepted",
}


def chosen_images(catalog: Catalog, include: Include) -> Ints:
    if include not in get_args(Include):
        raise InputError(f"Include one of {', '.join(get_args(Include))}, not “{include}”.")
    masks = {"labels": catalog.labelled, "accepted": catalog.class_id >= 0}
    return np.flatnonzero(masks.get(include, catalog.present))


def records(
    project: "Project", include: Include, ids: Ids | None, for_split: bool, progress: OnProgress
) -> list[Record]:
    store, catalog = project.store, project.store.catalog
    chosen = chosen_images(catalog, include)
    if ids is not None:
        chosen = np.intersect1d(chosen, np.asarray(ids, np.int64))
    outlook = Outlook.blank(0)
    if not catalog.labelled[chosen].all() and project.embedder.embedded()[chosen].any():
        project.assist.prepare(progress)
        outlook = project.assist.outlook()
    outlook = outlook.sized(len(catalog.status))
    suggested = outlook.best[: len(catalog.status)]
    classes = np.where(catalog.remaining, suggested, catalog.class_id)
    duplicates = _duplicates(project, chosen, classes, progress) if for_split else {}
    bounds, examples = _audit_bounds(store), catalog.labelled
    made = []
    for done, image in enumerate(store.files.get(chosen)):
        if done % 5000 == 0:
            progress(Progress("Listing images", done, len(chosen)))
        named = catalog.classes.get(classes[image.id])
        status = _STATUSES.get(int(catalog.status[image.id]), "suggestion") if named else "none"
        # The method's figures are for its best class, which an accepted one may no longer be.
        judged = named and not examples[image.id] and suggested[image.id] == named.id
        audit = (
            catalog.history[catalog.current_row[image.id]]["audit"] if status == "accepted" else 0
        )
        error_bound, audit_confidence = bounds.get(audit, (None, None))
        confidence = float(outlook.confidence[image.id]) if judged else None
        made.append(
            Record(
                image.source,
                named.name if named else None,
                status,
                confidence=1.0 if status == "label" else confidence,
                novelty=float(outlook.novelty[image.id]) if judged else None,
                sha256=image.fingerprint.sha256 if image.fingerprint else None,
                group=image.group,
                duplicates=duplicates.get(image.id),
                error_bound=error_bound,
                audit_confidence=audit_confidence,
            )
        )
    return made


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
