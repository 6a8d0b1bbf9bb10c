"""The state machine of `language.events`, and matching its events with true ones."""

import numpy as np
from numpy.typing import NDArray

from evots.engine.jit import kernel

Numbers = NDArray[np.int64]
# The machine's state, in which all zeros is the start.
STATE = BEST, OPEN, AGE, RESTING, IS_BLIND = range(5)


@kernel
def follow(
    margins: NDArray[np.float32], classes: Numbers, is_first: NDArray[np.bool_],
    moves: NDArray[np.float32], level: NDArray[np.float32],
) -> NDArray[np.float32]:  # fmt: skip
    """The margins less the running `level[0]`. `moves` are its start, its rise and its fall."""
    over = margins.copy()
    for at in range(len(margins)):
        if is_first[at]:
            level[0] = moves[0]
        over[at] -= level[0]
        if classes[at] >= 0:
            level[0] += moves[1] if over[at] > 0 else -moves[2]
    return over


@kernel
def spot(
    margins: NDArray[np.float32], classes: Numbers, is_first: NDArray[np.bool_], threshold: float,
    wait: int, rest: int, state: NDArray[np.float64],
) -> Numbers:  # fmt: skip
    """A row for each report: its window and its class. `is_first` starts a recording.

    The class -1 is an unusable window, and only the first of a stretch is reported. An event may
    lie in a window of an earlier call, which has a negative index.
    """
    reports, count = np.empty((len(margins), 2), np.int64), 0
    best, opened, age = state[BEST], int(state[OPEN]), int(state[AGE])
    resting, is_blind = int(state[RESTING]), state[IS_BLIND] > 0
    for at in range(len(margins)):
        if is_first[at]:
            opened, resting, is_blind = 0, 0, False
        if classes[at] < 0:
            if not is_blind:
                reports[count, 0], reports[count, 1] = at, -1
                count += 1
            opened, resting, is_blind = 0, max(rest, 1), True
            continue
        is_above, is_blind = margins[at] > threshold, False
        if (margins[at] > best) if opened else (is_above and not resting):
            best, opened, age = margins[at], classes[at], 0
        elif opened:
            age += 1
        resting = rest if is_above else max(resting - 1, 0)
        if opened and age == wait:
            reports[count, 0], reports[count, 1] = at - wait, opened
            count, opened = count + 1, 0
    state[BEST], state[OPEN], state[AGE] = best, opened, age
    state[RESTING], state[IS_BLIND] = resting, is_blind
    return reports[:count].copy()


@kernel
def match(
    times: Numbers, classes: Numbers, starts: Numbers, stops: Numbers, kinds: Numbers
) -> Numbers:
    """For each rising time, the free span of its class that holds it and ends first, or -1.

    The spans are in order of their starts.
    """
    found, waiting = np.empty(len(times), np.int64), np.empty(len(starts), np.int64)
    count = coming = 0
    for at in range(len(times)):
        while coming < len(starts) and starts[coming] <= times[at]:
            waiting[count] = coming
            count, coming = count + 1, coming + 1
        best, kept = -1, 0
        for place in range(count):
            span = waiting[place]
            if stops[span] > times[at]:
                if kinds[span] == classes[at] and (best < 0 or stops[span] < stops[waiting[best]]):
                    best = kept
                waiting[kept] = span
                kept += 1
        found[at], count = -1, kept
        if best >= 0:
            count -= 1
            found[at], waiting[best] = waiting[best], waiting[count]
    return found
