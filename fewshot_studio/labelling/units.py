"""Units: images that are decided together. They are a function of the project file alone."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.errors import InputError
from fewshot_studio.images.bursts import RAPID_GAP, find_bursts, scenes
from fewshot_studio.store import Catalog, Store
from fewshot_studio.store.columns import Column
from fewshot_studio.store.database import Ids, Ints, Mask
from fewshot_studio.store.facts import PROJECT, Kind
from fewshot_studio.store.fields import CAMERA, is_built_in
from fewshot_studio.store.history import Edit
from fewshot_studio.store.places import Placed
from fewshot_studio.wording import counted

USUAL_GAP = 60.0
UNIT_FIELD = "unit"
RULE = Kind.RULE, "units"
_LONG_BURST = 100
_ABSENT = {
    "empty", "blank", "nothing", "none", "background", "false trigger", "no animal", "no animals",
    "empty frame", "empty image", "false positive", "misfire", "no detection", "no species",
    "leer", "leeg", "vide", "vacío", "vacía", "vazio", "vuoto", "tomt", "tyhjä", "puste", "пусто",
}  # fmt: skip
_SOUND = {"negative", "ok", "good", "normal", "pass", "no defect", "free", "healthy"}


@dataclass(frozen=True)
class Rule:
    """With both, frames must share the field and be a burst. With neither, there are no units."""

    gap: float | None = None
    """The most seconds between two frames of a burst."""
    by: str | None = None
    """A field whose value the images of a unit share."""

    def __bool__(self) -> bool:
        return self.gap is not None or self.by is not None


@dataclass(frozen=True, eq=False)
class Units:
    """Arrays are by image id. An image that is alone, or was removed, is a unit of one."""

    leader: Ints
    """The first frame of each image's unit."""
    _rank: Ints
    """Orders the frames of a unit."""
    warnings: tuple[str, ...] = ()
    """Sentences on the clocks that could not be trusted."""
    stacked: Ids = ()
    """The images that were `joined` for their looks alone."""

    @classmethod
    def alone(cls, size: int) -> "Units":
        return cls(ids := np.arange(size), ids)

    @classmethod
    def sharing(cls, key: Ints, rank: Ints) -> "Units":
        """Images join if their keys are equal and not negative."""
        order = np.lexsort((rank, key))
        starts = np.append(True, np.diff(key[order]) != 0) | (key[order] < 0)
        leader = np.empty(len(key), np.int64)
        leader[order] = order[starts][np.cumsum(starts) - 1]
        return cls(leader, rank)

    @cached_property
    def size(self) -> Ints:
        """The number of frames in each image's unit."""
        return np.bincount(self.leader)[self.leader]

    @cached_property
    def joins_any(self) -> bool:
        return bool((self.leader != np.arange(len(self.leader))).any())

    def frames(self, image: int) -> Ints:
        """The image's unit, in time order."""
        if image >= len(self.leader) or self.size[image] == 1:
            return np.array([image], np.int64)
        order, starts = self._runs
        start = starts[self.leader[image]]
        return order[start : start + self.size[image]]

    def firsts(self, ids: Ints) -> Ints:
        """The first of `ids` from each unit. Images that were added since stand alone."""
        leaders = np.where(ids < len(self.leader), self.leader.take(ids, mode="clip"), ids)
        first, places = np.empty(leaders.max(initial=0) + 1, np.int64), np.arange(len(ids))
        first[leaders] = len(ids)
        np.minimum.at(first, leaders, places)
        return ids[first[leaders] == places]

    def leaders(self, ids: Ids) -> Ints:
        """One leader for each unit that the images belong to, in the order met."""
        return self.leader[self.firsts(np.asarray(ids, np.int64))]

    def whole(self, ids: Ids) -> Ints:
        """Every frame of the images' units, unit by unit."""
        return self.led_by(self.leaders(ids))

    def led_by(self, leaders: Ints) -> Ints:
        if not self.joins_any:
            return leaders
        (order, starts), sizes = self._runs, self.size[leaders]
        shifts = np.repeat(starts[leaders] - (np.cumsum(sizes) - sizes), sizes)
        return order[shifts + np.arange(len(shifts))]

    def joined(self, stacks: Iterable[Ids]) -> "Units":
        """With stacks of near-duplicates as units too. A frame of a unit stays in that unit.

        A fixed camera's frames all look nearly alike, so stacks must never merge its bursts.
        """
        key = np.where(self.size > 1, self.leader, -1)
        for stack in stacks:
            ids = np.asarray(stack, np.int64)
            if len(ids := ids[self.size[ids] == 1]):
                key[ids] = ids[0]
        stacked = np.flatnonzero((key >= 0) & (self.size == 1))
        return replace(Units.sharing(key, self._rank), warnings=self.warnings, stacked=stacked)

    @cached_property
    def _runs(self) -> tuple[Ints, Ints]:
        """All ids, unit by unit, and where each leader's frames start among them."""
        sizes = np.bincount(self.leader, minlength=len(self.leader))
        return np.lexsort((self._rank, self.leader)), np.cumsum(sizes) - sizes


def rule_of(store: Store) -> Rule:
    [stored] = store.facts.column(*RULE).of([PROJECT])
    return Rule(**json.loads(stored)) if stored else Rule()


def set_rule(store: Store, edit: Edit, rule: Rule) -> None:
    text = json.dumps(asdict(rule)) if rule else None
    store.facts.set(edit, *RULE, [PROJECT], [text])


def checked_rule(store: Store, gap: object, by: object) -> Rule:
    if gap is not None and not (isinstance(gap, int | float | np.number) and 0 <= gap < np.inf):
        raise InputError(f"The gap is a number of seconds, 0 or more, not {gap!r}.")
    field = None if by is None else store.fields.existing(by)
    return Rule(None if gap is None else float(gap), field)


def units_of(store: Store, rule: Rule | None = None) -> Units:
    """The project's units, or those that another rule would give.

    It is the same object for as long as they do not change.
    """
    fields = store.fields
    with store.database.lock:
        key, rule = (Units, rule is None), rule_of(store) if rule is None else rule
        present = store.catalog.present
        if not rule:
            return fields.remembered(Units.alone, Units.alone, len(present))
        shared = fields.column(rule.by) if rule.by else None
        sources = store.places.current(), fields.times(), fields.column(CAMERA), shared
        return fields.remembered(key, _by_rule, rule, present, *sources)


def scenes_of(store: Store) -> Ints:
    """By image id: a number that a rapid burst shares. With or without units, no test splits it."""
    leader = units_of(store, Rule(RAPID_GAP)).leader
    return scenes(leader, store.fields.times()[: len(leader)])


def telling_gap(store: Store) -> float | None:
    """The longest of a few gaps at which a fair share of the images fall into short bursts."""
    present = store.catalog.present
    if np.isnat(store.fields.times()).all():
        return None
    for gap in (USUAL_GAP, 10.0, 2.0):
        sizes = units_of(store, Rule(gap)).size[: len(present)][present]
        in_bursts, in_long_ones = (sizes > 1).sum(), (sizes > _LONG_BURST // 3).sum()
        if (1 / sizes[sizes > 1]).sum() < 2.5 and not in_long_ones:
            return None
        if in_long_ones <= 0.2 * in_bursts:
            return gap if in_bursts >= 0.1 * len(sizes) else None
    return None


def _by_rule(
    rule: Rule,
    present: Mask,
    placed: Placed,
    times: NDArray[np.datetime64],
    cameras: Column,
    shared: Column | None,
) -> Units:
    size = len(present)  # Another process may have added images since.
    rank = np.argsort(np.lexsort((placed.rank[:size], times[:size])))
    key = np.where(present, shared.codes[:size] if shared else 0, -1)
    if rule.gap is None:
        return Units.sharing(key, rank)
    every = np.flatnonzero(key >= 0)
    # The crops of a herd have one time, which must not pass for a clock that stood still.
    frames, frame_of = np.unique(placed.files(every, key[every]), return_inverse=True)
    source = key[ids := every[frames]]
    for codes in (placed.folder[ids], cameras.codes[ids] + 1):
        _, source = np.unique(source * (codes.max(initial=0) + 1) + codes, return_inverse=True)
    bursts = find_bursts(source, times[ids], placed.rank[ids], rule.gap)
    key[every] = bursts.key[frame_of]
    units = Units.sharing(key, rank)
    doubts = {
        "No capture time, so left alone": bursts.untimed,
        "The clock was unset or stood still, so left alone": bursts.stopped,
        "Kept apart from other frames of the same time, as a clock was reset or two cameras "
        "share the folder": bursts.overlapping,
        "Joined by the clock alone, as the file names are not in time order; check that the "
        "folder holds one camera": bursts.by_clock_alone,
        f"In bursts of over {_LONG_BURST} frames, perhaps a time-lapse that needs a shorter "
        "gap": units.size[ids] > _LONG_BURST,
    }
    warnings = [_warning(what, ids[where], placed) for what, where in doubts.items() if where.any()]
    return replace(units, warnings=tuple(warnings))


def _warning(what: str, ids: Ints, placed: Placed) -> str:
    first, *others = np.unique(placed.folder[ids]).tolist()
    more = f" and {counted(len(others), 'other folder')}" if others else ""
    return f"{what}: {counted(len(ids), 'image')} in {'/'.join(placed.folders[first])}{more}."


def background_class(catalog: Catalog) -> int:
    """The class that most likely means "nothing here", or -1.

    It is known by its name, or else guessed from its holding most of the examples. That may be
    the commonest animal, so whatever hides a class or moves a count goes by `named_backgrounds`.
    """
    if named := named_backgrounds(catalog):
        return named[0]
    counts = np.bincount(catalog.class_id[catalog.labelled], minlength=1)
    return int(counts.argmax()) if 2 * counts.max() > counts.sum() else -1


def named_backgrounds(catalog: Catalog) -> list[int]:
    """The classes such as `empty`, and then those such as `ok`."""
    sound = [each.id for each in catalog.classes.values() if _plain(each.name) in _SOUND]
    return absent_classes(catalog) + sound


def absent_classes(catalog: Catalog) -> list[int]:
    """Those that say that there is nothing to count."""
    return [each.id for each in catalog.classes.values() if _plain(each.name) in _ABSENT]


def is_background(catalog: Catalog, name: str) -> bool:
    """For a class that may be new."""
    known = catalog.find_class(name)
    return _plain(name) in _ABSENT | _SOUND or bool(known and known.id == background_class(catalog))


def _plain(name: str) -> str:
    return name.strip().casefold().replace("_", " ").replace("-", " ")


def unit_classes(units: Units, classes: Ints, catalog: Catalog) -> Ints:
    """The class of each image's unit, from each image's class (or -1).

    An animal may be in one frame only, so any class beats the background. Then the class with the
    most frames wins, and then the rarer one.
    """
    if not units.joins_any:
        return classes
    ids, width = np.flatnonzero(classes >= 0), int(classes.max()) + 1
    pairs, frames = np.unique(units.leader[ids] * width + classes[ids], return_counts=True)
    leaders, given = np.divmod(pairs, max(width, 1))
    rarity = -np.bincount(classes[ids])[given]
    telling = ~np.isin(given, named_backgrounds(catalog) or background_class(catalog))
    order = np.lexsort((rarity, frames, telling, ~np.isin(given, absent_classes(catalog)), leaders))
    best = order[np.diff(leaders[order], append=-1) != 0]
    by_leader = np.full(len(units.leader), -1)
    by_leader[leaders[best]] = given[best]
    return by_leader[units.leader[: len(classes)]]


def unit_names(store: Store, ids: Ids) -> list[str] | None:
    """For exports: each image's unit, by its field or first frame. None if there are no units."""
    with store.database.lock:
        if not (rule := rule_of(store)):
            return None
        leaders = units_of(store).leader[np.asarray(ids, np.int64)]
        names = list(store.files.names(leaders))
        if rule.by and rule.gap is None:
            shared = store.fields.column(rule.by).of(leaders)
            names = [str(value or name) for value, name in zip(shared, names, strict=True)]
    seen: dict[str, dict[int, int]] = {}
    # Two cards may use the same folder and file names.
    for place, (name, leader) in enumerate(zip(names, leaders.tolist(), strict=True)):
        namesakes = seen.setdefault(name, {})
        if number := namesakes.setdefault(leader, len(namesakes)):
            names[place] = f"{name} ({number + 1})"
    return names


def fits(store: Store, rule: Rule, names: Mapping[int, str]) -> bool:
    """Whether the rule joins just those of these images that have equal names."""
    leaders = units_of(store, rule).leader[list(names)].tolist()
    pairs = set(zip(leaders, names.values(), strict=True))
    return len(pairs) == len(set(leaders)) == len(set(names.values()))


def restore(store: Store, edit: Edit, named: Mapping[int, str]) -> None:
    """For imports: make the images with equal names into units, unless they already are."""
    now = rule_of(store)
    by_fields = [Rule(by=name) for name in store.fields.given() if not is_built_in(name)]
    if fits(store, now, named):
        return
    fitting = (rule for rule in (Rule(gap=USUAL_GAP), *by_fields) if fits(store, rule, named))
    if not now and (rule := next(fitting, None)):
        set_rule(store, edit, rule)
        return
    # The images that the file leaves out keep their units.
    if now and (now.gap is not None or str(now.by).casefold() != UNIT_FIELD):
        others = np.flatnonzero(units_of(store).size > 1)
        store.fields.set(edit, UNIT_FIELD, others, unit_names(store, others) or [])
    store.fields.set(edit, UNIT_FIELD, list(named), list(named.values()))
    set_rule(store, edit, Rule(by=store.fields.existing(UNIT_FIELD)))
