"""Where to look first: the sources in which mistakes gather, and where the classes differ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from evots.data.dataset import Floats, Indices
from evots.experiments.diagnosis.drawing import picture
from evots.experiments.diagnosis.examined import Examined
from evots.experiments.diagnosis.mistakes import leading_channels
from evots.experiments.diagnosis.sources import Source, commonest_mistake
from evots.experiments.diagnosis.spectra import SHORTEST_FOR_SPECTRUM, Spectra
from evots.export.prose.signals import unit_of
from evots.language.expression import Expr, channel

# A source stands out if it errs this many times as often as the rest, and hardly by chance.
_LEAST_RATIO, _CHANCE, _FEWEST_MISTAKES = 1.5, 0.01, 3
_MOST_SUSPECTS, _MOST_ODDITIES = 3, 3
# A level or a spread is odd this many robust deviations from a class's, and a tenth or more apart.
_ODD, _LEAST_DEVIATION = 4, 0.025
_FEWEST_PEERS, _MOST_COMPARED = 5, 100
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Suspect:
    """`rows` are the series of one source, which has more than its share of the mistakes."""

    noun: str
    name: str
    rows: Indices
    wrong: int
    mistake: str
    remark: str


def suspects(found: Examined, known: Examined, sources: Sequence[Source]) -> list[Suspect]:
    """Narrow sources come first, so that one bad file does not count against its person too.

    `known` has the series to compare with, and may be `found` itself.
    """
    is_left = np.full(len(found.truth), True)
    named: list[Suspect] = []
    for source in reversed(sources):
        for _ in range(_MOST_SUSPECTS - 1):
            counts, wrong = (
                np.bincount(source.numbers[mask], minlength=len(source.names))
                for mask in (is_left, is_left & found.is_wrong)
            )
            if (worst := standing_out(counts, wrong)) is None:
                break
            rows = np.flatnonzero(source.numbers == worst)
            is_left[rows] = False
            named.append(Suspect(
                source.noun, str(source.names[worst]), rows, int(found.is_wrong[rows].sum()),
                commonest_mistake(found, rows), _remark(found, known, rows),
            ))  # fmt: skip
    return sorted(named, key=lambda suspect: -suspect.wrong)[:_MOST_SUSPECTS]


def difference(found: Examined, spectra: Callable[[Expr], Spectra]) -> tuple[str, str] | None:
    """A sentence and a picture, if the classes' spectra differ plainly in a leading channel."""
    definition = found.definition
    if np.median(found.series.lengths) < SHORTEST_FOR_SPECTRUM:
        return None
    each = [(spectra(channel(index)).contrast(), index) for index in leading_channels(definition)]
    if not (plain := [(contrast, index) for contrast, index in each if contrast]):
        return None
    best, index = max(plain)
    unit = "Hz" if definition.rate else "cycles a sample"
    low, high, peak = (_rounded(value, 3) for value in (*best.band, best.peak))
    band = (
        f"from {low} to {high} {unit}. At {peak} {unit}"
        if low != high
        else f"at {peak} {unit}. There"
    )
    words = (
        f"The classes' spectra differ most clearly in {definition.channels[index].name}, {band}, "
        f"{found.name(best.louder)} has {_rounded(best.ratio)} times the power of "
        f"{found.name(best.quieter)}."
    )
    pair = [definition.readout.labels[at] for at in (best.louder, best.quieter)]
    return words, picture(spectra(channel(index)).figure(pair))


def standing_out(counts: Indices, wrong: Indices) -> int | None:
    """Of sources with these many chances to err and these many errors, the one far worse."""
    elsewhere = (wrong.sum() - wrong + 1) / (counts.sum() - counts + 2)
    chances = bdtrc(wrong - 1, counts, elsewhere) * len(counts)
    stands_out = (wrong >= _FEWEST_MISTAKES) & (chances < _CHANCE)
    stands_out &= wrong >= _LEAST_RATIO * elsewhere * counts
    return int((stands_out * (wrong - elsewhere * counts)).argmax()) if stands_out.any() else None


def _remark(found: Examined, known: Examined, rows: Indices) -> str:
    """A faulty sensor is unlike both classes of its commonest mistake. A wrong label is not."""
    (true, given), count = found.mistakes(rows)[0]
    wrong = rows[(found.truth[rows] == true) & (found.decided[rows] == given)]
    if int(wrong[0]) in found.reasons:
        reason = found.reasons[int(wrong[0])]
        return f"In the first of those, {reason}{'.' * (not reason.endswith('?'))}"
    peers = [known.samples.get(index, rows[:0]) for index in (true, given)]
    peers = [np.setdiff1d(some, rows) for some in peers] if known is found else peers
    if min(map(len, peers)) < _FEWEST_PEERS:
        return ""
    oddities = _oddities(found, wrong, [_summaries(known, some) for some in peers])
    if oddities:
        return f"Against other {found.name(true)} series, {'; '.join(oddities)}. Check the sensor."
    if count >= _NEARLY_ALL * np.count_nonzero(found.truth[rows] == true):
        return "No channel has an odd level or spread: check the label, and what was recorded."
    return ""


def _oddities(found: Examined, rows: Indices, classes: list[Floats]) -> list[str]:
    own = np.median(_summaries(found, rows), axis=0)
    centres = np.array([np.median(table, axis=0) for table in classes])
    deviations = 1.48 * np.array([
        np.median(np.abs(table - centre), axis=0)
        for table, centre in zip(classes, centres, strict=True)
    ])  # fmt: skip
    scales = np.stack([np.exp(centres[:, 1]), np.ones_like(centres[:, 1])], axis=1)
    distances = (np.abs(own - centres) / np.maximum(deviations, _LEAST_DEVIATION * scales)).min(0)
    said = []
    for flat in np.argsort(-distances, axis=None)[:_MOST_ODDITIES].tolist():
        is_spread, index = divmod(flat, distances.shape[1])
        odd, gap = found.definition.channels[index], (own - centres[0])[is_spread, index]
        if distances[is_spread, index] < _ODD:
            break
        if is_spread:
            said.append(f"{odd.name} has {_rounded(np.exp(gap))} times the standard deviation")
        else:
            amount = f"{_rounded(abs(gap))} {unit_of(odd)}".rstrip()
            said.append(f"the mean of {odd.name} is {amount} {'higher' if gap > 0 else 'lower'}")
    return said


def _rounded(value: float, digits: int = 2) -> str:
    return f"{float(f'{value:.{digits}g}'):,.12g}"


def _summaries(found: Examined, rows: Indices) -> Floats:
    """`(series, 2, channel)`: the mean, and the logarithm of the standard deviation."""
    chosen = found.series.take(rows[:: -(-len(rows) // _MOST_COMPARED)])
    masked = (np.ma.masked_invalid(one) for one in chosen)
    table = np.array([[one.mean(axis=1).filled(0), one.std(axis=1).filled(0)] for one in masked])
    table[:, 1] = np.log(table[:, 1] + 1e-100)
    return table
