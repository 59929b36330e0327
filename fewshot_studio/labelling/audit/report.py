"""An audit as one HTML page that needs no other file, no network and no script."""

import io
import time
from base64 import b64encode
from html import escape
from importlib.resources import files
from pathlib import Path

import numpy as np

from fewshot_studio.errors import InputError
from fewshot_studio.images import UnreadableImage, thumbnail
from fewshot_studio.images.thumbnails import TILE
from fewshot_studio.labelling.audit.bounds import percent, stored_situation
from fewshot_studio.labelling.audit.flow import latest_finished
from fewshot_studio.labelling.audit.outcome import outcome_of
from fewshot_studio.labelling.audit.terms import TABLE
from fewshot_studio.progress import OnProgress, Progress
from fewshot_studio.staging import check_new_file, new_file
from fewshot_studio.store import Store
from fewshot_studio.store.audits import AuditRow, Kind
from fewshot_studio.store.files import ImageFile
from fewshot_studio.wording import counted

_SAMPLES, _MOST_SAMPLES, _MOST_ERRORS = 8, 1000, 48
_SIDE = 144


def write_report(store: Store, target: Path, progress: OnProgress) -> None:
    """Of the latest audit that has ended, as it holds for the project now. Never overwrites."""
    check_new_file(target)
    if (row := latest_finished(store)) is None:
        raise InputError("There is nothing to report yet. Finish or stop an audit first.")
    page = _Page(store, row, progress).html()
    with new_file(target) as partial:
        partial.write_text(page, encoding="utf-8", errors="replace")


class _Page:
    def __init__(self, store: Store, row: AuditRow, progress: OnProgress) -> None:
        self._store, self._now, self._progress = store, stored_situation(store, row), progress
        self._outcome = outcome_of(self._now, row, is_open=False)

    def html(self) -> str:
        title = escape(self._store.path.stem)
        style = files(__package__).joinpath("report.css").read_text(encoding="utf-8")
        return f"""<!DOCTYPE html><html lang="en"><meta charset="utf-8">
<meta name="generator" content="Few-Shot Studio">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title><style>{style}</style>
<main><h1>{title}</h1><p class="muted">Sorted with Few-Shot Studio. {time.strftime("%Y-%m-%d")}.</p>
<section><p class="promise">{escape(self._outcome.promise)}</p><p>{self._work()}</p></section>
<section><h2>Counts</h2>{self._counts()}</section>
<section><h2>How this was checked</h2>{self._method()}</section>
<section><h2>Errors found</h2>{self._errors()}</section>
<section><h2>Samples</h2><p class="muted">Taken at random from each class of the table.</p>
{self._samples()}</section></main></html>
"""

    def _work(self) -> str:
        now = self._now
        unsure, unsorted = now.facts.unsure, now.unguessed
        words = (
            f"Of the {counted(now.size, 'image')}, {now.size - int(unsure.sum()):,} have a label "
            f"that a person gave. The other {int(unsure.sum()):,} were not judged one by one."
        )
        if bulk := int((unsure & (now.catalog.labelled | now.catalog.classless_in_bulk)).sum()):
            words += f" Of those, {bulk:,} were confirmed many at a time or imported unchecked."
        if unsorted.any() and now.terms.of == TABLE:
            words += f" {int(unsorted.sum()):,} of those have no class yet, and count as wrong."
        return f"{words} {self._outcome.small_print}" if len(self._outcome.bound.images) else words

    def _counts(self) -> str:
        counts, rows = self._outcome.counts, []
        widest = max((high for _, _, high in counts.values()), default=1) or 1
        for class_id, (count, low, high) in counts.items():
            place = f"left:{low / widest:.1%};width:{(high - low) / widest:.1%}"
            bar = f'<b style="width:{count / widest:.1%}"></b><i style="{place}"></i>'
            cells = (self._name(class_id), f"{count:,}", f"{low:,} to {high:,}")
            rows.append(f'<tr><td>{"<td>".join(cells)}<td class="bar"><div>{bar}</div>')
        rows += [f"<tr><td>{name}<td>{n:,}<td><td>" for name, n in self._outcome.classless.items()]
        asked = (each for each in self._now.terms.missed if each in counts)
        misses = "".join(
            f"<p>At most {self._now.evidence.most_missed(each):,} images of “{self._name(each)}” "
            "are in the table under another name. That is proved apart from the ranges.</p>"
            for each in asked
        )
        return (
            "<table><tr><th>Class<th>In the table<th>True count<th>"
            f'{"".join(rows)}</table>{misses}<p class="muted">Each true count is in its range with '
            f"{percent(self._now.terms.confidence)} confidence.</p>"
        )

    def _method(self) -> str:
        outcome = self._outcome
        if not outcome.checks:
            return "<p>There was no check, so all that a person did not label counts as wrong.</p>"
        checks = f"""<p>The studio wrote down its guess for every image. It then drew
{counted(outcome.checks, "image")} at random, the doubtful ones more often, and a person named
each without seeing the guess. These blind checks found {counted(outcome.errors, "error")}."""
        if not len(outcome.bound.images):
            return f"{checks} They prove no limit on the errors.</p>"
        return f"""{checks} If more images were wrong than stated above, the chance of finding so
few would be under {percent(1 - outcome.terms.confidence)}.</p>
<p>The statement rests on these checks alone, and not on how sure the studio was. It stays true if
the work was stopped at a lucky moment or begun again, and covers all edits up to its date.</p>"""

    def _errors(self) -> str:
        now, parts = self._now, []
        blind: dict[int, int] = {}
        others: dict[int, int] = {}
        for each in now.rounds:
            kept = each.images.searchsorted(each.plan.get("kept", ()))
            drawn = {Kind.CHECK: blind, Kind.TEACH: {}}.get(each.kind, others)
            for found, places in ((drawn, each.drawn), (others, kept)):
                asked, guesses = each.images[places], now.catalog.follow(each.guesses[places])
                is_wrong = (now.facts.answered_at[asked] >= each.time) & now.catalog.present[asked]
                is_wrong &= (guesses >= 0) | ((each.guesses[places] < 0) & (found is blind))
                is_wrong &= guesses != now.catalog.class_id[asked]
                found.update(zip(asked[is_wrong].tolist(), guesses[is_wrong].tolist(), strict=True))
        for where, found in (
            ("In blind checks", blind),
            ("Among the images that the studio doubted", others),
        ):
            shown = self._store.files.get(list(found)[-_MOST_ERRORS:])
            figures = "".join(
                self._figure(
                    image,
                    f"<b>{self._name(now.catalog.class_id[image.id])}</b><br>"
                    f"was taken for {self._name(found[image.id])}<br>",
                )
                for image in shown
            )
            more = f" The last {_MOST_ERRORS} are shown." if len(found) > _MOST_ERRORS else ""
            mended = ", corrected in the table" if found else ""
            parts.append(f"<p>{where}: {counted(len(found), 'error')}{mended}.{more}</p>")
            parts += [f'<div class="pictures">{figures}</div>'] * bool(found)
        return "".join(parts)

    def _samples(self) -> str:
        table, classes, parts = self._now.facts.table, [*self._outcome.counts][:_MOST_SAMPLES], []
        count = min(_SAMPLES, _MOST_SAMPLES // max(len(classes), 1))
        shuffled = np.random.default_rng(0).permutation(len(table))
        table = table[shuffled]
        for done, class_id in enumerate(classes):
            self._progress(Progress("Writing the report", done, len(classes)))
            images = self._store.files.get(shuffled[table == class_id][:count])
            if figures := "".join(map(self._figure, images)):
                parts.append(
                    f'<h3>{self._name(class_id)}</h3><div class="pictures">{figures}</div>'
                )
        return "".join(parts)

    def _figure(self, image: ImageFile, remark: str = "") -> str:
        name = escape(image.path.name)
        shown = f"{_picture(image)}<figcaption>{remark}{name}</figcaption>"
        return f'<figure title="{name}">{shown}</figure>'

    def _name(self, class_id: int) -> str:
        found = self._now.catalog.classes.get(class_id)
        return escape(found.name).replace("_", "_<wbr>") if found else "No class"


def _picture(image: ImageFile) -> str:
    try:
        small = thumbnail(image.source, image.content_key or str(image.path), TILE)
    except UnreadableImage:
        return '<div class="absent">No picture</div>'
    small.thumbnail((_SIDE, _SIDE))
    small.save(packed := io.BytesIO(), "JPEG", quality=80)
    return f'<img alt="" src="data:image/jpeg;base64,{b64encode(packed.getvalue()).decode()}">'
