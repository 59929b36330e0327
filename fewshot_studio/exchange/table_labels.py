"""The one reader of tables: from cells to each image's class or tags, status and fields."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial

from fewshot_studio.accents import folded
from fewshot_studio.exchange import headers as known
from fewshot_studio.exchange.cells import (
    NOT_TEXT,
    are_word_sets,
    list_separator,
    listed,
    members,
    number,
    unescape,
)
from fewshot_studio.exchange.columns import FLAGS, Columns, choose, is_split
from fewshot_studio.exchange.levels import split_named
from fewshot_studio.exchange.marks import strongest, tick, verdict, weakest
from fewshot_studio.exchange.records import FORMER_HASH, REVISION, Status
from fewshot_studio.exchange.rows import ColumnError, LabelFile, ReadOptions, Row
from fewshot_studio.exchange.sweeps import Sweeps
from fewshot_studio.exchange.table import Line, Table
from fewshot_studio.wording import counted

MANY = 0.1
"""If more than this share of the images have several labels, the labels are tags."""
MOST_FIELDS = 30
"""A wider table of labels keeps as fields only the columns whose headers are known as such."""

_CONTROL = re.compile(r"[\x00-\x08\n-\x1f\ud800-\udfff]")
_SHEET_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)")
_SHA256 = re.compile(r"[0-9a-fA-F]{64}")
_GAPS = ("nan", "NaN", "<NA>")
_NO_VALUE = re.compile(rf"(?i:nan|<na>|n/a|null)|NaT|{_SHEET_ERROR.pattern}")
_DOUBTED = "Less than full confidence, and so unverified: {}."
_WRONG = "Marked as wrong, and so left out: {}."
_SWEPT = (
    "Not taken as checked, as all the guesses of a class were edited alike: {}. "
    "If they were checked, add a column “verified” that says yes."
)
_UNSTATED = (
    "Exported, but with no status now, and so taken for guesses: {}. "
    "For labels, keep only “path” and “label”."
)

Said = dict[str, bool]
"""The labels of one row: True for those that the image has, False for those that it has not."""


def read_table(table: Table, options: ReadOptions) -> LabelFile:
    labels = _read(table, options)
    if options.label_column:
        return labels
    if (header := labels.label_column) and _is_about_other_things(labels, table, options):
        raise ColumnError(
            f"“{header}” names none of the project's classes. Choose it as the class column "
            "if it holds new ones, or “none” to make it a field.",
            table.headers,
            labels.choices,
        )
    for n, key in enumerate(() if header else table.keys):
        if key not in options.fields:
            continue
        if known.CLASS.fullmatch(key) or options.classes & {*map(known.key, table.values(n))}:
            labels.notes.append(
                f"“{table.headers[n]}” is a field of the project. "
                "If it holds classes, choose it as the class column (--label-column)."
            )
    return labels


def _is_about_other_things(labels: LabelFile, table: Table, options: ReadOptions) -> bool:
    """Whether neither the header nor the cells show that a labelled project's classes are meant."""
    if not options.classes or labels.as_tags or options.tags is not None:
        return False
    header = known.key(labels.label_column or "")
    if header in table.dialect.labels or re.fullmatch(r"column\d+", header):
        return False
    names = set(map(known.key, {row.label for row in labels.rows if row.label}))
    is_named = any(p.fullmatch(header) for p in (known.CLASS, known.LIKE_CLASS, known.GUESS))
    are_vague = all(map(known.VAGUE.fullmatch, names & options.classes))
    return not is_named and are_vague and not names <= options.classes


def _read(table: Table, options: ReadOptions) -> LabelFile:
    columns = choose(table, options)
    labels = LabelFile(
        table.dialect.title,
        table.folder or table.path.parent,
        [],
        list(table.notes),
        [] if table.dialect.files else [header for header in table.headers if header],
        columns.choices,
        table.headers[columns.files[0]],
    )
    labels.is_by_site, labels.is_export = columns.is_by_site, columns.is_ours
    if columns.flags or columns.label is not None:
        labels.label_column = FLAGS if columns.label is None else table.headers[columns.label]
        if len(columns.fields) > MOST_FIELDS and not columns.is_ours:
            _thin_fields(table, columns, labels)
    for n in () if columns.is_ours else {*columns.fields.values(), columns.own.get("note")}:
        if n is not None:
            _clear_gaps(table, n)
    labels.is_marked = any(table.values(n) for n in columns.marks)
    reader = _LineReader(table, columns, bool(options.tags))
    claims = _gathered([reader.read(line) for line in table.lines], table, columns)
    labels.sites = {folded(value) for n in reader.sites for value in table.values(n)}
    several = sum(sum(said.values()) > 1 for _, said in claims)
    if options.tags is None:
        labelled = sum(any(said.values()) for _, said in claims)
        labels.as_tags = several > MANY * labelled and not table.dialect.one_class
    else:
        labels.as_tags = options.tags
    labels.rows = [_settled(row, said, labels.as_tags) for row, said in claims]
    if several and not labels.as_tags:
        labels.notes.append(
            f"Several labels, and so tags in place of a class: {counted(several, 'image')}."
        )
    labels.notes += reader.notes()
    return labels


class _LineReader:
    def __init__(self, table: Table, columns: Columns, as_tags: bool) -> None:
        self._table, self._columns, self._as_tags = table, columns, as_tags
        keys, label = table.keys, columns.label
        facts = [] if columns.is_ours else list(columns.fields.values())
        self.sites = [n for n in facts if known.SITE.fullmatch(keys[n])]
        splits = [n for n in facts if is_split(table, n)]
        self._places = self.sites + splits
        # `train.csv` is about `train/1.jpg`, and not `test/1.jpg`.
        has_own = any(len(table.values(n)) > 1 for n in splits)
        self._split = () if has_own else tuple(filter(None, [split_named(table.path.stem)]))
        self._checks = [n for n in columns.marks if known.VERIFIED.fullmatch(keys[n])]
        self._is_guessed = label is not None and table.is_guessed(label)
        is_flat = table.dialect is known.LABEL_STUDIO
        self._studio = [
            n for n, k in enumerate(keys) if is_flat and k in ("annotationid", "leadtime")
        ]
        self._labels_in = cache(self._splitter(label))
        self._tags_in = cache(
            listed if columns.is_ours else self._splitter(columns.own.get("tags"))
        )
        named = (n for n in columns.flags if not known.UNLABELLED.fullmatch(keys[n]))
        self._flags = {n: table.headers[n] for n in named}
        self._statuses = [n for n, each in enumerate(keys) if each == "status"]
        self._lacks_status = columns.is_ours and not self._statuses
        self._confidence = cache(partial(_confidence, full=_full_confidence(table, columns)))
        sure = columns.own.get("confidence")
        self._zero_denies = sure is not None and not known.MODEL_SCORE.fullmatch(keys[sure])
        self._noted = Counter[str]()
        self._swept = Sweeps(table, columns)

    def notes(self) -> list[str]:
        """What was made of the cells that could have been read otherwise."""
        table, columns = self._table, self._columns
        notes = [note.format(counted(rows, "row")) for note, rows in self._noted.items() if rows]
        for n in self._checks:
            header, right = table.headers[n], columns.corrections.get(n, ())
            notes += [f"Where “{header}” names a class, that class is taken."] * bool(right)
            doubts = (v for v, mark in columns.marks[n].items() if mark == "unverified")
            if odd := sorted(v for v in doubts if not verdict(v) and v.lower() not in known.GAPS):
                notes.append(f"Not known to mean yes in “{header}”: {', '.join(odd[:6])}.")
        if (label := columns.label) is not None and not columns.is_ours:
            values = table.values(label)
            notes += ["“NA” was read as an empty cell."] * (
                "NA" in values and not self._labels_in("NA")
            )
            if known.PLURAL.fullmatch(table.keys[label]) and not self._as_tags:
                names = {name for value in values for name in self._labels_in(value)}
                if list_separator(names, plural=True, sure=True) == " ":
                    notes.append("If spaces part several labels in a cell, import them as tags.")
        return notes

    def read(self, line: Line) -> tuple[Row, Said]:
        columns, cells = self._columns, line.cells
        own = {name: text for name, n in columns.own.items() if (text := _text(cells[n]))}
        row = Row(line.where, self._names(cells), problem=line.problem)
        said = self._said(row, line, own)
        if not row.names:
            row.problem = row.problem or "It names no image."
        elif columns.label in line.dates or columns.files[0] in line.dates:
            row.problem = "The spreadsheet turned a cell into a date. Format it as text."
        if _SHA256.fullmatch(digest := own.get("sha256", "")):
            row.sha256 = bytes.fromhex(digest)
        if _SHA256.fullmatch(digest := own.get(FORMER_HASH, "")):
            row.former_sha256 = bytes.fromhex(digest)
        if self._places:
            row.places = tuple(folded(text) for n in self._places if (text := cells[n].strip()))
        row.places += self._split
        row.fields = {name: text for name, n in columns.fields.items() if (text := _text(cells[n]))}
        if "tags" in own or "not_tags" in own:
            row.tags = dict.fromkeys(self._tags_in(own.get("not_tags", "")), False)
            row.tags |= dict.fromkeys(self._tags_in(own.get("tags", "")), True)
        row.count = self._table.count(own["count"]) if "count" in own else None
        if row.count is None and own.get("count", "").lower() not in known.GAPS:
            row.problem = row.problem or f"Its count is not a whole number: {own['count'][:20]}."
        row.note, row.unit, row.aside = own.get("note"), own.get("unit"), own.get("aside")
        row.revision = own.get(REVISION)
        return row, said

    def _names(self, cells: Sequence[str]) -> tuple[str, ...]:
        names = [unescape(cells[n]) for n in self._columns.files if cells[n].strip()]
        if names and (n := self._columns.folder) is not None and (folder := cells[n].strip()):
            names[0] = names[0] if re.search(r"[/\\]", names[0]) else f"{folder}/{names[0].strip()}"
        return tuple(names)

    def _said(self, row: Row, line: Line, own: dict[str, str]) -> Said:
        """The row's labels. Sets its status, and its problem if a label is no name."""
        columns, cells = self._columns, line.cells
        if columns.label is None:
            ticks = ((name, tick(cells[n])) for n, name in self._flags.items())
            said = {name: has for name, has in ticks if has is not None}
        else:
            right = (n for n, names in columns.corrections.items() if cells[n].strip() in names)
            text = _text(cells[next(right, columns.label)])
            if "exported_label" in columns.own:
                row.untouched = text == own.get("exported_label", "")
                row.is_emptied = not (text or row.untouched)
            elif columns.is_ours:
                row.untouched = True
            if row.untouched:
                said = {text: True} if text else {}
            else:
                said = dict.fromkeys(self._labels_in(text), True)
            if NOT_TEXT in said:
                row.problem = row.problem or "Its class is not text."
            elif _SHEET_ERROR.fullmatch(text) and not row.untouched:
                row.problem = f"Its class is the spreadsheet error {text}."
            elif not row.untouched and any(map(_CONTROL.search, said)):
                row.problem = row.problem or "Its class holds a line break or a control character."
        status = self._status(row, line, bool(said), self._confidence(own.get("confidence", "")))
        self._noted[_WRONG] += status == "none" and any(said.values())
        row.status = "label" if status == "none" else status
        return dict.fromkeys(said, False) if status == "none" else said

    def _status(self, row: Row, line: Line, has_class: bool, confidence: float | None) -> Status:
        """How sure the row is. "none" says that the image does not have its labels."""
        columns, cells = self._columns, line.cells
        if not (columns.marks or columns.is_ours or self._is_guessed) and confidence is None:
            return line.status or "label"
        said = {n: s for n, marks in columns.marks.items() if (s := marks.get(cells[n].strip()))}
        if columns.is_ours and row.untouched:
            checks = {said.pop(n, None) for n in self._checks}
            if "none" in checks:
                return "none"
            if has_class and checks & {"label", "confirmed"}:
                row.untouched = "label" in said.values()
                row.vouched = not row.untouched
                return "label"
            if self._lacks_status:  # Only a guess has a novelty, and its confidence may round to 1.
                n = columns.own.get("novelty")
                is_label = confidence == 1 and n is not None and not cells[n].strip()
                said = {-1: "label" if is_label else "suggestion"}
                self._noted[_UNSTATED] += has_class and not is_label
            stated = weakest(said.values()) if said else "label"
            # In Label Studio's flat exports, a guess that a person has submitted has these filled.
            is_submitted = self._studio and all(cells[n].strip() for n in self._studio)
            if stated in ("accepted", "suggestion") and (line.status == "label" or is_submitted):
                stated = "label"
            row.untouched = stated in said.values() or not has_class
            # Without `exported_label`, an emptied status is what marks a corrected class.
            is_old = "exported_label" not in columns.own
            is_edited = is_old and not any(cells[n].strip() for n in self._statuses)
            row.vouched = not (row.untouched or is_edited or self._lacks_status)
            return stated
        if columns.is_ours:
            is_checked = line.status or any(said.get(n) == "label" for n in self._checks)
            is_swept = has_class and not is_checked and line in self._swept
            self._noted[_SWEPT] += is_swept
            if is_swept:
                return "confirmed" if "confirmed" in said.values() else "unverified"
            return line.status or "label"
        is_corrected = any(cells[n].strip() in names for n, names in columns.corrections.items())
        if "none" in said.values() and not is_corrected:
            return "none"
        if line.status == "label" or any(said.get(n) == "label" for n in self._checks):
            return "label"
        marks = [*said.values(), *[line.status] * bool(line.status)]
        if self._is_guessed and not {"label", "confirmed"}.intersection(said.values()):
            marks.append("suggestion")
        if confidence == 0 and self._zero_denies and "label" not in marks:
            return "none"
        if not marks and confidence is not None and confidence != 1:
            self._noted[_DOUBTED] += 1
            return "unverified"
        return weakest(mark for mark in [*marks, "label"] if mark)

    def _splitter(self, n: int | None) -> Callable[[str], tuple[str, ...]]:
        table, separator, gaps = self._table, None, {*_GAPS}
        if n is not None and not self._columns.is_ours:
            values, plural = table.values(n), bool(known.PLURAL.fullmatch(table.keys[n]))
            has_one_row_each = len(table.values(self._columns.files[0])) == len(table.lines)
            is_tags = table.keys[n] == "tags" and table.dialect is known.PLAIN
            are_lists = has_one_row_each and (self._as_tags or (is_tags and are_word_sets(values)))
            separator = list_separator(values, plural or are_lists, plural and are_lists)
            are_codes = any(re.fullmatch(r"[A-Z]{2}|0\d+", v) for v in values - {"NA"})
            if table.dialect is known.PLAIN and not are_codes:
                gaps.add("NA")  # As R writes an empty cell.
        return lambda text: (
            () if text in gaps else listed(text, separator) if separator else members(text)
        )


def _full_confidence(table: Table, columns: Columns) -> int:
    """Among percentages or grades, 1 is the least sure."""
    n = None if columns.is_ours else columns.own.get("confidence")
    above = [] if n is None else [x > 1 for x in map(number, table.values(n)) if x]
    return 100 if above and 2 * sum(above) >= len(above) else 1


def _confidence(cell: str, full: int) -> float | None:
    """As a share. A word is a doubt, unless it is known to mean sure."""
    if not cell or (cell != "?" and cell.lower() in known.GAPS):
        return None
    if (value := number(cell)) is not None:
        return value if cell.endswith("%") else value / full
    return 1 if known.HIGH.fullmatch(known.key(cell)) else 0.5


def _text(cell: str) -> str:
    return unescape(cell.rstrip("\0").strip()) if cell else cell


def _clear_gaps(table: Table, n: int) -> None:
    """Empty the cells that say that there is no value. Or their images would share one."""
    values = table.values(n)
    gaps = set(filter(_NO_VALUE.fullmatch, values))
    if "NA" in values and not any(re.fullmatch("[A-Z]{2}", each) for each in values - {"NA"}):
        gaps.add("NA")
    for line in table.lines if gaps else ():
        if line.cells[n].strip() in gaps:
            line.cells[n] = ""


def _thin_fields(table: Table, columns: Columns, labels: LabelFile) -> None:
    patterns = (known.SITE, known.SPLIT, known.FIELD)
    kept = {
        name: n
        for name, n in columns.fields.items()
        if any(pattern.fullmatch(table.keys[n]) for pattern in patterns)
    }
    left = len(columns.fields) - len(kept)
    labels.notes.append(f"{left:,} more columns are left out. Import fields to take them all.")
    columns.fields = kept


def _gathered(
    claims: list[tuple[Row, Said]], table: Table, columns: Columns
) -> list[tuple[Row, Said]]:
    """One claim for each image, if the table has a row for each thing in an image.

    In other tables, two rows with different classes contradict each other, and stay apart.
    """
    repeats = False if columns.is_ours else table.dialect.repeats
    if repeats is False:
        return claims
    parts = [*columns.fields] * columns.is_by_site
    telling = known.PLATE, known.WELL, known.DATE
    parts = [name for name in parts if any(each.fullmatch(known.key(name)) for each in telling)]
    by_image: dict[object, list[tuple[Row, Said]]] = defaultdict(list)
    for place, (row, said) in enumerate(claims):
        wells = tuple(row.fields.get(name) for name in parts)
        by_image[place if row.problem else (row.names, row.places, wells)].append((row, said))
    if len(by_image) == len(claims):
        return claims
    if repeats is None:
        header = "" if columns.label is None else table.keys[columns.label]
        several = sum(
            len({name for _, said in rows for name in said}) > 1 for rows in by_image.values()
        )
        is_long = several > 1 and 2 * several >= len(by_image)
        is_long |= bool(known.TAGS.fullmatch(header)) or any(map(known.BOX.fullmatch, table.keys))
        is_judged = any(known.WHO.fullmatch(k) or k in ("rater", "user") for k in table.keys)
        if not is_long or is_judged:
            return claims
    return [_as_one(rows) for rows in by_image.values()]


def _as_one(claims: list[tuple[Row, Said]]) -> tuple[Row, Said]:
    """The surest rows speak for the image."""
    if len(claims) == 1:
        return claims[0]
    status = strongest(
        [row.status for row, said in claims if any(said.values())] or [claims[0][0].status]
    )
    kept = [(row, said) for row, said in claims if row.status == status]
    whole = dict(sorted((pair for _, said in kept for pair in said.items()), key=lambda p: p[1]))
    first = kept[0][0]
    counts = [row.count for row, _ in kept if row.count is not None]
    first.count = sum(counts) if counts else None
    first.note = "; ".join({row.note: None for row, _ in claims if row.note}) or None
    first.fields = {
        n: v for n, v in first.fields.items() if all(r.fields.get(n, v) == v for r, _ in kept)
    }
    first.tags = {name: has for row, _ in kept for name, has in row.tags.items()}
    return first, whole


def _settled(row: Row, said: Said, as_tags: bool) -> Row:
    """A tag has no status, so a guess never becomes one."""
    present = [name for name, has in said.items() if has]
    if not as_tags and len(present) < 2:
        row.label = present[0] if present else None
    elif row.status == "label":
        row.tags = {**row.tags, **(said if as_tags else dict.fromkeys(present, True))}
    elif present and not row.problem:
        row.problem = f"Its labels are guesses, and a guess is no tag: {', '.join(present)}."
    return row
