"""Decide what each column of a table is for, and ask where several fit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from fewshot_studio.errors import InputError
from fewshot_studio.exchange import headers as known
from fewshot_studio.exchange.cells import number
from fewshot_studio.exchange.headers import key
from fewshot_studio.exchange.marks import Marks, marks_in, tick, verdict
from fewshot_studio.exchange.records import FIELD_PREFIX, OWN_COLUMNS
from fewshot_studio.exchange.rows import NO_CLASS, ColumnError, ReadOptions, choose_from
from fewshot_studio.exchange.table import TOP_LINES, Table

FLAGS = "columns of 0 and 1"
"""As `label_column`: each such column is a class or a tag."""

OUR_FILE_COLUMNS = ("path", "file", "filename", "image")
"""In our exports: the original, and what each format calls its copy."""

_OWN = {key(name): name for name in OWN_COLUMNS if name not in ("path", "label", "status", "group")}
_ONLY_OURS = {"aside", "unit", "not_tags", "novelty", "error_bound", "audit_confidence"}
_DATE = re.compile(r"\d{1,4}[-/.:]\d\d?[-/.:]\d{1,4}([ T].*)?")
_SPLIT = re.compile(f"{known.SPLIT_WORD}|unassigned", re.IGNORECASE)
_LINK = re.compile(r"\s*(/data/(upload|local-files)|[a-z][a-z0-9+]+://)", re.IGNORECASE)


@dataclass
class Columns:
    """The columns of a table by what they hold, each given by its position."""

    files: list[int]
    """The most telling first."""
    is_ours: bool
    is_by_site: bool = False
    folder: int | None = None
    label: int | None = None
    flags: list[int] = field(default_factory=list)
    own: dict[str, int] = field(default_factory=dict)
    """Those that mean what one of our own columns does, by its name."""
    marks: dict[int, Marks] = field(default_factory=dict)
    corrections: dict[int, set[str]] = field(default_factory=dict)
    """For a column of marks: those of its cells that name the right class."""
    fields: dict[str, int] = field(default_factory=dict)
    choices: list[str] = field(default_factory=list)


def choose(table: Table, options: ReadOptions) -> Columns:
    keys, is_ours = table.keys, table.is_ours
    if not keys:
        raise InputError(f"{table.path.name} is empty: it lists no images.")
    if {"firstimage", "otherclasses"} <= set(keys) and options.label_column != NO_CLASS:
        raise InputError(  # A unit's class need not be that of the one image that its row names.
            f"{table.path.name} has a row for each unit. Change classes in an export of images."
        )
    columns = Columns(_files(table, options, is_ours), is_ours)
    columns.is_by_site = options.by_field or columns.files[0] in _sites(table)
    rest = [n for n, each in enumerate(keys) if each and n not in columns.files]
    rest = [n for n in rest if keys[n] in table.dialect.labels or not _is_ignored(table, n)]
    flags = [n for n in rest if _is_flag(table, n)]
    columns.choices = [table.headers[n] for n in rest if table.values(n)]
    columns.choices += [FLAGS] * (len(flags) > 1) + [NO_CLASS]
    chosen = _chosen(table, rest, options.label_column, columns.choices)
    rest.sort(key=lambda n: bool(known.MODEL_SCORE.fullmatch(keys[n])))  # A person's comes first.
    free = sorted(
        n for n in rest if n != chosen and not _has_role(table, n, columns, len(rest) < 2, options)
    )
    is_named = any(p.fullmatch(keys[n]) for n in free for p in (known.CLASS, known.GUESS))
    if set(free) <= set(flags) and chosen is None and not is_named:  # "correct" is then a class.
        free = sorted(free + _take_marks(table, columns, "correct|wrong"))
    flags = [n for n in flags if n in free]
    if chosen is not None:
        columns.label = chosen
    elif options.label_column == FLAGS:
        columns.flags = flags
    elif not options.label_column and not columns.is_by_site:
        held = {n for n in free if keys[n] in options.fields and keys[n] != "label"}
        _find_classes(table, free, [n for n in flags if n not in held], held, columns)
    if is_ours:
        for n in free if columns.label is not None else ():  # A person may have added checks.
            is_check = known.VERIFIED.fullmatch(keys[n]) and keys[n] not in options.fields
            if is_check and n != columns.label and (marks := marks_in(keys[n], table.values(n))):
                columns.marks[n] = marks
        free = [n for n in free if keys[n] != "label" and n not in columns.marks]
    elif columns.label is None and not columns.flags:  # Then there is nothing to be sure of.
        free = sorted({*free, *columns.marks, *[columns.own.pop("confidence", -1)]} - {-1})
        columns.marks = {}
    elif columns.label is not None:
        free += _marks_of_guesses(table, columns, columns.label, free)
    if columns.label is not None:
        _find_corrections(table, columns, columns.label, options)
    free = [n for n in free if n != columns.label and n not in columns.flags and table.values(n)]
    for n in free:
        if known.TAGS.fullmatch(keys[n]) and not table.headers[n].startswith(FIELD_PREFIX):
            columns.own.setdefault("tags", n)
        elif is_ours or not (table.names_images(n) or re.fullmatch(r"id|unnamed\d*", keys[n])):
            columns.fields.setdefault(table.headers[n].removeprefix(FIELD_PREFIX), n)
    return columns


def field_header(name: str) -> str:
    """The header under which an export can carry a field, and `choose` finds it again."""
    taken = (*map(key, OWN_COLUMNS), *OUR_FILE_COLUMNS, "", "annotationid", "id", "logits")
    is_taken = key(name) in taken or any(
        p.fullmatch(key(name)) for p in (known.TAGS, known.VERIFIED)
    )
    return FIELD_PREFIX + name if is_taken or name.startswith(FIELD_PREFIX) else name


def plate_and_well(keys: Sequence[str]) -> list[int]:
    """The places of those two columns, if the table is a plate map."""
    kinds = ([n for n, k in enumerate(keys) if p.fullmatch(k)] for p in (known.PLATE, known.WELL))
    pair = [found[0] for found in kinds if found]
    return pair if len(pair) == 2 else []


def is_split(table: Table, n: int) -> bool:
    values = table.values(n)
    named = known.SPLIT.fullmatch(table.keys[n])
    return bool(named or (0 < len(values) < 6 and all(map(_SPLIT.fullmatch, values))))


def _files(table: Table, options: ReadOptions, is_ours: bool) -> list[int]:
    keys, name = table.keys, table.path.name
    if chosen := options.file_column:
        if key(chosen) not in keys:
            raise _no_column(table, chosen, table.headers)
        return [keys.index(key(chosen))]
    stated = OUR_FILE_COLUMNS if is_ours else table.dialect.files
    if found := [keys.index(each) for each in stated if each in keys]:
        return found
    images = [n for n, each in enumerate(keys) if each and table.names_images(n)]
    telling = [n for n in images if _has_folders(table, n)]
    for among in (telling, images) if images else (range(len(keys)),):
        for pattern in known.FILES:
            found = [n for n in among if pattern.fullmatch(keys[n])]
            if len(found) == 1:
                return found
    if len(images) == 1:
        return images
    likely = [n for n, each in enumerate(keys) if known.MAYBE_FILE.fullmatch(each)]
    if not images and likely and 2 * len(table.values(likely[0])) > len(table.lines):
        return likely[:1]
    sites = _sites(table)
    sites = [n for n in plate_and_well(keys) if n in sites] or sites[:1]
    days = [n for n, each in enumerate(keys) if known.DATE.fullmatch(each)][:1]
    sites = sites or [0] * (keys[0] in options.fields)
    cells = zip(*map(table.column, sites + days), strict=True)
    named = [each for each in cells if each[0].strip()]
    if not images and sites and len(set(named)) == len(named):
        return sites[:1]
    message = f"{name} does not say which is the file column. {choose_from(table.headers[:20])}"
    raise ColumnError(message, table.headers)


def _sites(table: Table) -> list[int]:
    """The columns that name something with many images, such as a site."""
    keys, pair = table.keys, plate_and_well(table.keys)
    named = (known.SITE.fullmatch(each) or known.SHARED.fullmatch(each) for each in keys)
    sites = [n for n, is_named in enumerate(named) if is_named or n in pair]
    return [] if table.dialect.files else [n for n in sites if not table.names_images(n)]


def _has_folders(table: Table, n: int) -> bool:
    cells = (line.cells[n] for line in table.lines[:TOP_LINES])
    return any(re.search(r"[/\\]", cell) and not _LINK.match(cell) for cell in cells)


def _is_ignored(table: Table, n: int) -> bool:
    is_answer = table.headers[n] in table.dialect.answers
    return not is_answer and bool(re.fullmatch(table.dialect.ignored, table.keys[n]))


def _chosen(table: Table, among: list[int], chosen: str | None, choices: list[str]) -> int | None:
    if not chosen:
        return None
    exact = [n for n in among if table.headers[n] == chosen]
    if found := exact or [n for n in among if table.keys[n] == key(chosen)]:
        return found[0]
    if chosen not in choices:
        raise _no_column(table, chosen, choices)
    return None


def _no_column(table: Table, chosen: str, choices: Sequence[str]) -> ColumnError:
    message = f"{table.path.name} has no column “{chosen}”. {choose_from(choices[:20])}"
    return ColumnError(message, table.headers, choices)


def _has_role(table: Table, n: int, columns: Columns, alone: bool, options: ReadOptions) -> bool:
    """Note the column if it helps to find the image or to judge its class."""
    name, header = table.keys[n], table.headers[n]
    if header.startswith(FIELD_PREFIX) or header in table.dialect.answers:
        return False
    is_of_site = columns.is_by_site and known.SITE.fullmatch(table.keys[columns.files[0]])
    if is_of_site and any(each.fullmatch(name) for each in (known.NOTE, known.COUNT, known.FOLDER)):
        return False  # A site's note is not that of each of its images.
    own = _OWN.get(name)
    if own in _ONLY_OURS and not columns.is_ours:
        own = None
    if not columns.is_ours:
        if known.CONFIDENCE.fullmatch(name) and _are_shares(table, n):
            own = "confidence"
        elif known.NOTE.fullmatch(name):
            own = "note"
        elif known.COUNT.fullmatch(name) and _are_counts(table, n):
            own = None if alone and (columns.is_by_site or name in options.fields) else "count"
        elif own in ("tags", "count", "confidence"):
            own = None
        elif known.FOLDER.fullmatch(name) and not alone and not table.names_images(n):
            if columns.folder is None or name == "relativepath":
                columns.folder = n
            return True
    if own and own not in columns.own:
        columns.own[own] = n
        return True
    if (columns.is_ours and name != "status") or (alone and known.STATUS.fullmatch(name)):
        return False
    if (marks := marks_in(name, table.values(n))) is not None:
        columns.marks[n] = marks
    return (marks is not None and not known.WHO.fullmatch(name)) or columns.is_ours


def _take_marks(table: Table, columns: Columns, pattern: str) -> list[int]:
    taken = [n for n in columns.marks if re.search(pattern, table.keys[n])]
    columns.marks = {n: marks for n, marks in columns.marks.items() if n not in taken}
    return taken


def _marks_of_guesses(table: Table, columns: Columns, label: int, free: list[int]) -> list[int]:
    """Take out the columns that are about a model's classes, and not about `label`."""
    keys, is_binary = table.keys, _is_flag(table, label)
    others = _take_marks(table, columns, "^predict") if is_binary else []
    guesses = _guesses(table, [label, *free, *others])
    if (guesses and label not in guesses) or known.VERIFIED.match(keys[label]):
        others += _take_marks(table, columns, "correct|wrong")
        if "confidence" in columns.own and not keys[columns.own["confidence"]].startswith("label"):
            others.append(columns.own.pop("confidence"))
    n = columns.own.get("confidence")
    if is_binary and n is not None and known.MODEL_SCORE.fullmatch(keys[n]):  # The chance of a 1.
        others.append(columns.own.pop("confidence"))
    return others


def _find_corrections(table: Table, columns: Columns, label: int, options: ReadOptions) -> None:
    keys, classes = table.keys, set(map(key, table.values(label)))
    classes |= {name for name in options.classes if not verdict(name)}
    for n in (n for n in columns.marks if known.VERIFIED.fullmatch(keys[n])):
        filled = {v for v in table.values(n) if v.lower() not in known.GAPS}
        named = {v for v in filled if key(v) in classes}
        if not all(map(verdict, named)):
            is_mixed = any(verdict(v) == "label" for v in filled - named)
            columns.corrections[n] = named | {v for v in filled if not (is_mixed or verdict(v))}
            columns.marks[n] |= dict.fromkeys(columns.corrections[n], "label")


def _find_classes(
    table: Table, free: list[int], flags: list[int], held: set[int], columns: Columns
) -> None:
    """The `held` columns are fields of the project already."""
    keys, dialect = table.keys, table.dialect
    for stated in ("label",) * (columns.is_ours and not dialect.answers) + dialect.labels:
        if stated in keys:
            columns.label = keys.index(stated)
            return
    filled = [n for n in free if table.values(n)]
    has_fields = any(_is_field(keys[n]) and n not in columns.marks for n in filled)
    filled = [n for n in filled if n not in held]
    if any(map(known.RANK.fullmatch, keys)) and "genus" in keys:
        filled = [n for n in filled if keys[n] != "class"]
    guesses = _guesses(table, filled)
    filled = [n for n in filled if n not in guesses or n in flags]
    unknown = [n for n in filled if n not in flags and _may_be_class(table, n)]
    sure = [n for n in filled if known.CLASS.fullmatch(keys[n])]
    is_clear = True
    if dialect.answers:
        fitting = [n for n in free if table.headers[n] in dialect.answers]
    elif sure and dialect is known.LABEL_STUDIO:
        fitting = sorted({*sure, *unknown})
    elif sure:
        like = [n for n in filled if known.LIKE_CLASS.fullmatch(keys[n])]
        fitting = _distinct(table, sorted({*sure, *like}))
    elif len(flags) > 1:
        # A column that is nearly all 0 and 1 is a class with a slip in it, and is not passed over.
        has_slip = any(tick(line.cells[n]) is False for n in unknown for line in table.lines[:9])
        if not unknown or (len(flags) > 2 and not has_slip):
            columns.flags = flags
            return
        fitting, is_clear = unknown, False
    else:
        fitting = _distinct(table, unknown + [n for n in flags if _may_be_class(table, n)])
        if guesses:
            truths = [n for n in fitting if n not in guesses]
            is_truth = any(_may_be_truth(table, n, guess) for n in truths for guess in guesses)
            fitting = truths if is_truth else _distinct(table, sorted(truths + guesses))
        elif fitting and not known.MAYBE_CLASS.fullmatch(keys[fitting[0]]):
            # An unknown header is the class only in a table that is about nothing else.
            is_clear = not (has_fields or held)
            is_clear &= len(table.values(fitting[0])) < max(20, 0.8 * len(table.lines))
    if len(fitting) > 1 or not is_clear:
        named = [table.headers[n] for n in fitting] + [FLAGS] * (len(flags) > 1)
        problem = f"{table.path.name} does not say which is the class column."
        offer = choose_from([*named[:12], NO_CLASS])
        raise ColumnError(f"{problem} {offer}", table.headers, columns.choices)
    columns.label = next(iter(fitting), None)


def _guesses(table: Table, among: list[int]) -> list[int]:
    return [n for n in among if table.is_guessed(n) and not _is_field(table.keys[n])]


def _may_be_truth(table: Table, n: int, guess: int) -> bool:
    """Its header says so, or the guess is right in some row."""
    agreeing = (key(line.cells[n]) == key(line.cells[guess]) != "" for line in table.lines)
    name = table.keys[n]
    return bool(known.VERIFIED.match(name) or known.TRUTH.fullmatch(name)) or any(agreeing)


def _distinct(table: Table, among: list[int]) -> list[int]:
    """Without the columns of numbers that only count off the names in another column."""
    numbers = [n for n in among if all(number(value) is not None for value in table.values(n))]

    def repeats(n: int, names: int) -> bool:
        pairs = {
            (a.strip(), b.strip()) for a, b in zip(*map(table.column, (n, names)), strict=True)
        }
        return 1 < len(pairs - {("", "")}) == len(table.values(n)) == len(table.values(names))

    worded = [n for n in among if n not in numbers]
    return [n for n in among if n in worded or not any(repeats(n, other) for other in worded)]


def _is_field(name: str) -> bool:
    return bool(known.SITE.fullmatch(name) or known.FIELD.fullmatch(name))


def _may_be_class(table: Table, n: int) -> bool:
    name, values = table.keys[n], table.values(n)
    measures = (known.MEASURE, known.COUNT, known.CONFIDENCE, known.BOX)
    if _is_field(name) or any(pattern.fullmatch(name) for pattern in measures):
        return False
    if is_split(table, n) or table.names_images(n) or all(map(_DATE.fullmatch, values)):
        return False
    amounts = [number(value) for value in values]
    return None in amounts or all(amount % 1 == 0 for amount in amounts if amount is not None)


def _is_flag(table: Table, n: int) -> bool:
    values = table.values(n)
    if not 0 < len(values) < 8 or re.fullmatch(
        r"column\d+|id|index|unnamed\d*|.*weight", table.keys[n]
    ):
        return False
    ticks = {tick(value) for value in values if value.lower() not in known.GAPS}
    return bool(ticks) and None not in ticks


def _are_counts(table: Table, n: int) -> bool:
    """A slip such as `2+` is its own row's fault."""
    filled = [value for value in table.values(n) if value.lower() not in known.GAPS]
    return 2 * sum(table.count(value) is not None for value in filled) >= len(filled)


def _are_shares(table: Table, n: int) -> bool:
    """A bare "score" may be a grade. Words among the numbers change nothing."""
    values = [x for v in table.values(n) if v not in known.GAPS and (x := number(v)) is not None]
    is_bare = table.keys[n].startswith("score")
    return not is_bare or (bool(values) and all(0 <= x <= 1 for x in values))
