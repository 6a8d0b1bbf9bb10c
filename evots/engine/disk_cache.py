"""numba's cache of compiled kernels, made to hand back only what is whole and up to date.

numba trusts its files, and watches only a kernel's own source. But a kernel also holds the
functions and constants that it imports.
"""

import contextlib
import hashlib
import inspect
import pickle
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

# Parsing the modules would take twenty times as long, at every start.
_IMPORT = re.compile(r"\n *(?:from ([\w.]+) import (\([^)]*|.*)|import ([\w.]+))")


def keep_on_disk(compiled: Any, function: Callable[..., Any]) -> None:
    """Cache the `compiled` form of `function`, or else leave it to be compiled at each start.

    That is so where no folder is writable, and where numba has changed the private names below.
    """
    with contextlib.suppress(Exception):
        from numba.core.caching import FunctionCache
        from numba.core.runtime import rtsys

        root = Path(inspect.getfile(function)).parents[function.__module__.count(".")]
        store = FunctionCache(function)
        store._cache_file = _SealedFiles(store._cache_file, _stamp(root, function.__module__))
        load, start_runtime = store._load_overload, rtsys.initialize

        def load_overload(signature: Any, context: Any) -> Any:
            """numba's own first imports all that compiling needs, which takes a quarter second."""
            start_runtime(context)
            return load(signature, context)

        store.load_overload = load_overload
        compiled._cache = store


class _SealedFiles:
    """Stands in for numba's `files`, and keeps a checksum of each entry and its sources' `stamp`.

    Damaged machine code may still unpickle, and would then crash or give wrong answers.
    """

    def __init__(self, files: Any, stamp: bytes) -> None:
        from numba.core.serialize import dumps

        self._load, self._save, self.flush = files.load, files.save, files.flush
        self._dumps: Callable[[Any], bytes] = dumps
        self._stamp = stamp

    def load(self, key: Any) -> Any:
        try:
            seal, content = self._load(key) or (None, b"")
            if seal == self._seal(content):
                # Two processes that compile at once may give one file to different signatures.
                own_key, entry = pickle.loads(content)
                return entry if own_key == key else None
        except Exception:  # unpickling garbage can raise anything
            with contextlib.suppress(OSError):
                self.flush()
        return None

    def save(self, key: Any, entry: Any) -> None:
        with contextlib.suppress(Exception):  # a full disk must not stop the work
            content = self._dumps((key, entry))
            self._save(key, (self._seal(content), content))

    def _seal(self, content: bytes) -> bytes:
        return hashlib.sha256(self._stamp + content).digest()


@cache
def _stamp(root: Path, module: str) -> bytes:
    """A fingerprint of `module`, and of all in its package that it imports, however indirectly."""
    found, pending = set[str](), {module}
    while pending:
        found |= pending
        pending = {name for one in pending for name in _source(root, one)[1]} - found
    return hashlib.sha256(b"".join(_source(root, name)[0] for name in sorted(found))).digest()


@cache
def _source(root: Path, module: str) -> tuple[bytes, set[str]]:
    """A module's digest, and the modules of its own package that it imports."""
    path = root.joinpath(*module.split("."))
    is_package = path.is_dir()
    text = (path / "__init__.py" if is_package else path.with_suffix(".py")).read_bytes()
    imported = set()
    for source, names, plain in _IMPORT.findall("\n" + text.decode()):
        name = source or plain
        if name.partition(".")[0] == module.partition(".")[0]:
            imported.add(name)
            if (folder := root.joinpath(*name.split("."))).is_dir():
                members = {member.stem for member in folder.iterdir()}
                imported |= {f"{name}.{one}" for one in members & set(re.findall(r"\w+", names))}
    return hashlib.sha256(text).digest(), imported
