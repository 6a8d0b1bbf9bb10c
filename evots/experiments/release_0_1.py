"""How release 0.1 split and weighed data, so that the searches that it began can go on."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from evots.classifiers.checkpoint import digest_data
from evots.data import Dataset, splitting
from evots.data.dataset import Mask
from evots.data.series import as_series
from evots.data.splitting import Holdout
from evots.experiments.datasets import HELD_OUT

_WORDS = "on the split that evots 0.1 made, which may flatter; starting afresh ends that"


def splits_of_0_1(data: Dataset, seed: int) -> Iterator[Holdout]:
    """Those that it may have made, as it found fewer columns and arrays of groups."""
    yield _split(data, seed)
    if data.groups is not None:
        yield _split(data, seed, ignores_groups=True)


def split_of_checkpoint(path: Any, data: Dataset, seed: int) -> Holdout | None:
    """The split of 0.1 on which the search in this file was fitted, if it was on one."""
    if digest := _state(path).get("data"):
        for parts in splits_of_0_1(data, seed):
            kept = data.take(parts.fit)
            classes, y = np.unique(np.asarray(kept.y), return_inverse=True)
            names = [*classes.tolist(), *data.channel_names]
            if digest_data(as_series(kept.X), y, names) == digest:
                return parts
    return None


def sizes_of_0_1(method: str, settings: dict[str, Any]) -> dict[str, Any]:
    """Its defaults that have changed, unless `settings` name them."""
    sizes = {"n_equations": 64, "population_size": 192} if method == "equations" else {}
    return {name: size for name, size in sizes.items() if name not in settings}


def counted_hits(path: Any) -> bool:
    """Whether the search in this file gave a rare class no more weight than any other."""
    return bool(_state(path).get("fitness") == repr("hits"))


def _state(path: Any) -> dict[str, Any]:
    """A checkpoint's digest of data and its settings. The search says what is wrong with a file."""
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError, RecursionError):
        if (file := Path(path).expanduser()).is_file():
            state = json.loads(file.read_bytes())["state"]
            return {"data": state["data"], **state["settings"]}
    return {}


def _split(data: Dataset, seed: int, ignores_groups: bool = False) -> Holdout:
    """It kept neither copies nor a recording's stretches on one side."""
    as_read = replace(data, groups=None) if ignores_groups else data
    is_held = _held(as_read, np.random.default_rng(seed))
    fit, held = np.flatnonzero(~is_held), np.flatnonzero(is_held)
    fit = fit[~splitting.overlapping(data, fit, held)]
    with contextlib.suppress(ValueError):
        today = splitting.hold_out(data, HELD_OUT, seed)
        if np.array_equal(today.fit, fit) and np.array_equal(today.held, held):
            return today
    return Holdout(fit, held, _WORDS)


def _held(data: Dataset, random: np.random.Generator) -> Mask:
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
