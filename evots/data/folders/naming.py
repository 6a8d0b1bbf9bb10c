"""Labels from paths, when no pattern is given: the subfolder, or else the start of the name."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from evots.data import names
from evots.data.folders.patterns import Pattern, shape

_MARKS = " _-"
_SITTING = re.compile(r"(?i)(s|p|sub|ses|session|day|trial|run|take|rec|part|fold|batch)[ _-]?\d+")
# What Windows, macOS and browsers add to a name that is taken.
_COPY = re.compile(r"( - Copy| copy( \d+)?| \(\d+\))+$")
# So many files, nearly each with a label of its own, are numbered rather than labelled.
_MANY_FILES = 8


@dataclass(frozen=True)
class Guess:
    """A label for each path, or none. `source` says what they are, and `pattern` takes them."""

    labels: Sequence[str] = ()
    source: str = ""
    pattern: str = ""
    doubt: str | None = None

    @property
    def is_telling(self) -> bool:
        return self.doubt is None and len(set(self.labels)) > 1


def guess_labels(paths: Sequence[str]) -> Guess:
    """`paths` share no folder."""
    folders = [path.rpartition("/")[0] for path in paths]
    suffix = _suffix(paths[0])
    if not any(folders):
        return _from_names(paths)
    parts = {folder: folder.split("/") for folder in folders}
    plain = "{label}/{}" + suffix
    if "" in parts:
        deep = next(path for path in paths if "/" in path)
        doubt = f"{paths[folders.index('')]} lies in no subfolder, unlike {deep}"
        return _doubt(doubt, deep, "{label}/{}" + _suffix(deep))
    labels = [parts[folder][0] for folder in folders]
    tops, inner = set(labels), {folder.partition("/")[2] for folder in parts}
    are_sittings = all(_SITTING.fullmatch(top) or _is_person(top) for top in tops)
    if len(inner) > 1:
        deep = max(paths, key=lambda path: path.count("/"))
        nested = ["{group}/{label}/{}" + suffix, "{label}/{group}/{}" + suffix]
        doubt = "it has folders within folders"
        return _doubt(doubt, deep, *nested[:: 1 if are_sittings else -1], plain)
    if are_sittings:
        by_name = _from_names([path.rpartition("/")[2] for path in paths]).pattern
        doubt = f"subfolders such as {labels[0]} look like people or sessions"
        return _doubt(doubt, paths[0], *["{group}/" + by_name] * bool(by_name), plain)
    return Guess(labels, "each file's subfolder", plain)


def recognise_labels(paths: Sequence[str], classes: Sequence[str]) -> list[str]:
    """From whole paths: the folder, or the start of the name, that most often is a known class."""
    known, parts = set(classes), [path.split("/") for path in paths]
    choices = [[one[-depth] for one in parts] for depth in range(2, min(map(len, parts)) + 1)]
    choices.insert(1, [_start_of(one[-1]) for one in parts])
    return max(choices, key=lambda labels: sum(label in known for label in labels))


def _start_of(name: str) -> str:
    """A name up to its first dot or trailing number, without what marks a copy."""
    whole = name.partition(".")[0]
    whole = _COPY.sub("", whole) if " " in whole else whole
    bare = (stem := whole.rstrip(")")).rstrip("0123456789")
    return bare.rstrip(_MARKS + "(") if bare != stem else whole


def _from_names(paths: Sequence[str]) -> Guess:
    labels = list(map(_start_of, paths))
    if not any(classes := set(labels)):
        return Guess()
    if "" in classes:
        doubt = f"the name {paths[labels.index('')]} is only a number"
    elif _holds_two_facts(classes):
        doubt = f"names such as {paths[0]} say more than one thing"
    elif len(paths) > _MANY_FILES and 2 * sum(map(_has_digit, classes)) > len(paths):
        doubt = "nearly every file would be a class of its own, and no subfolders sort them"
    else:
        has_rest = paths[0][len(labels[0]) :][:1] in _MARKS
        rest = paths[0][len(labels[0])] + "{}" if has_rest else ""
        source = "each file's name, up to its first dot or trailing number"
        return Guess(labels, source, "{label}" + rest + _suffix(paths[0]))
    return _doubt(doubt, paths[0], *_patterns_for(paths))


def _holds_two_facts(classes: set[str]) -> bool:
    """Whether the first words and the last combine freely, or one of the two is a number."""
    words = [re.split(f"[{_MARKS}]+", label) for label in classes]
    for end in (0, -1):
        while min(map(len, words)) > 1 and len({one[end] for one in words}) == 1:
            words = [one[1:] if end == 0 else one[:-1] for one in words]
    words = [one for one in words if len(one) > 1]
    heads, tails = {tuple(one[:-1]) for one in words}, {one[-1] for one in words}
    if min(len(heads), len(tails)) > 1 and 4 * len(words) >= 3 * len(heads) * len(tails):
        return True
    return any(
        len({one[end] for one in words}) < len(words)
        and all(_has_digit("".join(one[1:] if end == 0 else one[:-1])) for one in words)
        for end in (0, -1)
    )


def _patterns_for(paths: Sequence[str]) -> list[str]:
    """Of the words that vary and recur, the first two are likely the label and the group."""
    stems = [path.partition(".")[0] for path in paths]
    usual = Counter(map(shape, stems)).most_common(1)[0][0]
    columns = list(
        zip(*(re.findall(r"[^\W_]+", s) for s in stems if shape(s) == usual), strict=True)
    )
    if sum(words[0].isdigit() for words in columns) > 3:  # They spell a date.
        columns = [() if words[0].isdigit() else words for words in columns]
    recurring = [at for at, words in enumerate(columns) if 1 < len(set(words)) < len(words)][:2]
    patterns = []
    for places in (recurring, recurring[::-1])[: len(recurring)] or [[0]]:
        fields = dict(zip(places, ("{label}", "{group}"), strict=False))
        body = usual.replace("a", "%s") % tuple(
            fields.get(n, "{}") for n in range(usual.count("a"))
        )
        patterns.append(re.sub(r"\{\}([ _-]+\{\})+$", "{}", body) + _suffix(paths[0]))
    return patterns


def _doubt(doubt: str, example: str, *patterns: str) -> Guess:
    def offer(pattern: str) -> str:
        facts = Pattern(pattern, "").facts(example) or {}
        reading = ", ".join(f"{field} {value}" for field, value in facts.items())
        return f"--names '{pattern}'" + f" ({reading})" * bool(reading)

    offers = " or ".join(map(offer, patterns))
    return Guess(
        pattern=patterns[0], doubt=f"the labels are in doubt, since {doubt}: pass {offers}"
    )


def _suffix(path: str) -> str:
    return found[0] if (found := re.search(r"\.\w+(\.gz)?$", path)) else ""


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _is_person(folder: str) -> bool:
    return _has_digit(folder) and names.is_person(_start_of(folder))
