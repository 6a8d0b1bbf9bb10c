"""Each class's spectrum of a signal: where they differ, and the filters that read it."""

from collections.abc import Sequence
from typing import NamedTuple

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

# Shorter series are plainer to the eye in time.
SHORTEST_FOR_SPECTRUM = 64
_LONGEST_SEGMENT, _MOST_SEGMENTS = 1024, 32
# The picture spans the frequencies with at least this gain, and this ratio more on each side.
_LEAST_GAIN, _MARGIN = 0.05, 1.5
# With a band that ends below this share of that span, frequencies are spaced by ratio.
_LOW_BAND = 0.1
_MOST_DECIBELS = 60
# Two classes differ plainly where their medians are a box's width apart, and this many dB.
_LEAST_DECIBELS, _FEWEST_SERIES = 3, 8
# Medians of n series may be this many more widths apart by chance, over the root of n.
_CHANCE = 6


class Contrast(NamedTuple):
    """At `peak`, the class `louder` has `ratio` times the power of `quieter`.

    Within `band` the gap is at least half as many dB. A `clarity` above 1 is plain to see.
    """

    clarity: float
    louder: int
    quieter: int
    ratio: float
    peak: float
    band: tuple[float, float]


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
        self._doubts: dict[int, Floats] = {}
        for index, rows in found.samples.items():
            signals = values_of(definition, source, found.series.take(rows))
            each = [spectrum(self._phrase.own(one), segment, definition.rate) for one in signals]
            table = [level for _, level in each]
            low, self._levels[index], high = np.percentile(table, (25, 50, 75), 0, method="nearest")
            if len(rows) >= _FEWEST_SERIES and np.isfinite([low, high]).all():
                # Of many frequencies, some have a narrow box by luck.
                widths = np.maximum(high - low, np.median(high - low))
                self._doubts[index] = widths * (1 + _CHANCE / len(rows) ** 0.5)
        self._frequencies = each[0][0]

    def contrast(self) -> Contrast | None:
        """Where the loudest class is most clearly above the quietest, if it plainly is."""
        if len(classes := list(self._doubts)) < 2:
            return None
        levels = np.array([self._levels[index] for index in classes])
        ends = np.array([levels.argmax(axis=0), levels.argmin(axis=0)])
        doubts = np.take_along_axis(np.array(list(self._doubts.values())), ends, 0).mean(axis=0)
        clarities = np.ptp(levels, axis=0) / np.maximum(doubts, _LEAST_DECIBELS)
        if clarities[at := clarities.argmax()] <= 1:
            return None
        louder, quieter = ends[:, at]
        gaps = levels[louder] - levels[quieter]
        outside = np.flatnonzero(gaps < gaps[at] / 2)
        first = outside[outside < at].max(initial=-1) + 1
        stop = outside[outside > at].min(initial=len(gaps))
        at = first + gaps[first:stop].argmax()
        peak, low, high = self._frequencies[[at, first, stop - 1]]
        ratio = 10 ** (gaps[at] / 10)
        return Contrast(
            clarities.max(), classes[louder], classes[quieter], ratio, peak, (low, high)
        )

    def figure(self, leading: Sequence[Label], filters: Sequence[Floats] = ()) -> Figure:
        """Where classes outnumber colours, the `leading` have colours and the rest are grey."""
        labels, rate = self._definition.readout.labels, self._definition.rate
        colours = {index: f"C{index}" for index in self._levels}
        if len(labels) > drawing.N_COLOURS:
            named = [index for index in colours if labels[index] in leading][: drawing.N_COLOURS]
            colours = {index: f"C{at}" for at, index in enumerate(named)}
        figure = drawing.sized(None, 2.7 + 0.2 * (len(colours) // 3), drawing.PANEL)
        axes, legend = figure.add_subplot(), list[tuple[Artist, str]]()
        band, shown = self._draw_filters(axes, filters) if filters else (None, slice(None))
        for index, levels in self._levels.items():
            (line,) = axes.plot(self._frequencies[shown], levels[shown], lw=1)
            line.set(color=colours.get(index, "0.7"), zorder=1 + (index in colours))
            if index in colours:
                legend.append((line, drawing.text(labels[index])))
            else:
                grey = line
        if others := len(self._levels) - len(colours):
            legend.append((grey, f"{others} other{'s' * (others > 1)}"))
        if band:
            legend.append((band, "filter's gain"))
        low, high = axes.get_ylim()
        axes.set(ylim=(max(low, high - _MOST_DECIBELS), high), xlabel=drawing.frequency_label(rate))
        unit = drawing.text(self._phrase.unit_text)
        axes.set_ylabel("power, dB" + f" re ({unit})²/Hz" * bool(unit and rate))
        source = self._phrase.words or "the signal that the filter reads"
        drawing.title(axes, f"Spectrum of {source}", 48)
        drawing.legend_below(figure, legend)
        return figure

    def _draw_filters(self, axes: Axes, filters: Sequence[Floats]) -> tuple[Artist, slice]:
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
        first, last = self._frequencies.searchsorted([low, high])
        return band, slice(max(first - 1, 0), last + 1)
