"""Users' Python files: packs of primitives, and functions that a setting names."""

import ast
import hashlib
import re
import runpy
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from evots.engine.process import keep_last_collection
from evots.experiments.spelling import suggestion
from evots.language import Primitive, load_pack


class Reference(NamedTuple):
    """A setting written as "operators.py:shrink"."""

    path: Path
    name: str

    def load(self) -> Any:
        if not self.path.is_file():
            raise FileNotFoundError(f"There is no file {self.path} to take {self.name} from.")
        with errors_located([self.path]):
            scope = runpy.run_path(str(self.path), run_name="evots_pack")
        if not callable(scope.get(self.name)):
            hint = suggestion(self.name, (k for k in scope if callable(scope[k])), "define it")
            raise ValueError(f"{self.path} has no function {self.name}: {hint}")
        return scope[self.name]

    def fingerprint(self) -> str:
        """Of its source, less comments and the definitions and imports that it cannot reach."""
        unused, needed = ast.parse(self.path.read_bytes()).body, {self.name}
        source: list[str] = []
        while used := [part for part in unused if _may_matter(part, needed)]:
            unused = [part for part in unused if part not in used]
            needed |= {n.id for part in used for n in ast.walk(part) if isinstance(n, ast.Name)}
            source += map(ast.unparse, used)
        return f"{self.name} ({hashlib.sha256(repr(source).encode()).hexdigest()[:8]})"


def _may_matter(statement: ast.stmt, needed: set[str]) -> bool:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return statement.name in needed
    if isinstance(statement, ast.Import | ast.ImportFrom):
        names = ((alias.asname or alias.name).partition(".")[0] for alias in statement.names)
        return not {*needed, "*"}.isdisjoint(names)
    return True


def as_reference(setting: Any) -> Reference | None:
    parts = re.fullmatch(r"(.+\.py):(\w+)", setting) if isinstance(setting, str) else None
    return Reference(Path(parts[1]).expanduser(), parts[2]) if parts else None


def load_packs(paths: Iterable[str | Path]) -> list[Primitive]:
    primitives = []
    for path in dict.fromkeys(Path(path).expanduser() for path in paths):
        with errors_located([path]):
            primitives += load_pack(path)
    return primitives


@contextmanager
def errors_located(paths: Sequence[Path]) -> Iterator[None]:
    """Run code from these files. Whatever they raise becomes one line that says where."""
    if paths:
        keep_last_collection()
    try:
        yield
    except Exception as error:
        if isinstance(error, SyntaxError) and paths:
            where = f"{error.filename or paths[0]}, line {error.lineno}"
            raise ValueError(f"{where}: {error.msg}.") from error
        names = set(map(str, paths))
        frames = traceback.extract_tb((error.__cause__ or error).__traceback__)
        if not (inside := [frame for frame in frames if frame.filename in names]):
            raise
        raise ValueError(
            f"{inside[-1].filename}, line {inside[-1].lineno}: {type(error).__name__}: {error}"
        ) from error
