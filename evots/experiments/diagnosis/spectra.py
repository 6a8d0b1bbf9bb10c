"""Filters, drawn over each class's spectrum of the signal that they read."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.lib.stride_tricks import sliding_window_view

from evots.data.dataset import Floats
from evots.experiments.diagnosis import drawing
from evots.experiments.diagnosis.examined import Examined
from evots.experiments.diagnosis.filters import values_of
from evots.export.prose.phrases import Phrase
from evots.export.prose.signals import Signals, unit_of
from evots.language.expression import Expr
from evots.language.readouts import Label

_LONGEST_SEGMENT, _MOST_SEGMENTS = 1024, 32
# The picture spans the frequencies with at least this gain, and this ratio more on each side.
_LEAST_GAIN, _MARGIN = 0.05, 1.5
# With a band that ends below this share of that span, frequencies are spaced by ratio.
_LOW_BAND = 0.1
_MOST_DECIBELS = 60


def spectrum(samples: Floats, segment: int, rate: float | None) -> tuple[Floats, Floats]:
    """Frequencies above 0, and the power density in dB by Welch's method. Gaps are left flat."""
    size = min(segment, len(samples))
    step = max(size // 2, 1, (len(samples) - size) // _MOST_SEGMENTS)
    is_known = np.isfinite(samples)
    centred = np.where(is_known, samples - samples[is_known].sum() / max(is_known.sum(), 1), 0)
    taper = np.hanning(size + 2)[1:-1]
    pieces = sliding_window_view(centred, size)[::step] * taper
    power = (np.abs(np.fft.rfft(pieces, segment)[:, 1:]) ** 2).mean(axis=0)
    with np.errstate(divide="ignore"):
        decibels = 10 * np.log10(2 * power / (taper @ taper) / (rate or 1))
    return np.arange(1, len(power) + 1, dtype=np.float64) * (rate or 1) / segment, decibels


class Spectra:
    """Each class's median spectrum of one signal."""

    def __init__(self, found: Examined, source: Expr) -> None:
        self._definition = definition = found.definition
        if source.op == "input":
            own = definition.channels[source.params[0]]
            self._phrase = Phrase(own.name, power=own.exponent, unit=((unit_of(own), 1),))
        else:
            self._phrase = Signals(definition).parts[source]
        segment = int(np.clip(np.median(found.series.lengths), 4, _LONGEST_SEGMENT))
        self._levels: dict[int, Floats] = {}
        for index, rows in found.samples.items():
            signals = values_of(definition, source, found.series.take(rows))
            each = [spectrum(self._phrase.own(one), segment, definition.rate) for one in signals]
            self._levels[index] = np.median([level for _, level in each], axis=0)
        self._frequencies = each[0][0]

    def under(self, filters: Sequence[Floats], leading: Sequence[Label]) -> Figure:
        """Where classes outnumber colours, the `leading` have colours and the rest are grey."""
        labels, rate = self._definition.readout.labels, self._definition.rate
        colours = {index: f"C{index}" for index in self._levels}
        if len(labels) > drawing.N_COLOURS:
            named = [index for index in colours if labels[index] in leading][: drawing.N_COLOURS]
            colours = {index: f"C{at}" for at, index in enumerate(named)}
        figure = drawing.sized(None, 2.7 + 0.2 * (len(colours) // 3), drawing.PANEL)
        axes, legend = figure.add_subplot(), list[tuple[Artist, str]]()
        band, (first, last) = self._draw_filters(axes, filters)
        shown = slice(max(first - 1, 0), last + 1)
        for index, levels in self._levels.items():
            (line,) = axes.plot(self._frequencies[shown], levels[shown], lw=1)
            line.set(color=colours.get(index, "0.7"), zorder=1 + (index in colours))
            if index in colours:
                legend.append((line, drawing.text(labels[index])))
            else:
                grey = line
        if others := len(self._levels) - len(colours):
            legend.append((grey, f"{others} other{'s' * (others > 1)}"))
        legend.append((band, "filter's gain"))
        low, high = axes.get_ylim()
        axes.set(ylim=(max(low, high - _MOST_DECIBELS), high), xlabel=drawing.frequency_label(rate))
        unit = drawing.text(self._phrase.unit_text)
        axes.set_ylabel("power, dB" + f" re ({unit})²/Hz" * bool(unit and rate))
        source = self._phrase.words or "the signal that the filter reads"
        drawing.title(axes, f"Spectrum of {source}", 48)
        drawing.legend_below(figure, legend)
        return figure

    def _draw_filters(self, axes: Axes, filters: Sequence[Floats]) -> tuple[Artist, list[int]]:
        """A handle for the legend, and where the picture begins and ends among the frequencies."""
        steps = np.linspace(0, (self._definition.rate or 1) / 2, len(filters[0]))
        passed = steps[np.max(filters, axis=0) >= _LEAST_GAIN]
        low = passed[0] / _MARGIN
        high = min(max(passed[-1] * _MARGIN, 8 * self._frequencies[0]), steps[-1])
        places = np.linspace(low, high, 300)
        if min(steps[gains >= 0.5**0.5][-1] for gains in filters) < _LOW_BAND * high:
            low = max(low, self._frequencies[0])
            places = np.geomspace(low, high, 300)
            drawing.by_ratio(axes)
        for gains in filters:
            band = axes.fill_between(
                places, np.interp(places, steps, gains), color="#f2c94c", alpha=0.45, lw=0,
                zorder=0, transform=axes.get_xaxis_transform(),
            )  # fmt: skip
        axes.set_xlim(low, high)
        return band, self._frequencies.searchsorted([low, high]).tolist()
