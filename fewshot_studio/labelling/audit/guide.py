"""Chooses the next round of questions: to teach, to correct the doubtful, or to check blind.

Nothing here bears on whether the bound is true, only on how soon it is reached.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.labelling.adviser import Adviser, among
from fewshot_studio.labelling.audit import forecast, planning
from fewshot_studio.labelling.audit.evidence import Account, Reals, draw
from fewshot_studio.labelling.audit.facts import births
from fewshot_studio.labelling.audit.planning import Plan
from fewshot_studio.labelling.audit.situation import FEW, Situation
from fewshot_studio.labelling.audit.terms import ACCEPTED, TABLE
from fewshot_studio.store import Aside, Standing
from fewshot_studio.store.audits import Kind, Round
from fewshot_studio.store.database import Ints, Mask

# The engine is consulted once a round. A round adds this share to the examples.
_GROWTH, _LARGEST_ROUND = 0.06, 300
_REMEMBERED = 600  # So many of the latest answers correct the engine's confidence.
_PAGED_FROM = 24  # Pages are made from at least so many of the images to correct.
_FEWEST_DRAWS, _MOST_DRAWS = 12, 60
# Checks that begin too early can be broken off, but corrections that were not needed are spent.
_HOPE = 0.85
_WARINESS = 0.15  # Each account that was given up shows that the risks were taken too lightly.
_WELL_TAUGHT = 700  # From about so many examples, the engine's own confidence is the better guide.
# By then the checks begin with most of the budget spent, and a few more errors would double them.
_CAUTION = 1.25
# The chance that a confirmed or imported class is wrong, where other labels do or do not doubt it.
_DOUBTED, _UNDOUBTED = 0.5, 0.01


@dataclass(frozen=True)
class _Course:
    plan: Plan
    account: Account
    ranked: Ints
    """The images that bear on the goal, the likeliest errors that can be asked about first."""
    risks: Reals


def next_round(now: Situation, adviser: Adviser, random: np.random.Generator) -> Round | None:
    """None when an audit of the accepted images has no prospect of passing."""
    guesses, risks = guesses_of(now, adviser)
    renewed = replace(now, guesses=guesses)  # A guess that changes loses its exposure.
    frame = np.flatnonzero(now.covered & ~renewed.unguessed)
    account = now.evidence.accounts[-1].number

    def made(kind: Kind, images: Ints, drawn: Ints, **plan: Any) -> Round:
        none, chances = np.zeros(len(images), np.uint8), risks[images[drawn]].astype(np.float32)
        arrays = images, guesses[images], none, none, drawn, chances
        return Round(kind, now.audit, len(now.catalog.history), account, *arrays, plan)

    def asking(kind: Kind, asked: Ints, looks: float, **more: Any) -> Round:
        # Once there are checks, each round holds the guesses that ending would accept.
        images = np.union1d(asked, frame if now.own_checks else asked)
        return made(kind, images, np.searchsorted(images, asked), looks=looks, **more)

    if len(found := _look_alikes(now, adviser)):
        sought = now.examples[now.leads].tolist()
        return asking(Kind.SEARCH, found, max(forecast.looks_left(now), len(found)), sought=sought)
    if renewed.is_proved:
        images = np.flatnonzero(renewed.frame) if now.terms.of == ACCEPTED else frame
        return made(Kind.CHECK, images, frame[:0], looks=0, error=0)
    if len(lost := now.lost):
        return asking(Kind.TEACH, lost, max(forecast.looks_left(now), len(lost)), lost=True)
    chances = np.where(renewed.unguessed, 1.0, _chances(now, risks))
    if now.terms.of == ACCEPTED and now.own_checks and not any(now.answered):
        chances = np.minimum(chances, now.own_checks[-1].plan["error"])  # Nothing calls for a cut.
    # An audit of the accepted images goes on for as long as some luck would see it through.
    courses = (_best_course(renewed, chances / luck, now.kept) for luck in (1, 3))
    if (course := next(filter(None, courses), None)) is None:
        return None
    if now.due:  # An earlier audit's draws come first, so this round holds only the forecast.
        looks = forecast.of_plan(course.plan, course.plan.cut, 0) - len(now.due[1])
        return asking(Kind.TEACH, frame[:0], max(looks, 0))
    kept = _to_keep(renewed, course)
    for_last = len(kept) + len(now.kept)
    if now.terms.of == ACCEPTED:
        frame = np.sort(course.ranked[course.plan.cut :])
    elif direct := _direct_questions(renewed, course, adviser, len(kept)):
        cut = max(course.plan.cut - min(len(kept), _PAGED_FROM), 0)
        return asking(*direct, forecast.of_plan(course.plan, cut, for_last))
    elif len(kept):
        course = _best_course(renewed, chances, kept) or course

    plan = course.plan
    weights, stakes = _weights_and_stakes(course, frame, now.catalog.missing)
    count = min(int(np.clip(plan.checks / 3, _FEWEST_DRAWS, _MOST_DRAWS)), math.ceil(plan.checks))
    drawn, error = draw(weights, max(count, 1), random), float(chances[frame].mean())
    looks = forecast.of_checks(plan, for_last)
    check = made(Kind.CHECK, frame, drawn, looks=looks, error=error, kept=kept.tolist())
    return replace(check, account=course.account.number, weights=weights, stakes=stakes)


def _to_keep(now: Situation, course: _Course) -> Ints:
    """The doubtful images to name after the checks, so that late errors cannot multiply the work.

    Some outweigh an error in the last check. Where errors will more than double the checks there
    are more, up to a small share of the work so far, since they come too late to teach the engine.
    """
    plan, ranked, terms = course.plan, course.ranked, now.terms
    if now.own_checks or terms.of != TABLE or terms.missed:
        return ranked[:0]
    wanted = 0.4 * plan.fewest + np.clip(2 * plan.checks - 4 * plan.fewest, 0, now.taught / 20)
    count = min(int(wanted), len(ranked) // 4)
    return ranked[now.askable[ranked] & (now.evidence.accounts[0].exposure[ranked] == 0)][:count]


def _weights_and_stakes(course: _Course, frame: Ints, missing: Mask) -> NDArray[np.uint8]:
    """The least exposed guesses are the likeliest to be drawn, so that all come level."""
    stakes = np.zeros(len(course.account.exposure))
    stakes[course.ranked] = planning.stakes_for(course.risks, course.plan.price)
    if (stakes * ~missing)[frame].any():  # Nobody could answer a check that has no picture.
        stakes *= ~missing
    stakes, had = stakes[frame], course.account.exposure[frame]
    lack = np.maximum(max(course.plan.level, 1.1 * had[stakes > 0].min()) - had, 0)
    rates = np.divide(lack, stakes, out=np.zeros(len(frame)), where=stakes > 0)
    return np.array([np.ceil(255 * (rates / rates.max())), 256 * stakes], np.uint8)


def guesses_of(now: Situation, adviser: Adviser) -> tuple[Ints, Reals]:
    """Each image's class as things stand, and the chance that it is wrong."""
    catalog, outlook = now.catalog, adviser.outlook()
    # The engine may have seen a later state of the file, with more images or classes.
    best = catalog.becomes.take(outlook.best[: catalog.size], mode="clip")
    risks = 1 - outlook.confidence[: catalog.size].astype(np.float64)
    if (suggested := now.covered & (best >= 0) & catalog.open_to_guess).sum() > _FEWEST_DRAWS:
        # Doubt that is spread over every image alike is left for the checks to measure.
        risks = np.maximum(risks - 0.9 * np.quantile(risks[suggested], 0.1), 0)
    if now.terms.of == ACCEPTED and now.own_checks:
        # Its guesses stay as they were frozen, but none may swallow a class that has turned up.
        frozen = np.full(catalog.size, -1)
        frozen[now.own[-1].images] = catalog.follow(now.own[-1].guesses)
        frozen[np.isin(best, now.classes_since(now.own_checks[0].time))] = -1
        best, risks = frozen, np.where(best == frozen, risks, np.maximum(1 - risks, 0.5))
    is_kept = (catalog.standing >= Standing.UNVERIFIED) | ((best < 0) & catalog.accepted)
    risks = np.where(is_kept, _UNDOUBTED, risks)
    if (is_kept & now.askable).any():
        examples, rivals = adviser.doubts()
        risks[examples[(rivals >= 0) & among(~now.was_shown, examples)]] = _DOUBTED
    if (says_none := catalog.aside == Aside.NO_CLASS).any():
        newer = np.minimum(births(catalog)[best], now.facts.split_at[-1])
        fits_newer = (best >= 0) & (newer > catalog.current_row)  # And one has taken such images.
        risks[says_none] = np.where(fits_newer, _DOUBTED, _UNDOUBTED)[says_none]
    return np.where(is_kept | says_none, catalog.class_id, best), risks


def _direct_questions(
    now: Situation, course: _Course, adviser: Adviser, kept: int
) -> tuple[Kind, Ints] | None:
    """The images to teach with or to correct, unless it is time for checks."""
    plan, ranked = course.plan, course.ranked
    examples, is_exploring = now.taught, _is_exploring(now)
    size = min(max(FEW, round(_GROWTH * examples)), _LARGEST_ROUND)
    # Far from the end or in a large pool, what an answer teaches counts for more than the one
    # image that it corrects.
    is_large = len(ranked) > 20 * (examples + plan.looks)
    if is_exploring or plan.cut > (2 if is_large else 0.7 * examples):
        queue = adviser.queue(size if is_exploring else min(size, plan.cut))
        if len(queue := queue[among(now.askable, queue)]):
            return Kind.TEACH, queue
    # Images that are not embedded have no guess, and are wrong until the person names them.
    unguessed = ranked[now.unguessed[ranked]]
    is_blocked = len(unguessed) > now.terms.budget(now.size) or len(unguessed) == len(ranked)
    unguessed = unguessed[~now.catalog.missing[unguessed]]
    if len(unguessed) and (is_blocked or now.is_within_budget or now.askable[unguessed[0]]):
        return Kind.TEACH, unguessed[:size]
    # The last page of corrections can wait for the end, once others have tested the engine's risks.
    tested = sum(len(each.drawn) for each in now.rounds if each.kind is Kind.CORRECT)
    if plan.cut > 2 + min(kept, _PAGED_FROM, tested // 4):
        images = _unlike_errors(now, course, adviser, min(plan.cut, max(2 * size, _PAGED_FROM)))
        return Kind.CORRECT, _fullest_pages(images, now.facts.table[images], size)
    return None


def _unlike_errors(now: Situation, course: _Course, adviser: Adviser, count: int) -> Ints:
    """The likeliest errors, less those that correcting a look-alike would put right anyway."""
    images = course.ranked[: 4 * count]
    images = images[now.askable[images]]
    directions, risks = adviser.directions(images), course.risks[: len(images)] + 1e-9
    chosen = []
    for _ in range(min(count, len(images))):
        chosen.append(place := int(risks.argmax()))
        risks *= 1 - np.clip(directions @ directions[place], 0, 0.99) ** 6
        risks[place] = -np.inf
    return images[chosen]


def _fullest_pages(images: Ints, guesses: Ints, count: int) -> Ints:
    """Whole classes of `images` until there are `count`. Those that come early weigh more."""
    worth = np.bincount(guesses + 1, np.arange(1, len(images) + 1) ** -0.5)[guesses + 1]
    order = np.lexsort((guesses, -worth))
    last = order[:count][-1]
    return images[order[: np.flatnonzero(guesses[order] == guesses[last])[-1] + 1]][: 2 * count]


def _best_course(now: Situation, chances: Reals, kept: Ints) -> _Course | None:
    """The cheapest plan, with the present account or a new one."""
    evidence, terms = now.evidence, now.terms
    images = np.flatnonzero(now.covered & ((now.facts.table >= 0) | (terms.of == TABLE)))
    images = np.setdiff1d(images, kept, assume_unique=True)
    if terms.of == ACCEPTED and not (is_missing := now.catalog.missing[images]).all():
        images = images[~is_missing]
    can_cut = now.askable[images] | (terms.of == ACCEPTED)
    images = images[np.argsort(-chances[images] - can_cut, kind="stable")]
    latest, courses = evidence.accounts[-1], []
    accounts = [] if evidence.outdated > FEW else [latest]
    if latest.costs.any() or not accounts:
        accounts.append(evidence.blank_account(latest.number + 1))
    for account in accounts:
        goal, ranked, share = now.goal(account, images)
        risks, exposure = share * chances[ranked], account.exposure[ranked]
        if terms.of == TABLE:
            most_cut = int(now.askable[ranked].sum())
            plan = planning.cheapest(goal, risks, exposure, most_cut, now.taught)
            plan = plan or Plan(most_cut, rest := len(ranked) - most_cut, 8.0, np.inf, rest)
        else:
            # Checks from format 0001 prove less each, and must not use up the allowance.
            free = sum(each.plan.get("free", 0) for each in now.own_checks)
            left = terms.most_checks + free - len(now.answered)
            plan = planning.cheapest(goal, risks, exposure, len(ranked), None, left)
            if plan is None or plan.looks > 0.9 * len(ranked):
                continue
        courses.append(_Course(plan, account, ranked, risks))
    return min(courses, key=lambda each: each.plan.looks, default=None)


def _chances(now: Situation, risks: Reals) -> Reals:
    """How likely each guess is to be wrong, for planning, from the engine's `risks`."""
    doubt = 1 / (1 + (now.taught / _WELL_TAUGHT) ** 3)
    corrected = _HOPE * planning.recalibrated(risks, *_outcomes(now))
    wariness = 1 + _WARINESS * min(now.evidence.accounts[-1].number, 6)
    # However well it is taught, answers that show it to be too sure are heeded.
    heeded = _CAUTION * np.maximum(risks, corrected)
    return np.minimum(wariness * (doubt * corrected + (1 - doubt) * heeded), 1)


def _outcomes(now: Situation) -> tuple[Reals, Mask, Reals]:
    """For each guess that was put to the person: its risk, whether it was wrong, and its weight."""
    catalog, parts = now.catalog, [np.zeros((2, 0))]
    # While exploring, the classes that are yet to be met will be, before any plan is followed.
    born = births(catalog) if _is_exploring(now) else None
    for each in now.rounds:
        asked, guesses = each.asked, catalog.follow(each.guesses[each.drawn])
        is_known = (now.facts.answered_at[asked] >= each.time) | now.was_shown[asked]
        is_known &= (guesses >= 0) & catalog.present[asked]
        if born is not None:
            is_known &= born[now.examples[asked]] < each.time
        parts.append(np.stack([each.risks, now.examples[asked] != guesses])[:, is_known])
    risks, was_wrong = np.concatenate(parts, axis=1)[:, -_REMEMBERED:]
    age = np.arange(len(risks))[::-1]
    return risks, was_wrong > 0, np.exp(-age / (20 + 0.3 * now.taught))


def _is_exploring(now: Situation) -> bool:
    """Whether there are too few examples to trust the engine, or classes are still turning up."""
    examples = np.flatnonzero(now.examples >= 0)
    in_order = now.examples[examples[np.argsort(now.catalog.current_row[examples])]]
    firsts = np.sort(np.unique(in_order, return_index=True)[1])
    # Examples that were brought class by class say nothing of how long each took to find.
    begins_run = np.diff(in_order, append=-1)[firsts] == 0
    follows_run = np.roll(begins_run, 1) & (in_order[firsts - 1] == in_order[np.roll(firsts, 1)])
    met = firsts[~(begins_run & follows_run)]
    wanted = max(18, 2 * len(firsts), 1.5 * met.max(initial=0))
    return not now.own_checks and len(examples) < min(wanted, 4 * len(firsts) + 30)


def _look_alikes(now: Situation, adviser: Adviser) -> Ints:
    """For each class among the leads, the undecided images that are most like them."""
    found = []
    for class_id in np.unique(now.examples[now.leads]).tolist():
        leads = now.leads[now.examples[now.leads] == class_id].tolist()
        likeness = np.max([adviser.likeness(each)[: len(now.askable)] for each in leads], axis=0)
        others = np.flatnonzero(now.askable & np.isfinite(likeness))
        found += others[np.argsort(-likeness[others])[:FEW]].tolist()
    return np.array(list(dict.fromkeys(found)), np.int64)
