"""Validation splits that do not leak.

What series share besides their class stays on one side: their origin, a labelled stretch of a
recording, or their very samples. Where that leaves too little to score, there is no split.
"""

from typing import NamedTuple, NoReturn

import numpy as np

from evots.data.copies import first_copies
from evots.data.dataset import Dataset, Floats, Indices, Mask, Spans
from evots.data.origins import Origins, find_origins
from evots.data.text import listed

Split = tuple[Indices, Indices]


class Holdout(NamedTuple):
    """`words` say what a score on `held` is an estimate of: "on 4 people who were not..."."""

    fit: Indices
    held: Indices
    words: str


def split(dataset: Dataset, share: float, seed: int | None = 0) -> Split:
    """Indices to fit on and indices held out, about `share` of each class.

    Every class stays among those to fit on. Some series may be in neither, such as a copy of a
    held-out one.
    """
    return hold_out(dataset, share, seed)[:2]


def folds(dataset: Dataset, n: int, seed: int | None = 0) -> list[Split]:
    """`n` splits that hold out each series once; scikit-learn takes the list as `cv`."""
    return described_folds(dataset, n, seed)[0]


def hold_out(dataset: Dataset, share: float, seed: int | None = 0) -> Holdout:
    """`split`, and the words for it."""
    if not 0 < share < 1:
        raise ValueError(f"The share to hold out must be between 0 and 1, not {share}.")
    random, classes = np.random.default_rng(seed), class_numbers(dataset)
    origins, copies = find_origins(dataset), first_copies(dataset.X)
    is_spare = np.zeros(len(dataset), dtype=np.bool_)
    if origins is not None and _recur(origins.numbers, classes):
        order = random.permutation(len(origins))
        misfits = np.abs(np.bincount(origins.numbers) / len(dataset) - share)
        spares = order[misfits[order].argsort(kind="stable")]
        is_held = hold_out_origins(origins.numbers, classes, share, order, spares)
        words = f"on {origins.unseen(len(np.unique(origins.numbers[is_held])))}"
    elif origins is not None or dataset.spans is not None:
        is_held = _later_parts(dataset, classes, origins, share)
        is_spare = _surplus(dataset, classes, is_held, share)
        words = "on later parts of the same recordings"
    else:
        is_held = np.zeros(len(dataset), dtype=np.bool_)
        for members in _shuffled_originals(copies, classes, random):
            is_held[one_end(members, share, random)] = True
        is_held = is_held[copies]
        each = ", each with its copies" * bool((copies != np.arange(len(copies))).any())
        words = f"on {is_held.sum()} series held out at random{each}"
    others, held = np.flatnonzero(~is_held), np.flatnonzero(is_held & ~is_spare)
    # A class of which nothing would be left to fit on is not held out.
    held = held[np.isin(classes[held], classes[_apart(dataset, copies, others, held)])]
    fit = _apart(dataset, copies, others, held)
    if not _are_most(np.isin(np.unique(classes), classes[held])):
        _refuse_too_few(dataset, copies)
    return Holdout(fit, held, words)


def described_folds(dataset: Dataset, n: int, seed: int | None = 0) -> tuple[list[Split], str]:
    """`folds`, and the words for them."""
    random, classes = np.random.default_rng(seed), class_numbers(dataset)
    origins, copies = find_origins(dataset), first_copies(dataset.X)
    words = f"{n} folds of {len(dataset)} series"
    _check_count(n, len(dataset), "series")
    can_cut_in_time = dataset.spans is not None and not (origins and origins.is_group)
    if origins and _recur(origins.numbers, classes) and (n <= len(origins) or not can_cut_in_time):
        _check_count(n, len(origins), origins.named(len(origins)))
        fold = deal_origins(origins.numbers, classes, n, random)
        words += f", each on {origins.named(2)} outside its fit"
    elif origins is not None or dataset.spans is not None:
        _later_parts(dataset, classes, origins, 1 / n)  # refuses classes that follow the clock
        assert dataset.spans is not None
        stretches = _stretches(dataset.spans, classes)
        _check_count(n, stretches.max() + 1, "labelled stretches")
        fold = stretches * n // (stretches.max() + 1)
        words += ", each on another part of the same recordings"
    else:
        _check_count(n, len(np.unique(copies)), "different series")
        fold, dealt = np.empty(len(dataset), dtype=np.intp), 0
        for members in _shuffled_originals(copies, classes, random):
            turns = (dealt + np.arange(len(members))) % n
            fold[members] = turns[np.argsort(random.permutation(n)[turns])]
            dealt += len(members)
        fold = fold[copies]
    splits, scored = [], np.zeros(classes.max() + 1, dtype=np.bool_)
    for index in range(n):
        held = np.flatnonzero(fold == index)
        fit = _apart(dataset, copies, np.flatnonzero(fold != index), held)
        if len(learned := np.unique(classes[fit])) < min(2, len(scored)):
            _refuse_too_few(dataset, copies)
        scored[np.intersect1d(learned, classes[held])] = True
        splits.append((fit, held))
    if not _are_most(scored):
        _refuse_too_few(dataset, copies)
    return splits, words


def class_numbers(dataset: Dataset) -> Indices:
    labels = np.zeros(len(dataset)) if dataset.y is None else dataset.y
    return np.unique(labels, return_inverse=True)[1]


def _check_count(n: int, count: int, things: str) -> None:
    if not 2 <= n <= count:
        fix = "2 or more" if n < 2 else "fewer"
        raise ValueError(f"Cannot make {n} folds of {count} {things}: ask for {fix}.")


def _are_most(has_class: Mask) -> Mask:
    """Whether the classes (last axis) that a score would cover can speak for the whole."""
    most: Mask = 2 * has_class.sum(axis=-1) > has_class.shape[-1]
    return most


def _shares(parts: Indices, classes: Indices) -> Floats:
    """The share of each class (columns) that each part (rows) holds."""
    counts = np.zeros((parts.max() + 1, classes.max() + 1))
    np.add.at(counts, (parts, classes), 1)
    return counts / np.bincount(classes)


def count_homes(parts: Indices, classes: Indices) -> Indices:
    """In how many parts each class occurs."""
    homes: Indices = np.count_nonzero(_shares(parts, classes), axis=0)
    return homes


def _recur(parts: Indices, classes: Indices) -> bool:
    return bool(_are_most(count_homes(parts, classes) > 1))


def by_class(order: Indices, classes: Indices) -> list[Indices]:
    """Each class's series, in `order`."""
    order = order[np.argsort(classes[order], kind="stable")]
    return np.split(order, np.flatnonzero(np.diff(classes[order])) + 1)


def _shuffled_originals(
    copies: Indices, classes: Indices, random: np.random.Generator
) -> list[Indices]:
    return by_class(random.permutation(np.unique(copies)), classes)


def one_end(members: Indices, share: float, random: np.random.Generator) -> Indices:
    """The first or the last `share` of `members`: at least one, and never all."""
    count = min(max(round(share * len(members)), 1), len(members) - 1)
    return (members if random.integers(2) else members[::-1])[:count]


def hold_out_origins(
    origins: Indices, classes: Indices, share: float, order: Indices, spares: Indices
) -> Mask:
    """Those in `order` that bring the shares closer, then of `spares` for classes without any."""
    shares, homes = _shares(origins, classes), count_homes(origins, classes)
    held, taken = np.zeros(len(shares), dtype=np.bool_), np.zeros(len(homes))
    for filling, candidates in ((False, order), (True, spares)):
        for one in candidates[~held[candidates]]:
            present = shares[one] > 0
            closer = np.square(taken + shares[one] - share).sum() < np.square(taken - share).sum()
            if (not taken[present].all() if filling else closer) and (homes[present] > 1).all():
                held[one] = True
                taken += shares[one]
                homes -= present
    return held[origins]


def deal_origins(
    origins: Indices, classes: Indices, n: int, random: np.random.Generator
) -> Indices:
    """A fold for each member, such that origins stay whole and classes are spread evenly."""
    shares = _shares(origins, classes)
    order = random.permutation(len(shares))
    order = order[np.argsort(-shares[order].sum(axis=1).round(9), kind="stable")]
    fold, loads = np.empty(len(shares), dtype=np.intp), np.zeros((n, shares.shape[1]))
    for one in order:
        fold[one] = np.lexsort((loads.sum(axis=1), loads @ shares[one]))[0]
        loads[fold[one]] += shares[one]
    return fold[origins]


def _stretches(spans: Spans, classes: Indices) -> Indices:
    """Runs of one class, numbered in order of time. With a single class, each window is a run."""
    order = np.argsort(spans.positions)
    stretches = np.zeros(len(order), dtype=np.intp)
    stretches[order[1:]] = ((np.diff(classes[order]) != 0) | ~classes.any()).cumsum()
    return stretches


def _later_parts(dataset: Dataset, classes: Indices, origins: Origins | None, share: float) -> Mask:
    """All that follows one change of label, in the longest recording that has every class."""
    inside = np.arange(len(dataset))
    if origins is not None:
        shares = _shares(origins.numbers, classes)
        sizes = shares.sum(axis=1) * shares.all(axis=1)
        if dataset.spans is None or origins.is_group or not sizes.any():
            _refuse_lone_classes(dataset, origins)
        inside = np.flatnonzero(origins.numbers == sizes.argmax())
    assert dataset.spans is not None
    stretches = _stretches(dataset.spans.take(inside), classes[inside])
    shares = _shares(stretches, classes[inside])
    before, after = shares.cumsum(axis=0)[:-1], shares[::-1].cumsum(axis=0)[::-1][1:]
    if not (is_fair := before.all(axis=1) & _are_most(after > 0)).any():
        _refuse(
            "class and time cannot be told apart: the classes come one after another, so drift "
            "could pass for them. Record each again, or name separate sessions with --id"
        )
    misfits = np.where(after > 0, np.square(after - share), 1).sum(axis=1)
    is_held = np.zeros(len(dataset), dtype=np.bool_)
    is_held[inside] = stretches > np.where(is_fair, misfits, np.inf).argmin()
    return is_held


def _surplus(dataset: Dataset, classes: Indices, is_later: Mask, share: float) -> Mask:
    """The first of each class's later windows, such that the rest are the same share of each.

    Drift makes a model guess one class throughout, which must not gain by where the cut fell.
    """
    assert dataset.spans is not None
    order, sizes = np.argsort(dataset.spans.positions), np.bincount(classes)
    later = by_class(order[is_later[order]], classes)
    even = max(min(len(members) / sizes[classes[members[0]]] for members in later), share / 2)
    is_surplus = np.zeros(len(classes), dtype=np.bool_)
    for members in later:
        is_surplus[members[: -max(round(even * sizes[classes[members[0]]]), 1)]] = True
    return is_surplus


def overlapping(dataset: Dataset, candidates: Indices, held: Indices) -> Mask:
    """Which candidates share a row with a held-out window."""
    if dataset.spans is None or not len(held):
        return np.zeros(len(candidates), dtype=np.bool_)
    window = np.shape(dataset.X[0])[-1]
    held_at, at = np.sort(dataset.spans.positions[held]), dataset.spans.positions[candidates]
    near: Mask = held_at.searchsorted(at + window) > held_at.searchsorted(at - window, "right")
    return near


def _apart(dataset: Dataset, copies: Indices, candidates: Indices, held: Indices) -> Indices:
    """The candidates that neither copy nor overlap a held-out series."""
    leaks = np.isin(copies[candidates], copies[held]) | overlapping(dataset, candidates, held)
    return candidates[~leaks]


def _refuse_lone_classes(dataset: Dataset, origins: Origins) -> NoReturn:
    lone = np.unique(np.asarray(dataset.y))[
        count_homes(origins.numbers, class_numbers(dataset)) < 2
    ]
    _refuse(
        f"class and {origins.named(1)} cannot be told apart: there is only one {origins.noun} "
        f"for {listed(map(str, lone))}. Add data from another"
    )


def _refuse_too_few(dataset: Dataset, copies: Indices) -> NoReturn:
    if len(np.unique(copies)) < len(copies):
        _refuse("the classes have too few series that are not copies: add more")
    _refuse("the classes have too few series that can be kept apart: add more")


def _refuse(cause: str) -> NoReturn:
    raise ValueError(f"No honest validation split exists, since {cause}.")
