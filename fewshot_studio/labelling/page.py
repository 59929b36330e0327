"""A question as it is on screen: what each tile shows, and the decision that an answer makes.

A tile keeps the suggestion that it first showed, so that what a person checked is what is saved.
It changes only when it had none, or when a class is made or lost. It then counts as changed, and
is left out of the next confirmation of many tiles.
"""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.engine.outlook import Outlook
from fewshot_studio.errors import InputError
from fewshot_studio.labelling.counts import held_counts
from fewshot_studio.labelling.decisions import Decision, Verb
from fewshot_studio.labelling.identical import followers
from fewshot_studio.labelling.questions import Question
from fewshot_studio.labelling.units import Units, named_backgrounds
from fewshot_studio.store import Aside, Catalog, Standing, Store
from fewshot_studio.store.database import Ids, Ints, Mask
from fewshot_studio.store.tags import NO, UNDECIDED, Tags

NO_PROPOSAL = -1
UNLIKE_ANY = -2
_TILE = np.dtype(
    [
        *[(name, "i4") for name in ("kept", "asked", "rival")],
        ("chance", "f4"),
        *[(name, "?") for name in ("is_kept", "seen", "changed", "answered")],
    ]
)
_BLANK = np.array((NO_PROPOSAL, NO_PROPOSAL, -1, np.nan, False, False, False, False), _TILE)


class State(Protocol):
    """The project as it is now. The suggestions' arrays are as long as the catalog's."""

    @property
    def catalog(self) -> Catalog: ...
    @property
    def outlook(self) -> Outlook: ...
    @property
    def tags(self) -> Tags: ...
    @property
    def units(self) -> Units | None:
        """None if every image stands alone."""


class Page:
    """Tiles are known by the id of the image that heads them."""

    def __init__(self, state: State, question: Question) -> None:
        self._state = state
        self._taught = set(np.unique(state.catalog.class_id[state.catalog.labelled]).tolist())
        self._all: NDArray[Any] = np.zeros(0, _TILE)
        self.follow(question)

    def follow(self, question: Question) -> None:
        """Take a newer form of the question. What was shown and answered stays."""
        self.question, ids = question, question.images
        given = {"asked": question.proposals, "rival": question.rivals, "chance": question.chances}
        for name, values in given.items():
            if values is not None:
                is_free = ~self._tiles["seen"][ids] | (name == "rival")
                self._tiles[name][ids[is_free]] = values[is_free]

    def tiles(self, ids: Ints) -> Ints:
        """The first of `ids` from each unit. In a list, an empty frame yields to any other."""
        if not (units := self._units):
            return ids
        tiles, catalog = units.firsts(ids), self._state.catalog
        if self.question.is_list and not self.question.tag:
            empty = named_backgrounds(catalog)
            places = np.flatnonzero(np.isin(catalog.class_id[tiles], empty))
            frames, owners = self._covered(tiles[places])
            shown = catalog.shown_classes(self._state.outlook.best, frames)
            telling = np.flatnonzero(~np.isin(shown, [-1, *empty]))[::-1]
            tiles[places[owners[telling]]] = frames[telling]
        return tiles

    def frames(self, tile: int) -> Ints:
        """The images that a tile stands for, in time order."""
        return units.frames(tile) if (units := self._units) else np.array([tile])

    def images(self, tiles: Ints) -> Ints:
        """Every image that the tiles stand for."""
        return self._covered(self.tiles(tiles))[0]

    def sighted(self, tiles: Ints) -> Ints:
        """The images that a count on the tiles is about: not their units' other sightings."""
        frames, owners = self._covered(tiles := self.tiles(tiles))
        is_other = self._is_other(frames, self.proposals(tiles)[owners])
        return frames[~is_other | (frames == tiles[owners])]

    def proposals(self, tiles: Ids) -> Ints:
        """What each tile shows: a class id, `NO_PROPOSAL` or `UNLIKE_ANY`."""
        ids, catalog = np.asarray(tiles, np.int64), self._state.catalog
        known, standing = self._tiles[ids], catalog.standing[ids]
        if self.question.proposals is None:
            guesses = np.where(known["is_kept"], known["kept"], self._suggestions(ids))
            guesses = np.where(standing == Standing.ACCEPTED.value, catalog.class_id[ids], guesses)
        else:
            guesses = known["asked"]
        guesses = np.where(guesses >= 0, catalog.follow(np.maximum(guesses, -1)), guesses)
        shown = np.where(standing > Standing.ACCEPTED.value, catalog.class_id[ids], guesses)
        is_hidden = (catalog.aside[ids] > 0) | (self.question.blind & ~known["answered"])
        return np.where(is_hidden, NO_PROPOSAL, shown)

    def has_proposal(self, tiles: Ids) -> bool:
        """Whether any of the tiles shows something to agree with."""
        question, shown = self.question, self.proposals(tiles)
        if len(shown := shown[shown >= 0]) and question.together and (shown != shown[0]).any():
            return False  # Copies that were imported under several classes need one.
        return bool(question.tag or question.of_no_class or len(shown))

    def rivals(self, tiles: Ids) -> Ints:
        """For each tile, a class that looks likelier than the one that it shows, or -1."""
        ids = np.asarray(tiles, np.int64)
        known, shown, is_guess = (
            self._tiles[ids],
            self.proposals(ids),
            self._state.catalog.awaits_class(ids),
        )
        rivals = np.where(is_guess, self._suggestions(ids), known["rival"])
        is_told = ~known["answered"] & (not self.question.blind and not self.question.tag)
        return np.where(is_told & (np.minimum(rivals, shown) >= 0) & (rivals != shown), rivals, -1)

    def marks(self, tiles: Ints, store: Store, shown: Ints) -> list[list[str]]:
        """What each tile's class does not tell: its unit's other classes, count, note and tags.

        `shown` has the classes on the tiles.
        """
        catalog, (frames, owners) = self._state.catalog, self._covered(tiles)
        found = [list[str]() for _ in tiles]
        for place in np.flatnonzero(self._is_other(frames, shown[owners])):
            found[owners[place]].append(
                f"+ {catalog.classes[catalog.class_id[frames[place]]].name}"
            )
        counts = held_counts(store, self._state.units or Units.alone(0)).of(frames)
        said = zip(owners, counts, store.notes.texts(frames), store.tags.of(frames), strict=True)
        for owner, count, text, tags in said:
            found[owner] += [f"× {count}"] * (count is not None) + ["note"] * bool(text) + tags
        return [[*dict.fromkeys(words)] for words in found]

    def chance(self, tile: int) -> float:
        """For a tag's question: the chance of yes that the tile shows, or NaN."""
        return float(self._tiles["chance"][tile])

    def has_changed(self, tiles: Ids | int) -> Mask:
        known = self._tiles[tiles]
        return known["changed"] & ~known["answered"]

    def is_answered(self, tiles: Ids | int) -> Mask:
        return self._tiles["answered"][tiles]

    def show(self, tiles: Ints, whole: Ids) -> None:
        """`tiles` are about to be drawn, and those in `whole` can be seen in full."""
        known, catalog = self._tiles, self._state.catalog
        known["seen"][whole] = True
        if self.question.proposals is not None or self.question.tag:
            return
        best = self._state.outlook.best
        if new := {each for each in catalog.classes.keys() - self._taught if (best == each).any()}:
            self._taught |= new
            known["is_kept"] = False
        is_kept = known["is_kept"][tiles] & (
            catalog.follow(np.maximum(known["kept"][tiles], -1)) >= 0
        )
        ids = tiles[~is_kept & catalog.awaits_class(tiles)]
        before, now = known["kept"][ids], self._suggestions(ids)
        known["changed"][ids] |= (now >= 0) & (before != NO_PROPOSAL) & (before != now)
        known["kept"][ids], known["is_kept"][ids] = now, now >= 0

    def decision(self, verb: Verb, tiles: Ids, name: str | None = None) -> Decision:
        """The decision for an answer about tiles, with all the frames that it covers."""
        question, ids = self.question, self.tiles(np.asarray(tiles, np.int64))
        if question.blind and verb not in (Verb.NAME, Verb.NO_CLASS, Verb.REMOVE):
            raise InputError(
                "This image needs an answer. If you cannot tell, give your best guess."
            )
        at_once = len(ids) > 1
        if verb is Verb.AGREE and at_once:
            return self.confirmation(ids)
        return self._decision(verb, ids, at_once, name)

    def confirmation(self, tiles: Ints) -> Decision:
        """Agree with many tiles. Those that have changed are left for another look."""
        if self.question.blind:
            return self.decision(Verb.AGREE, tiles)
        ids = tiles[~self._tiles["changed"][tiles] & ~self.is_answered(tiles)]
        return self._decision(Verb.AGREE, ids, at_once=True)

    def tag_decision(self, tag: str, tiles: Ids) -> Decision:
        """Turn a tag off if all the tiles show it, and otherwise on."""
        ids = self.tiles(np.asarray(tiles, np.int64))
        return Decision(Verb.TAG, self.images(ids), tag, int(not self._shows(tag, ids).all()))

    def note(self, tiles: Ids, decision: Decision) -> None:
        """An answer about `tiles` was committed as `decision`."""
        if self.question.tag == (decision.name if decision.verb is Verb.TAG else None):
            # A copy's tile still takes its key, or the page would turn one key early.
            images = np.asarray(decision.images)[~np.isin(decision.images, decision.copies)]
            self._tiles["answered"][images] = decision.verb is not Verb.CLEAR
        if decision.verb is Verb.AGREE:
            self._tiles["changed"][tiles] = False

    def reopen(self, images: Ids) -> None:
        """What was said of these images has been undone."""
        self._tiles["answered"][images] = False

    def answered(self) -> Ints:
        return np.flatnonzero(self._tiles["answered"])

    @property
    def _units(self) -> Units | None:
        return None if self.question.by_frame else self._state.units

    @property
    def _tiles(self) -> NDArray[Any]:
        if (lacking := self._state.catalog.size - len(self._all)) > 0:
            # As bytes, because NumPy copies records a field at a time.
            grown = bytearray(_BLANK.tobytes()) * (len(self._all) + lacking)
            grown[: self._all.nbytes] = self._all.tobytes()
            self._all = np.frombuffer(grown, _TILE)
        return self._all

    def _suggestions(self, ids: Ints) -> Ints:
        catalog, outlook = self._state.catalog, self._state.outlook
        return np.where(outlook.is_novel(ids), UNLIKE_ANY, catalog.follow(outlook.best[ids]))

    def _is_other(self, frames: Ints, shown: Ints) -> Mask:
        """Whether each frame was given a class that is neither `shown` nor a background."""
        given = (catalog := self._state.catalog).class_id[frames]
        is_other = catalog.labelled[frames] & (given != shown)
        return is_other & ~np.isin(given, named_backgrounds(catalog) if is_other.any() else [])

    def _shows(self, tag: str, ids: Ints) -> Mask:
        said = self._state.tags.said(tag)[ids]
        is_proposed = (tag == self.question.tag) & (self._tiles["chance"][ids] >= 0.5)
        return np.where(said == UNDECIDED, is_proposed, said > 0)

    def _tag_answer(self, tag: str, verb: Verb, ids: Ints, at_once: bool) -> Decision:
        """The tiles show the tag and no class, so it is the tag that is agreed with or cleared."""
        if agrees := verb in (Verb.AGREE, Verb.ACCEPT):
            ids = ids[(~self.is_answered(ids) & self._tiles["seen"][ids]) | (not at_once)]
        images, owners = self._covered(ids)
        said = self._state.tags.said(tag)[images].astype(np.int64)
        if agrees:
            said = np.where(said == UNDECIDED, self._shows(tag, ids)[owners], said)
        elif verb is not Verb.SKIP:
            said[:] = UNDECIDED if verb is Verb.CLEAR else NO
        return Decision(Verb.TAG, images, tag, said)

    def _decision(self, verb: Verb, ids: Ints, at_once: bool, name: str | None = None) -> Decision:
        question, agrees = self.question, verb in (Verb.AGREE, Verb.ACCEPT)
        if question.tag and verb not in (Verb.NAME, Verb.REMOVE):
            return self._tag_answer(question.tag, verb, ids, at_once)
        if agrees and question.of_no_class:
            ids, verb = ids[self._state.catalog.aside[ids] == Aside.NO_CLASS], Verb.NO_CLASS
        shown = self.proposals(ids)
        if agrees and not question.of_no_class:
            ids, shown = ids[shown >= 0], shown[shown >= 0]
        (images, owners), catalog = self._covered(ids), self._state.catalog
        # A frame that was decided by itself stays as it is, unless it is like the tile that is
        # being corrected, or its whole unit is being cleared.
        is_firm = catalog.standing[images] == Standing.LABEL
        is_firm |= catalog.aside[images] == Aside.NO_CLASS
        is_like = (catalog.class_id[images] == catalog.class_id[ids][owners]) | (verb is Verb.CLEAR)
        stacked = self._units.stacked if self._units else ()
        is_hidden = np.isin(images, stacked) & (images != ids[owners])
        if question.blind:  # A check asks about the tile, not about the stack's label.
            is_like &= ~is_hidden
        follows = ~is_firm | (is_like & ~catalog.awaits_class(ids)[owners]) | (verb is Verb.REMOVE)
        images, owners, is_hidden = images[follows], owners[follows], is_hidden[follows]
        copies, twins = followers(
            catalog, self._state.units, verb, images if question.copies_follow else images[:0]
        )
        images, owners, is_hidden = (
            np.append(images, copies),
            np.append(owners, owners[twins]),
            np.append(is_hidden, is_hidden[twins]),
        )
        seen = self._tiles["seen"][ids][owners] if at_once else True
        # A doubt that is settled must be settled for the whole stack, or it would come back.
        hidden = () if question.reviews else images[is_hidden]
        return Decision(
            verb,
            images,
            name,
            np.maximum(shown, -1)[owners],
            at_once,
            seen,
            question.reviews,
            question.audit,
            question.outdated[~self.is_answered(question.outdated)],
            hidden,
            copies,
        )

    def _covered(self, ids: Ints) -> tuple[Ints, Ints]:
        """All the tiles' frames, and each one's place among the tiles."""
        units, places = self._units, np.arange(len(ids))
        if not units or not len(ids):
            return ids, places
        is_known = ids < len(units.leader)  # The rest were added a moment ago.
        owners = np.repeat(places[is_known], units.size[ids[is_known]])
        images = np.append(units.led_by(units.leader[ids[is_known]]), ids[~is_known])
        return images, np.append(owners, places[~is_known])
