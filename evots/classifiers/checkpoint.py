"""A search's state on disk, from which it goes on exactly as if it had never stopped."""

import hashlib
import math
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from evots.classifiers.reach import reached_by
from evots.data.atomic import write_atomically
from evots.data.series import SeriesSet
from evots.gp.families import Members, members_of, remake
from evots.gp.pooled import snapshot as pooled
from evots.gp.pooled.search import PooledSearch
from evots.gp.primitive_set import SignalSet, as_functions
from evots.gp.serial import snapshot as serial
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


class _State(msgspec.Struct):
    seed: int
    data: str
    settings: dict[str, str]
    facts: dict[str, str] = {}
    families: Members = {}
    runs: list[serial.Run] = []
    # An equation fit makes up to three searches, each under its own name.
    searches: dict[str, pooled.Snapshot] = {}


class _File(msgspec.Struct):
    format: int
    checksum: str = ""
    state: msgspec.Raw = msgspec.Raw(b"null")


class Checkpoint:
    """The file at `classifier.checkpoint`. `facts` are what else the search depends on."""

    def __init__(self, classifier: Any, training: Training, **facts: Any) -> None:
        if not isinstance(path := classifier.checkpoint, str | os.PathLike):
            raise ValueError(f"checkpoint must be a file's path or None, not {path!r}.")
        self._path = Path(path).expanduser()
        if not self._path.parent.is_dir():
            raise FileNotFoundError(f"Cannot write {path}: create its folder first.")
        for name, value in classifier.get_params(deep=False).items():
            if callable(value) and name != "primitives":  # those are known by what they compute
                facts[f"code for {name}"] = reached_by(value)
        digests = {name: _digest(value) for name, value in facts.items()}
        self._state = _State(training.seed, _digest_of(training), _settings_of(classifier), digests)
        if self._path.is_file() and self._path.stat().st_size:
            self._state = self._read(self._state, _settings_of(type(classifier)()))
        self.seed = self._state.seed  # the first fit's, if `random_state` is None
        self._due = time.monotonic() + SAVE_SECONDS

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def restore_runs(self, runs: Sequence[Evolution]) -> None:
        """Bring fresh serial runs to where the file says that they were, if there is a file."""
        if self._state.runs:
            with self._refusing_misfits():
                remake(runs[0].pset, self._state.families)
                serial.restore(runs, self._state.runs)

    def save_runs(self, marks: Sequence[serial.Mark], pset: SignalSet) -> None:
        with self._saving():
            self._state.families = members_of(pset)
            self._state.runs = [mark.written() for mark in marks]

    def has(self, name: str) -> bool:
        return name in self._state.searches

    def restore(self, name: str, search: PooledSearch) -> None:
        with self._refusing_misfits():
            pooled.restore(search, self._state.searches[name])

    def save(self, name: str, search: PooledSearch) -> None:
        with self._saving():
            self._state.searches[name] = pooled.snapshot_of(search)

    @contextmanager
    def _refusing_misfits(self) -> Iterator[None]:
        try:
            yield
        except (LookupError, TypeError, ValueError, OverflowError):
            raise ValueError(f"{self._path} does not fit this search: {_REMEDY}.") from None

    @contextmanager
    def _saving(self) -> Iterator[None]:
        began = time.monotonic()
        yield
        state = msgspec.json.encode(self._state)
        file = _File(FORMAT, hashlib.sha256(state).hexdigest(), msgspec.Raw(state))
        write_atomically(self._path, msgspec.json.encode(file) + b"\n")
        now = time.monotonic()
        self._due = now + max(SAVE_SECONDS, (now - began) / _SAVING_SHARE)

    def _read(self, fresh: _State, defaults: dict[str, str]) -> _State:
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
        if state.settings.keys() - fresh.settings.keys():
            raise ValueError(f"{self._path} is of a search by another method: {_REMEDY}.")
        # A setting that is newer than the file had its default.
        for name, before in (defaults | state.settings).items():
            if fresh.settings.get(name) != before:
                raise ValueError(
                    f"{self._path} is of a search with {name}={before}, not "
                    f"{fresh.settings.get(name)}: set that back, or {_REMEDY}."
                )
        if state.data != fresh.data:
            raise ValueError(f"{self._path} is of a search on other data: {_REMEDY}.")
        for name, digest in state.facts.items():
            if digest != fresh.facts.get(name):
                raise ValueError(f"{self._path} is of a search with other {name}: {_REMEDY}.")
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


def _settings_of(classifier: Any) -> dict[str, str]:
    settings = classifier.get_params(deep=False)
    return {
        name: _spelt(name, value) for name, value in settings.items() if name not in _FREE_SETTINGS
    }


def _spelt(name: str, value: Any) -> str:
    """A setting in words that are the same in every process."""
    if name == "primitives":
        return digest_primitives(as_functions(value))
    if isinstance(value, str | None):
        return repr(value)
    if isinstance(value, int | float | np.number):
        return str(int(value) if math.isfinite(value) and value == int(value) else value)
    if isinstance(value, list | tuple):
        return repr(list(value))
    if isinstance(value, Mapping):
        return repr(sorted((str(key), _spelt("", own)) for key, own in value.items()))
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
