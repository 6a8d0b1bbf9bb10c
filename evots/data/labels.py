"""Labels as users spelled them: integers where all of them are, otherwise text."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evots.data.dataset import Indices, Where
from evots.data.text import MISSING, NUMBER, is_missing, quote

# 1, -1, 1.0 and 1.0e+00, but not codes such as 007 or 1E3.
_PLAIN_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]{0,17})(\.[0-9]*)?([eE][-+][0-9]{1,3})?")
_MARKUP = re.compile(r"\x1b\[[\d;]*m|</?[a-z]+>|&nbsp;|^\*\*|\*\*$")
_NEVER_A_CLASS = frozenset({"", "?", "nan"})
_MOST_FRACTIONAL_CLASSES = 100


def typed(spellings: Sequence[str]) -> NDArray[Any]:
    """Integers if every spelling is a whole number, otherwise the text."""
    if all(map(_PLAIN_NUMBER.fullmatch, spellings)):
        numbers: list[int | Decimal] = [
            int(text) if text.isdigit() else Decimal(text) for text in spellings
        ]
        if all(-(2**63) < number < 2**63 and number == int(number) for number in numbers):
            return np.array(list(map(int, numbers)), dtype=np.int64)
    return np.array(spellings, dtype=np.str_)


def factorise(codes: Indices, spellings: Sequence[str]) -> tuple[Indices, NDArray[Any]]:
    """Each row's index into the distinct values that `spellings[codes]` mean; -1 if missing."""
    texts = [unicodedata.normalize("NFC", text.strip().strip("\0")) for text in spellings]
    # Beside words, "None" or "NA" may well be a class.
    missing = MISSING.intersection(map(str.lower, texts))
    if missing - _NEVER_A_CLASS and not all(is_missing(t) or NUMBER.fullmatch(t) for t in texts):
        missing &= _NEVER_A_CLASS
    known = np.array([text.lower() not in missing for text in texts], dtype=np.bool_)
    present = typed([text for text, keep in zip(texts, known, strict=True) if keep])
    values, inverse = np.unique(present, return_inverse=True)
    renumbered = np.full(len(texts), -1, dtype=np.int32)
    renumbered[known] = inverse
    return renumbered.take(codes), values


def regression_error(where: str, sign: str) -> ValueError:
    return ValueError(
        f"{where}: this is a regression problem ({sign}), and evots only classifies: "
        "bin the target into classes."
    )


def check_not_continuous(classes: NDArray[Any], count: int, where: str) -> None:
    if classes.dtype.kind == "U" and len(classes) > max(
        2, min(_MOST_FRACTIONAL_CLASSES, count / 2)
    ):
        texts = classes.tolist()
        if all(map(NUMBER.fullmatch, texts)) and not all(map(str.isdigit, texts)):
            raise regression_error(where, f"its labels are numbers such as {texts[-1]}")


def check_one_spelling(codes: Indices, classes: NDArray[Any], where: Where) -> None:
    """Refuse "Walking" beside "walking", which would silently become two classes."""
    seen: dict[str, int] = {}
    for code, text in enumerate(map(str, classes)):
        key = unicodedata.normalize("NFKC", _MARKUP.sub("", text)).casefold().rstrip(".")
        # Short codes, such as the letters a and A, do differ by case.
        if len(key) > 2 and (other := seen.setdefault(key, code)) != code:
            rare, usual = sorted((code, other), key=lambda one: np.count_nonzero(codes == one))
            raise ValueError(
                f"{where(int(np.argmax(codes == rare)))}: the label {quote(str(classes[rare]))} is "
                f"elsewhere spelled {quote(str(classes[usual]))}: spell each class one way."
            )


def every_label(codes: Indices, classes: NDArray[Any], where: Where) -> NDArray[Any] | None:
    """The label of each series, or None if none has one."""
    if not len(classes):
        return None
    if codes.min() < 0:
        raise ValueError(
            f"{where(int(codes.argmin()))}: the label is missing: add it, or remove the series."
        )
    labels: NDArray[Any] = classes[codes]
    return labels


def class_indices(labels: Any, classes: Sequence[Any] | NDArray[Any]) -> NDArray[np.intp]:
    """Each label's position in `classes`, or -1.

    A file's labels are numbers only if all of them look so, and two files may differ in that.
    So a label matches the class spelt as it is, or else the only one that means the same.
    """
    spellings = [str(label) for label in classes]
    meanings = [_meaning(text) for text in spellings]

    def position(text: str) -> int:
        if text in spellings:
            return spellings.index(text)
        return meanings.index(_meaning(text)) if meanings.count(_meaning(text)) == 1 else -1

    distinct, inverse = np.unique(np.asarray(labels), return_inverse=True)
    return np.array([position(str(label)) for label in distinct], dtype=np.intp)[inverse]


def _meaning(text: str) -> Decimal | str:
    if NUMBER.fullmatch(text) and len(text) < 20:
        return Decimal(text.replace(",", "."))
    return text.casefold() if len(text) > 2 else text  # short codes do differ by case
