"""Notices an export of guesses that comes back as labels, having lost the columns that said so."""

from pathlib import Path

import numpy as np

from fewshot_studio.progress import OnProgress
from fewshot_studio.project.exchange.exporting import has_rivals
from fewshot_studio.project.exchange.importing import ImportPreview
from fewshot_studio.project.insight.studying import WORTH_STORING, stored
from fewshot_studio.project.parts import Parts

_FEWEST_ERRORS, _TOO_FEW = 15, 0.1


def echoes_note(project: Parts, preview: ImportPreview, progress: OnProgress) -> str:
    """True labels differ from the suggestions about as often as their confidence says."""
    store, catalog, file = project.store, project.store.catalog, preview.file
    is_like_ours = (file.file_column, file.label_column) == ("path", "label") and not file.is_export
    if not (is_like_ours and has_rivals(catalog) and file.rows and Path(file.rows[0].name).anchor):
        return ""
    rows = {
        each.source: each.row.label
        for each in preview.matches
        if each.source and each.row.label and each.row.status == "label"
    }
    if not rows:
        return ""
    ids, embedded = store.files.find([*rows]), project.embedder.embedded()
    is_open = (catalog.open_to_guess & embedded[: catalog.size])[ids]
    was_never_studied = embedded.sum() >= WORTH_STORING and not stored(store)
    if is_open.sum() < 2 * _FEWEST_ERRORS or was_never_studied:
        return ""
    project.assist.sync(progress)
    outlook = project.assist.outlook_at(ids[is_open])
    given = np.array([each.id if (each := catalog.find_class(n)) else -2 for n in rows.values()])
    agreeing, expected = int((given[is_open] == outlook.best).sum()), (1 - outlook.confidence).sum()
    if not outlook.measured or expected < _FEWEST_ERRORS:
        return ""
    if is_open.sum() - agreeing > _TOO_FEW * expected:
        return ""
    return (
        f"{agreeing:,} of these labels repeat the studio's own guesses, far more than expected. "
        "If nobody checked them, undo this and import them as unverified, or no bound will hold."
    )
