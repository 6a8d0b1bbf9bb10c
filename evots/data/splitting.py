"""Validation splits that do not leak: a group, or a stretch of a recording, stays on one side."""

import numpy as np
from numpy.typing import NDArray

from evots.data.dataset import Dataset, Indices

Split = tuple[Indices, Indices]
Mask = NDArray[np.bool_]


def split(dataset: Dataset, share: float, seed: int | None = 0) -> Split:
    """Indices to fit on and indices held out, about `share` of each class.

    Every class stays among those to fit on. Windows that overlap a held-out one are in neither.
    """
    if not 0 < share < 1:
        raise ValueError(f"The share to hold out must be between 0 and 1, not {share}.")
    random, classes = np.random.default_rng(seed), _classes(dataset)
    groups = _groups(dataset, classes, enough=2)
    if groups is not None:
        return _checked(dataset, classes, _hold_out_groups(groups, classes, share, random))
    held = np.zeros(len(dataset), dtype=np.bool_)
    for members in _ordered_members(dataset, classes, random):
        count = min(max(round(share * len(members)), 1), len(members) - 1)
        # One end of the stretch, so that the fewest windows are lost to overlap.
        members = members if random.integers(2) else members[::-1]
        held[members[:count]] = True
        if (held[members] | _overlapping(dataset, members, members[:count])).all():
            held[members] = False
    return _checked(dataset, classes, held)


def folds(dataset: Dataset, n: int, seed: int | None = 0) -> list[Split]:
    """`n` splits that hold out each series once; scikit-learn takes the list as `cv`."""
    if not 2 <= n <= len(dataset):
        raise ValueError(
            f"Cannot make {n} folds of {len(dataset)} series: ask for 2 or more, "
            "and at most one a series."
        )
    random, classes = np.random.default_rng(seed), _classes(dataset)
    groups = _groups(dataset, classes, enough=n)
    if groups is not None:
        fold = _deal_groups(groups, classes, n, random)
    else:
        fold, dealt = np.empty(len(dataset), dtype=np.intp), 0
        for members in _ordered_members(dataset, classes, random):
            turns = (dealt + np.arange(len(members))) % n
            # Each fold's windows lie side by side, and the folds in a random order.
            fold[members] = turns[np.argsort(random.permutation(n)[turns])]
            dealt += len(members)
    return [_checked(dataset, classes, fold == index) for index in range(n)]


def _classes(dataset: Dataset) -> Indices:
    labels = np.zeros(len(dataset)) if dataset.y is None else dataset.y
    return np.unique(labels, return_inverse=True)[1]


def _groups(dataset: Dataset, classes: Indices, enough: int) -> Indices | None:
    """The groups; or the ids that several series share, if each class has `enough` of those."""
    if dataset.groups is not None:
        return np.unique(dataset.groups, return_inverse=True)[1]
    if dataset.ids is not None:
        distinct, ids = np.unique(dataset.ids, return_inverse=True)
        if (
            len(distinct) < len(ids)
            and np.count_nonzero(_counts(ids, classes), axis=0).min() >= enough
        ):
            return ids
    return None


def _counts(groups: Indices, classes: Indices) -> NDArray[np.float64]:
    """The share of each class (columns) that each group (rows) holds."""
    counts = np.zeros((groups.max() + 1, classes.max() + 1))
    np.add.at(counts, (groups, classes), 1)
    return counts / np.bincount(classes)


def _ordered_members(
    dataset: Dataset, classes: Indices, random: np.random.Generator
) -> list[Indices]:
    """Each class's series: windows in order of time, others shuffled."""
    spans = dataset.spans
    order = random.permutation(len(dataset)) if spans is None else np.argsort(spans.positions)
    order = order[np.argsort(classes[order], kind="stable")]
    return np.split(order, np.bincount(classes).cumsum()[:-1])


def _hold_out_groups(
    groups: Indices, classes: Indices, share: float, random: np.random.Generator
) -> Mask:
    counts = _counts(groups, classes)
    held = np.zeros(len(counts), dtype=np.bool_)
    taken, homes = np.zeros(counts.shape[1]), np.count_nonzero(counts, axis=0)
    order = random.permutation(len(counts))
    # First the groups that bring the shares closer, then one for each class that has none yet.
    for filling in (False, True):
        for group in order[~held[order]]:
            present = counts[group] > 0
            closer = np.square(taken + counts[group] - share).sum() < np.square(taken - share).sum()
            if (not taken[present].all() if filling else closer) and (homes[present] > 1).all():
                held[group] = True
                taken += counts[group]
                homes -= present
    return held[groups]


def _deal_groups(groups: Indices, classes: Indices, n: int, random: np.random.Generator) -> Indices:
    counts = _counts(groups, classes)
    if len(counts) < n:
        raise ValueError(
            f"Cannot make {n} folds of {len(counts)} group(s): ask for fewer folds, "
            "or pass --group none."
        )
    order = random.permutation(len(counts))
    order = order[np.argsort(-counts[order].sum(axis=1).round(9), kind="stable")]
    fold, loads = np.empty(len(counts), dtype=np.intp), np.zeros((n, counts.shape[1]))
    for group in order:
        fold[group] = np.lexsort((loads.sum(axis=1), loads @ counts[group]))[0]
        loads[fold[group]] += counts[group]
    return fold[groups]


def _overlapping(dataset: Dataset, candidates: Indices, held: Indices) -> Mask:
    """Which candidates share a row with a held-out window."""
    if dataset.spans is None or not len(held):
        return np.zeros(len(candidates), dtype=np.bool_)
    window = np.shape(dataset.X[0])[-1]
    held_at, at = np.sort(dataset.spans.positions[held]), dataset.spans.positions[candidates]
    near: Mask = held_at.searchsorted(at + window) > held_at.searchsorted(at - window, "right")
    return near


def _checked(dataset: Dataset, classes: Indices, is_held: Mask) -> Split:
    fit, held = np.flatnonzero(~is_held), np.flatnonzero(is_held)
    fit = fit[~_overlapping(dataset, fit, held)]
    learned = np.unique(classes[fit])
    if len(learned) >= min(2, classes.max() + 1) and np.isin(classes[held], learned).any():
        return fit, held
    if dataset.groups is not None:
        cause = "the classes do not each occur in two groups: add groups, or pass --group none"
    elif dataset.spans is not None:
        cause = "too few windows of a class do not overlap: record more, or use a smaller --window"
    else:
        cause = "the classes have too few series: add more"
    raise ValueError(f"No honest validation split exists, since {cause}.")
