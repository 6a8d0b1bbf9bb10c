"""Which features would change if their windows had a past, as they do when signals run on.

A settled filter keeps under 1% of its start. But where a channel's level dwarfs its movement, that
is most of the filter's output, and a search will read the level from it.
"""

import math
from dataclasses import replace

import numpy as np

from evots.data.series import SeriesSet, as_series
from evots.language.definition import Measurements
from evots.language.pools import Feature, Pair
from evots.language.settling import settling_steps
from evots.language.stages import equation_periods
from evots.model.interpreted import Interpreted

# A past may move a feature by this share of its deviation from window to window.
_TOLERANCE = 0.1
# The windows that are tried: as many as hold so many samples, within these bounds.
_SAMPLES, _FEWEST, _MOST = 2**16, 32, 256


@np.errstate(all="ignore")
def showing_their_start(model: Measurements, windows: SeriesSet, threads: int) -> set[int]:
    """The features, by index, that seem to have settled but have not.

    Each window's mirror image stands for its past, as it has the same level and spectrum.
    """
    if not model.features:
        return set()
    length = int(windows.lengths.min())
    count = min(max(_SAMPLES // length, _FEWEST), _MOST, len(windows))
    tried = windows.take(np.linspace(0, len(windows) - 1, count, dtype=int))
    alone = np.stack([one[:, :length] for one in tried])
    # A gap at the very start is read as the offset, and must not take the mirror's value.
    offsets = [channel.offset for channel in model.channels]
    np.copyto(alone[:, :, 0], offsets, where=np.isnan(alone[:, :, 0]))
    periods = equation_periods(model.equations)
    lead = length + -length % math.lcm(*periods.values())
    led = np.pad(alone, [(0, 0), (0, 0), (lead, 0)], "symmetric")

    def later(one: Feature) -> Feature:
        steps = lead // periods[one.signal]
        stop = None if one.stop is None else one.stop + steps
        return replace(one, start=one.start + steps, stop=stop)

    moved = tuple(
        Pair(one.op, *map(later, one.parts)) if isinstance(one, Pair) else later(one)
        for one in model.features
    )
    before, after = (
        Interpreted(own).outputs(as_series(X, is_padded=False), threads)[0].astype(np.float64)
        for own, X in ((model, alone), (replace(model, features=moved), led))
    )
    has_moved = np.square(after - before).mean(axis=0) > _TOLERANCE**2 * before.var(axis=0)
    steps = settling_steps(model.equations, model.channels)
    return {
        index
        for index in np.flatnonzero(has_moved).tolist()
        if all(one.start >= steps[one.signal] for one in model.features[index].parts)
    }
