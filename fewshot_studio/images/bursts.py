"""Finds bursts from capture times, and says where a clock cannot be trusted.

A camera numbers its files in the order that it takes them. So where a folder's names follow its
times, a burst is a run of neighbouring names, and it ends wherever the clock steps back. That keeps
apart two cameras with equal clocks, and the frames before and after a reset. A burst passes over
frames of quite another time, as where a second card's `IMG_1 (2)` lies between its names.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fewshot_studio.images.capture import read_capture
from fewshot_studio.images.source import Source

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

MOST_FRAMES_A_STAMP = 10
"""Camera traps stamp up to ten frames alike. Faster cameras write fractions of a second."""
RAPID_GAP = 2
_LONGEST_RAPID = np.timedelta64(15, "s")
_MOST_PASSED_OVER = 2
_MOST_STEPS_BACK = 0.35  # Names that say nothing of time step back at half of all neighbours.


@dataclass(frozen=True)
class Bursts:
    """Each array has an entry for each frame that was given."""

    key: Ints
    """Equal within a burst."""
    untimed: Mask
    stopped: Mask
    """Left alone, because its clock was unset or stood still."""
    overlapping: Mask
    """Kept apart from a frame of much the same time, because their names lie apart."""
    by_clock_alone: Mask
    """Joined though its folder's names do not follow the times."""


def find_bursts(source: Ints, times: NDArray[np.datetime64], rank: Ints, gap: float) -> Bursts:
    """Frames of one `source`, a folder and camera, join if at most `gap` seconds lie between them.

    `times` are in milliseconds, and `rank` is the order of the file names.
    """
    untimed = np.isnat(times)
    stopped = _stopped(source, times) & ~untimed
    timed = np.flatnonzero(~untimed & ~stopped)
    seconds = times.astype("M8[s]").astype(np.int64) if gap % 1 == 0 else times.view("i8") / 1000

    def numbered(order: Ints, passing: int = 0) -> Ints:
        when, whose = seconds[order], source[order]
        steps, is_same = np.diff(when), np.diff(whose) == 0
        runs = np.cumsum(np.append(0, ~is_same | (steps < 0) | (steps > gap)))[: len(order)]
        first, seeking = np.arange(len(order)), 1 + np.flatnonzero(is_same & (abs(steps) > gap))
        for back in range(2, passing + 2):
            seeking = seeking[seeking >= back]
            seeking = seeking[whose[seeking] == whose[seeking - back]]
            steps = when[seeking] - when[seeking - back]
            joining = seeking[(steps >= 0) & (steps <= gap)]
            first[runs[joining]], seeking = runs[joining - back], seeking[abs(steps) > gap]
        while ((further := first[first]) != first).any():
            first = further
        key = -1 - np.arange(len(times))
        key[order] = first[runs]
        return key

    by_name = timed[np.lexsort((rank[timed], source[timed]))]
    by_time = by_name[np.lexsort((times[by_name], source[by_name]))]
    named_in_order = _is_named_in_order(source, seconds, by_name)
    key = numbered(np.where(named_in_order[by_name], by_name, by_time), _MOST_PASSED_OVER)
    clock_key = numbered(by_time)
    return Bursts(
        key, untimed, stopped, _sizes(key) != _sizes(clock_key), ~named_in_order & (_sizes(key) > 1)
    )


def rapid_bursts(images: Iterable[Source]) -> Ints:
    """A number for each image, shared by frames that show one scene. It reads their files."""
    read = [(each.path, read_capture(each.path)) for each in images]
    source = np.unique([f"{path.parent} {shot.camera}" for path, shot in read], return_inverse=True)
    times = np.array([shot.taken for _, shot in read], "M8[ms]")
    # With no order of names, the clock alone decides.
    return scenes(find_bursts(source[1], times, times.view(np.int64), RAPID_GAP).key, times)


def scenes(key: Ints, times: NDArray[np.datetime64]) -> Ints:
    """From bursts within `RAPID_GAP`: each frame's first. A conveyor's long run falls apart."""
    _, firsts, numbers, sizes = np.unique(
        key, return_index=True, return_inverse=True, return_counts=True
    )
    is_late = abs(times - times[firsts][numbers]) > _LONGEST_RAPID
    is_run = (np.bincount(numbers, is_late) > 0) & (sizes > MOST_FRAMES_A_STAMP)
    return np.where(is_run[numbers], np.arange(len(key)), firsts[numbers])


def _sizes(key: Ints) -> Ints:
    key = key - key.min(initial=0)
    return np.bincount(key)[key]


def _stopped(source: Ints, times: NDArray[np.datetime64]) -> Mask:
    order = np.lexsort((times, source))
    differs = (np.diff(source[order]) != 0) | (np.diff(times[order].view(np.int64)) != 0)
    alike = np.empty(len(times), np.int64)
    alike[order] = _sizes(np.cumsum(np.append(0, differs))[: len(order)])
    # A camera that loses power starts again at midnight on New Year's Day.
    years = times.astype("M8[Y]")
    is_factory_hour = (years <= np.datetime64("2000")) & (times - years < np.timedelta64(1, "h"))
    return (alike > MOST_FRAMES_A_STAMP) | is_factory_hour | ((times == years) & (alike > 1))


def _is_named_in_order(source: Ints, seconds: NDArray[np.number], by_name: Ints) -> Mask:
    neighbours = np.diff(source[by_name]) == 0
    sources, size = source[by_name][1:][neighbours], int(source.max(initial=0)) + 1
    back = np.bincount(sources, np.diff(seconds[by_name])[neighbours] < 0, size)
    return (back <= _MOST_STEPS_BACK * np.bincount(sources, minlength=size))[source]
