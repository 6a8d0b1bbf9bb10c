"""Named columns from any source, read as numbers or as categories."""

import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evots.data import names
from evots.data.dataset import Floats, Indices, Where
from evots.data.labels import factorise
from evots.data.limits import check_values
from evots.data.tables.arrow import (
    as_arrow,
    as_text,
    flags,
    holds_objects,
    is_number,
    matches,
    take,
    to_numpy,
)
from evots.data.tables.pieces import Pieces
from evots.data.text import DATE_OR_CLOCK, MISSING, NUMBER, grouped_by, is_missing, listed, quote

# Also (1.5), $1,200 and 3.3 V: a column of these is a signal to correct, not text to ignore.
# An interval such as (0, 5] is a class.
_QUANTITY = re.compile(
    r"(?![(\[].*, )\W{0,2}(\d[\d.,']*(e[-+]?\d+)?(\W{0,2}| \S{1,5})|\d+[.,]\d+\S{1,5})", re.I
)
_MISSING = "(?i)^(" + "|".join(map(re.escape, sorted(MISSING))) + ")$"
_SAMPLE_ROWS = 1000
OUTSIDE_LABEL = "label from outside"


@dataclass(eq=False)
class Table:
    """Columns are addressed by position, since names may repeat. `where(row)` names a row."""

    input_name: str
    names: list[str]
    columns: list[Any]
    where: Where
    has_header: bool = True
    decimal_comma: bool = False
    notes: list[str] = field(default_factory=list)
    pieces: Pieces | None = None
    _categories: dict[int, tuple[Indices, NDArray[Any]]] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @cached_property
    def _by_key(self) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for position, name in enumerate(self.names):
            positions[names.key(name)].append(position)
        return dict(positions)

    def find(self, name: str | None) -> int | None:
        """The column of that name, in any case, spacing or unit. The second named x is x#2."""
        if name is None:
            return None
        found = self._by_key.get(names.key(name), [])
        if not found and (nth := re.fullmatch(r"(.*)#([1-9]\d{0,8})", name)):
            found = self._by_key.get(names.key(nth[1]), [])[int(nth[2]) - 1 :][:1]
        if not found:
            return self._by_bare_key.get(names.key(names.split_unit(name)[0]))
        if len(found) > 1:
            found = [position for position in found if self.names[position] == name]
            if len(found) != 1:
                raise ValueError(
                    f"{self.input_name} has several columns named {quote(name)}: rename them, "
                    f"choose one as {quote(name + '#2')} in --channels, or pass --channels N if "
                    "each row is a series of N channels."
                )
        return found[0]

    @cached_property
    def _by_bare_key(self) -> dict[str, int]:
        keys = [names.key(names.split_unit(name)[0]) for name in self.names]
        counts = Counter(keys)
        return {key: at for at, key in enumerate(keys) if counts[key] == 1}

    def units(self, positions: list[int]) -> tuple[str, ...]:
        return names.without_units([self.names[at] for at in positions])[1]

    def with_labels(self, codes: Indices, classes: NDArray[Any]) -> "Table":
        """With a last column, `OUTSIDE_LABEL`, of `classes[codes]`; -1 is no label."""
        texts = [b"", *(str(one).encode() for one in classes.tolist())]
        buffers = [np.cumsum([0, *map(len, texts)], dtype=np.int64), b"".join(texts)]
        cells = pa.LargeStringArray.from_buffers(len(texts), *map(pa.py_buffer, buffers))
        column = pa.chunked_array([pa.DictionaryArray.from_arrays(as_arrow(codes + 1), cells)])
        table = replace(self, names=[*self.names, OUTSIDE_LABEL], columns=[*self.columns, column])
        table._categories = {**self._categories, len(self.names): (codes, classes)}
        return table

    def unique_name(self, position: int) -> str:
        """The name by which `find` gives this column."""
        name = self.names[position]
        if self._counts[name] == 1:
            return name
        return f"{name}#{bisect(self._by_key[names.key(name)], position)}"

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(self.names)

    def require(self, name: str, purpose: str) -> int:
        position = self.find(name)
        if position is None:
            known = f"its columns are {listed(self.names)}"
            if not self.has_header:
                known = f"it has no header, so its columns go by number, 1 to {len(self.names)}"
            raise ValueError(f"{self.input_name} has no column {quote(name)} {purpose}: {known}.")
        self.plain(position)
        return position

    def content(self, position: int) -> str:
        """What a column mostly holds: "numbers", "times", "text", "objects" or "nothing"."""
        column = self.columns[position]
        if column.null_count == len(column):
            return "nothing"
        if is_number(column.type):
            return "text" if pa.types.is_boolean(column.type) else "numbers"
        if pa.types.is_temporal(column.type):
            return "times"
        if holds_objects(column.type):
            return "objects"
        cells = _present(as_text(column[:_SAMPLE_ROWS]))
        if not (cells := cells or _present(pc.unique(as_text(column))[:_SAMPLE_ROWS])):
            return "nothing"
        for content, fits in (("times", DATE_OR_CLOCK.match), ("numbers", _QUANTITY.fullmatch)):
            fitting = [cell for cell in cells if fits(cell[:60])]
            # By distinct cells too, since a sensor may repeat one error word for long.
            if 2 * len(fitting) >= len(cells) or 2 * len(set(fitting)) > len(set(cells)):
                return content
        return "text"

    def plain(self, position: int) -> Any:
        """A column that is about to be used, which must hold one value in each cell."""
        if holds_objects(self.columns[position].type):
            raise ValueError(
                f"{self.input_name}: the column {quote(self.names[position])} holds a list, a "
                "record or bytes in each cell: give each sample a row or a column of its own."
            )
        return self.columns[position]

    def numbers(self, position: int, out: Floats | None = None, rows: int | None = None) -> Floats:
        """A column, or its first `rows`, as samples. A missing one is NaN."""
        column = self.plain(position)[:rows]
        if not (is_number(column.type) or pa.types.is_null(column.type)):
            column = self._parsed(position, column)
        if column.type != pa.float64():
            column = column.cast(pa.float64(), safe=False)
        values = to_numpy(column, np.float64, np.nan, out)
        if (infinite := np.isinf(values)).any():
            raise self.cell_error(position, int(infinite.argmax()), "is infinite")
        return values

    def matrix(self, positions: list[int]) -> Floats:
        """The columns as `(columns, rows)`."""
        check_values(len(positions) * len(self), self.input_name)
        values = np.empty((len(positions), len(self)))
        for position, out in zip(positions, values, strict=True):
            self.numbers(position, out)
        return values

    def _parsed(self, position: int, column: Any) -> Any:
        text = pc.replace_substring(pc.utf8_trim_whitespace(as_text(column)), "\N{MINUS SIGN}", "-")
        text = pc.replace_substring_regex(text, _MISSING, "nan")
        if (odd := ~matches(text, f"^(nan|{NUMBER.pattern})$", True)).any():
            raise self.cell_error(position, int(odd.argmax()), "is not a number")
        commas, points = matches(text, ","), matches(text, r"\.")
        if points.any() and commas.any():
            row = int(min(points, commas, key=np.count_nonzero).argmax())
            raise self.cell_error(position, row, "mixes decimal points with commas")
        doubtful, mark = (points, r"\.") if self.decimal_comma else (commas, ",")
        if doubtful.any() and matches(text, f"^{grouped_by(mark)}$")[doubtful].all():
            problem = "may have a decimal mark or a thousands separator"
            fix = "save the file with decimal points and no thousands separators"
            raise self.cell_error(position, int(doubtful.argmax()), problem, fix)
        return pc.replace_substring(text, ",", ".")

    def cell_error(
        self, position: int, row: int, problem: str, fix: str = "correct it, or leave it empty"
    ) -> ValueError:
        cell = str(self.texts(position, np.array([row]))[0])
        name = quote(self.names[position])
        return ValueError(f"{self.where(row)}: {quote(cell)} in column {name} {problem}: {fix}.")

    def categories(self, position: int) -> tuple[Indices, NDArray[Any]]:
        """Each row's index into the column's distinct values, or -1 if it is empty; the values."""
        if position not in self._categories:
            merged = self._encoded(position)
            spellings = [text or "" for text in as_text(merged.dictionary).to_pylist()]
            codes = to_numpy(merged.indices.cast(pa.int32()), np.int32, len(spellings))
            self._categories[position] = factorise(codes, [*spellings, ""])
        return self._categories[position]

    def codes(self, position: int) -> Indices:
        """A number for each spelling in a column, which is quick even if there are many."""
        merged = self._encoded(position)
        return to_numpy(merged.indices.cast(pa.int32()), np.int32, len(merged.dictionary))

    def _encoded(self, position: int) -> Any:
        column = self.columns[position]
        if holds_objects(column.type):
            column = pa.chunked_array([pa.nulls(len(column))])
        if not pa.types.is_dictionary(column.type):
            is_hashable = column.type in (pa.float64(), pa.int64())
            column = (column if is_hashable else as_text(column)).dictionary_encode()
        return column.unify_dictionaries().combine_chunks()

    def rows_like_first(self, positions: Iterable[int]) -> NDArray[np.bool_]:
        """The rows that agree with the first in all these columns."""
        same = np.ones(len(self), dtype=np.bool_)
        for column in map(self.plain, positions):
            if column[0].is_valid:
                same &= flags(pc.equal(column, column[0]))
        return same

    def texts(self, position: int, rows: Indices) -> NDArray[np.str_]:
        """Some cells, as they are spelled."""
        cells = as_text(take(self.plain(position), rows)).to_pylist()
        return np.array([(cell or "").strip() for cell in cells], dtype=np.str_)


def _present(text: Any) -> list[str]:
    return [cell.strip() for cell in text.drop_null().to_pylist() if not is_missing(cell)]
