"""The worst mistakes, each beside a typical series of its own class and of the class it got."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from evots.data.dataset import Floats, Indices
from evots.experiments.diagnosis import drawing
from evots.experiments.diagnosis.examined import Examined
from evots.experiments.diagnosis.filters import filters_of
from evots.experiments.diagnosis.sketches import Axis, Trace, trace
from evots.experiments.diagnosis.spectra import SHORTEST_FOR_SPECTRUM, spectrum
from evots.export.prose.signals import unit_of
from evots.language.definition import Definition, Measurements
from evots.model.decisions import UNKNOWN
from evots.model.explaining import Explainer

_FEWEST_MISTAKES, _MOST_MISTAKES, _MOST_CHANNELS = 3, 5, 3
# One series' spectrum is steady only as the mean of several segments, of this many samples.
_SEGMENTS = (32, 256)


@dataclass(frozen=True)
class Panel:
    """One series: some of its channels over time, and perhaps the first one's spectrum."""

    title: str
    traces: list[Trace]
    spectrum: Trace | None


@dataclass(frozen=True)
class Mistake:
    """Each of `misled` is a feature's index, then its value here and in each of `classes`."""

    true: str
    given: str | None
    place: str
    reason: str | None
    panels: list[Panel]
    classes: list[str]
    misled: list[tuple[int, list[str]]]


def worst_mistakes(
    found: Examined,
    known: Examined,
    explainer: Explainer,
    place: Callable[[int], str],
    suspects: Sequence[Indices] = (),
) -> list[Mistake]:
    """The surest mistake of each suspect source, and then of each common kind of mistake."""
    is_left, ranked = found.is_wrong.copy(), []
    for among in [*suspects, *[np.flatnonzero(is_left)] * _MOST_MISTAKES][:_MOST_MISTAKES]:
        if not len(rows := among[is_left[among]]):
            continue
        (true, given), _ = found.mistakes(rows)[0]
        rows = rows[(found.truth[rows] == true) & (found.decided[rows] == given)]
        is_left[rows] = False
        scores = np.nan_to_num(found.scores[rows]).astype(np.float64)
        leads = scores[:, given] - (scores[:, true] if true < found.n_classes else 0)
        ranked.append(rows[(-leads).argsort(kind="stable")].tolist())
    in_turn = [own[at] for at in range(_FEWEST_MISTAKES) for own in ranked if at < len(own)]
    chosen = in_turn[: max(len(ranked), _FEWEST_MISTAKES)]
    return [_mistake(found, known, explainer, row, place(row)) for row in chosen]


def typical_panels(known: Examined) -> list[Panel]:
    """A series of each class, in the channels of the leading features."""
    shown = {known.name(i): known.series[known.typical(i)] for i in known.samples}
    return _panels(known.definition, list(shown.items()), [])


def _mistake(
    found: Examined, known: Examined, explainer: Explainer, row: int, place: str
) -> Mistake:
    true, given = int(found.truth[row]), int(found.decided[row])
    classes = [index for index in (true, given) if index in known.samples]
    features = []
    if given != UNKNOWN and true < found.n_classes:
        usual = known.usual(true) if true in classes else None
        features = [f.feature for f in explainer.factors(found.values[row], given, true, usual)]
    columns = [found.values[row], *map(known.usual, classes)]
    shown = [(f"Typical {known.name(i)}", known.series[known.typical(i)]) for i in classes]
    return Mistake(
        found.name(true),
        None if given == UNKNOWN else found.name(given),
        place,
        found.reasons.get(row),
        _panels(found.definition, [("This one", found.series[row]), *shown], features),
        [known.name(index) for index in classes],
        [(j, [explainer.readings[j].amount(float(c[j])) for c in columns]) for j in features],
    )


def leading_channels(definition: Definition, first: Sequence[int] = ()) -> list[int]:
    """A few channels: those of the features `first`, then of the others, then the unused."""
    channels: list[int] = []
    for index in [*first, *range(len(definition.features))]:
        one = Measurements(definition.channels, definition.equations, (definition.features[index],))
        channels += sorted(one.channels_read() - set(channels))
        if len(channels) >= min(_MOST_CHANNELS, len(definition.channels)):
            break
    channels += [index for index in range(len(definition.channels)) if index not in channels]
    return sorted(channels[:_MOST_CHANNELS])


def channel_title(definition: Definition, index: int) -> str:
    channel = definition.channels[index]
    return channel.name + f", {unit_of(channel)}" * bool(channel.unit)


def _panels(
    definition: Definition, shown: Sequence[tuple[str, Floats]], features: Sequence[int]
) -> list[Panel]:
    """All share their axes. If one of `features` has a filter, its channel's spectrum is added."""
    rate, lengths = definition.rate, [one.shape[1] for _, one in shown]
    across = Axis(0, drawing.times(rate, max(max(lengths) - 1, 1)), drawing.time_label(rate))
    ups = {
        c: Axis.around([one[c] for _, one in shown], channel_title(definition, c))
        for c in leading_channels(definition, features)
    }
    spectra: list[Trace | None] = [None] * len(shown)
    filters = (one for j in features for one in filters_of(definition, definition.features[j]))
    channel = next((one.source.params[0] for one in filters if one.source.op == "input"), None)
    if min(lengths) >= SHORTEST_FOR_SPECTRUM and channel is not None:
        segment = int(np.clip(min(lengths) // 3, *_SEGMENTS))
        each = [spectrum(one[channel], segment, rate) for _, one in shown]
        levels = [level for _, level in each]
        up = Axis.around(levels, f"spectrum of {definition.channels[channel].name}, dB")
        band = Axis(0, (rate or 1) / 2, drawing.frequency_label(rate))
        spectra = [trace(each[0][0], level, band, up) for level in levels]
    panels = []
    for (title, one), own in zip(shown, spectra, strict=True):
        times = drawing.times(rate, np.arange(one.shape[1], dtype=np.float64))
        traces = [trace(times, one[c], across, up) for c, up in ups.items()]
        panels.append(Panel(title, traces, own))
    return panels
