"""A serial search's state on disk, from which it goes on exactly as if it had never stopped."""

import hashlib
import math
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from evots.data.atomic import write_atomically
from evots.data.series import SeriesSet
from evots.gp.nodes import Individual
from evots.gp.primitive_set import SignalSet
from evots.gp.serial.evolution import Evolution
from evots.gp.training import Training
from evots.language.expression import Expr, walk
from evots.language.primitives import primitive, trace

FORMAT = 2
# Saving waits this long, and long enough to take at most this share of the time.
SAVE_SECONDS = 1.0
_SAVING_SHARE = 0.03
# These decide where a search is cut, and never what it does until then.
_FREE_SETTINGS = ("checkpoint", "n_jobs", "time_limit", "verbose")
_REMEDY = "delete it to start again, or name another checkpoint"

# Scores are text, as JSON has no infinity. A tree is its score and its nodes' names.
Tree = tuple[str, str]


class _Run(msgspec.Struct):
    random: tuple[int, tuple[int, ...], float | None]
    population: list[Tree]
    champions: list[Tree]
    hall_of_fame: list[Tree]
    logbook: list[dict[str, int | str]]


class _State(msgspec.Struct):
    seed: int
    data: str
    settings: dict[str, str]
    # For each primitive with evolved parameters, the shares that made each of its nodes.
    families: dict[str, list[list[float]]]
    runs: list[_Run]


class _File(msgspec.Struct):
    format: int
    checksum: str = ""
    state: msgspec.Raw = msgspec.Raw(b"null")


class Checkpoint:
    """Call `restore` once, `mark` after each whole generation, and `save` at the end."""

    def __init__(self, path: Any, training: Training, settings: Mapping[str, Any]) -> None:
        if not isinstance(path, str | os.PathLike):
            raise ValueError(f"checkpoint must be a file's path or None, not {path!r}.")
        self._path = Path(path).expanduser()
        if not self._path.parent.is_dir():
            raise FileNotFoundError(f"Cannot write {path}: create its folder first.")
        fixed = {k: _spelt(k, v) for k, v in settings.items() if k not in _FREE_SETTINGS}
        self._state = _State(training.seed, _digest_of(training), fixed, {}, [])
        if self._path.is_file() and self._path.stat().st_size:
            self._state = self._read(self._state)
        self.seed = self._state.seed  # the first fit's, if `random_state` is None
        self._marked: list[tuple[Any, ...]] = []
        self._due = time.monotonic() + SAVE_SECONDS

    def restore(self, runs: Sequence[Evolution]) -> None:
        """Bring fresh runs to where the file says that they were, if there is a file."""
        self._pset = pset = runs[0].pset
        if not self._state.runs:
            return
        try:
            for name, members in self._state.families.items():
                for shares in members:
                    pset.mapping[name].family.member(shares)
            nodes = {_format_1_name(node): node for node in pset.mapping.values()} | pset.mapping
            for run, saved in zip(runs, self._state.runs, strict=True):
                _restore(run, saved, nodes)
        except (KeyError, TypeError, ValueError, OverflowError):
            raise ValueError(f"{self._path} does not fit this search: {_REMEDY}.") from None

    def mark(self, runs: Sequence[Evolution]) -> None:
        """Remember this moment, which is cheap, and save it if a save is due."""
        self._marked = [
            (
                run.rng.getstate(),
                *map(list, (run.population, run.champions, run.hall_of_fame, run.logbook)),
            )
            for run in runs
        ]
        if time.monotonic() >= self._due:
            self.save()

    def save(self) -> None:
        """Write the last marked moment, atomically."""
        if not self._marked:
            return
        began = time.monotonic()
        self._state.families = _families(self._pset)
        self._state.runs = [_saved(*parts) for parts in self._marked]
        state = msgspec.json.encode(self._state)
        file = _File(FORMAT, hashlib.sha256(state).hexdigest(), msgspec.Raw(state))
        write_atomically(self._path, msgspec.json.encode(file) + b"\n")
        self._marked, now = [], time.monotonic()
        self._due = now + max(SAVE_SECONDS, (now - began) / _SAVING_SHARE)

    def _read(self, fresh: _State) -> _State:
        try:
            file = msgspec.json.decode(self._path.read_bytes(), type=_File)
            is_whole = hashlib.sha256(file.state).hexdigest() == file.checksum
            is_readable = is_whole and 1 <= file.format <= FORMAT
            state = msgspec.json.decode(file.state, type=_State) if is_readable else None
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            file, state = _File(FORMAT), None
        if file.format > FORMAT:
            raise ValueError(f"{self._path} comes from a newer evots: upgrade, or {_REMEDY}.")
        if state is None:
            raise ValueError(f"{self._path} is damaged, or is no checkpoint: name another file.")
        for name, before in state.settings.items():
            if fresh.settings.get(name) != before:
                raise ValueError(
                    f"{self._path} is of a search with {name}={before}, not "
                    f"{fresh.settings.get(name)}: set that back, or {_REMEDY}."
                )
        if state.data != fresh.data:
            raise ValueError(f"{self._path} is of a search on other data: {_REMEDY}.")
        return state


def is_checkpoint_of(path: Any, training: Training) -> bool:
    try:
        file = msgspec.json.decode(Path(path).expanduser().read_bytes(), type=_File)
        return msgspec.json.decode(file.state, type=_State).data == _digest_of(training)
    except (OSError, TypeError, ValueError, RecursionError):
        return False


def _digest_of(training: Training) -> str:
    names = [channel.name for channel in training.channels]
    return digest_data(training.series, training.y, [*training.labels, *names])


def _saved(
    random: Any, population: list[Individual], champions: list[Individual],
    famous: list[Individual], logbook: list[dict[str, Any]],
) -> _Run:  # fmt: skip
    def written(trees: list[Individual]) -> list[Tree]:
        return [(str(t.fitness.wvalues[0]), " ".join([node.name for node in t])) for t in trees]

    rows = [{k: v if isinstance(v, int) else str(v) for k, v in row.items()} for row in logbook]
    return _Run(random, written(population), written(champions), written(famous), rows)


def _format_1_name(node: Any) -> str:
    """Format 1 spelt `echo[lag=3;decay=0.5]` as `echo__3__0_5`."""
    if "[" not in node.name or node.expr.op != "call":
        return str(node.name)
    values = (str(setting.value) for setting in node.expr.params[0].settings)
    spelt = (value.replace(".", "_").replace("-", "m").replace("+", "") for value in values)
    return "__".join([node.name.partition("[")[0], *spelt])


def _restore(run: Evolution, saved: _Run, nodes: Mapping[str, Any]) -> None:
    def grown(tree: Tree) -> Individual:
        individual = Individual(map(nodes.__getitem__, tree[1].split()))
        individual.fitness.wvalues = (float(tree[0]),)
        return individual

    run.rng.setstate(saved.random)
    run.population = list(map(grown, saved.population))
    run.champions = list(map(grown, saved.champions))
    for tree in reversed(saved.hall_of_fame):  # a newcomer goes ahead of its equals
        run.hall_of_fame.insert(grown(tree))
    for row in saved.logbook:
        run.logbook.record(**{k: v if isinstance(v, int) else float(v) for k, v in row.items()})


def _families(pset: SignalSet) -> dict[str, list[list[float]]]:
    offered = [*pset.primitives[object], *pset.terminals[object]]
    nodes = list(pset.mapping.values())
    return {
        typical.name: [list(node.shares) for node in nodes if node.family is typical.family]
        for typical in offered
        if typical.family
    }


def _spelt(name: str, value: Any) -> str:
    """A setting in words that are the same in every process."""
    if name == "primitives":
        return digest_primitives([value] if callable(value) else value or ())
    if isinstance(value, str | None):
        return repr(value)
    if isinstance(value, int | float | np.number):
        return str(int(value) if math.isfinite(value) and value == int(value) else value)
    if isinstance(value, list | tuple):
        return repr(list(value))
    kind = value if hasattr(value, "__qualname__") else type(value)
    code = getattr(value, "__code__", None)
    if code is None:
        return str(kind.__qualname__)
    constants = [c for c in code.co_consts if isinstance(c, int | float | str)]
    return f"{kind.__qualname__} {_digest([code.co_code, code.co_names, constants])}"


def digest_data(series: SeriesSet, y: Any, names: Sequence[Any]) -> str:
    """A fingerprint of some series, their labels and any names that go with them."""
    digest = hashlib.sha256(repr([np.asarray(y).tolist(), series.lengths.tolist(), names]).encode())
    for one in series:
        digest.update(np.where(np.isnan(one), np.nan, one).tobytes())
    return digest.hexdigest()[:16]


def digest_primitives(functions: Iterable[Any]) -> str:
    """Their names, and a fingerprint of what they compute."""
    items, steps = list(map(primitive, functions)), []
    for item in items:
        values = {name: span.at(0.5) for name, span in item.parameters.items()}
        nodes: dict[Expr, int] = {}
        loops: dict[str, int] = {}  # their names differ from one tracing to the next
        for expr in walk([trace(item.function, item.name, item.arity, values)]):
            params = [
                loops.setdefault(p, len(loops)) if isinstance(p, str) else p for p in expr.params
            ]
            steps.append((expr.op, [nodes[arg] for arg in expr.args], params, item.parameters))
            nodes[expr] = len(nodes)
    return f"{', '.join(item.name for item in items)} ({_digest(steps)})" if items else "None"


def _digest(value: Any) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:8]
