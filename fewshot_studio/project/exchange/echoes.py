"""Notices an export of guesses that comes back as labels, having lost the columns that said so."""

import numpy as np

from fewshot_studio.progress import OnProgress
from fewshot_studio.project.exchange.exporting import has_rivals
from fewshot_studio.project.exchange.importing import ImportPreview
from fewshot_studio.project.parts import Parts

_FEWEST_ERRORS, _TOO_FEW = 10, 0.2


def echoes_note(project: Parts, preview: ImportPreview, progress: OnProgress) -> list[str]:
    """True labels differ from the suggestions about as often as their confidence says."""
    store, catalog = project.store, project.store.catalog
    rows = {
        each.source: each.row.label
        for each in preview.matches
        if each.source and each.row.label and each.row.status == "label"
    }
    if preview.file.is_export or preview.file.root or not has_rivals(catalog):
        return []
    ids = store.files.find([*rows])
    is_open = (catalog.open_to_guess & project.embedder.embedded()[: catalog.size])[ids]
    if is_open.sum() < 2 * _FEWEST_ERRORS:
        return []
    project.assist.sync(progress)
    outlook = project.assist.outlook_at(ids[is_open])
    given = np.array([each.id if (each := catalog.find_class(n)) else -2 for n in rows.values()])
    agreeing, expected = int((given[is_open] == outlook.best).sum()), (1 - outlook.confidence).sum()
    if expected < _FEWEST_ERRORS or is_open.sum() - agreeing > _TOO_FEW * expected:
        return []
    return [
        f"{agreeing:,} of these labels repeat the studio's own guesses, far more than expected. "
        "If nobody checked them, undo this and import them as unverified, or no bound will hold."
    ]
