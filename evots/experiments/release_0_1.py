"""The test set of a results folder that release 0.1 began, so that its runs can go on."""

import contextlib

import numpy as np

from evots.data import Dataset, splitting
from evots.data.splitting import Holdout
from evots.experiments.datasets import HELD_OUT

_WORDS = (
    "on the split that evots 0.1 made for this folder, which may flatter; a new --out ends that"
)


def as_in_0_1(data: Dataset, seed: int) -> Holdout:
    """It kept neither copies nor a recording's stretches on one side."""
    is_held = _held(data, np.random.default_rng(seed))
    fit, held = np.flatnonzero(~is_held), np.flatnonzero(is_held)
    fit = fit[~splitting.overlapping(data, fit, held)]
    with contextlib.suppress(ValueError):
        today = splitting.hold_out(data, HELD_OUT, seed)
        if np.array_equal(today.fit, fit) and np.array_equal(today.held, held):
            return today
    return Holdout(fit, held, _WORDS)


def _held(data: Dataset, random: np.random.Generator) -> splitting.Mask:
    classes, names = splitting.class_numbers(data), data.ids if data.groups is None else data.groups
    if names is not None:
        distinct, origins = np.unique(names, return_inverse=True)
        recur = len(distinct) < len(data) and splitting.count_homes(origins, classes).min() > 1
        if recur or data.groups is not None:
            order = random.permutation(len(distinct))
            return splitting.hold_out_origins(origins, classes, HELD_OUT, order, order)
    is_held = np.zeros(len(data), dtype=np.bool_)
    order = random.permutation(len(data)) if data.spans is None else data.spans.positions.argsort()
    for members in splitting.by_class(order, classes):
        chosen = splitting.one_end(members, HELD_OUT, random)
        is_held[chosen] = True
        if (is_held[members] | splitting.overlapping(data, members, chosen)).all():
            is_held[members] = False
    return is_held
