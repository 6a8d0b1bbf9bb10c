"""Each class's counts and recall, in columns side by side so that many fit on one screen."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from evots.experiments.scoring import Score

_WIDTH = 98
# The table widens to stay within the usual rows, and leaves classes out beyond the most.
_USUAL_ROWS, _MOST_ROWS = 5, 13
_LONGEST_LABEL = 22
_GUTTER = " | "


def aligned(rows: Sequence[Sequence[object]]) -> list[str]:
    """The first column to the left, the others to the right."""
    cells = [[str(cell) for cell in row] for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in cells]


def class_table(trained: Counter[str], found: Score | None) -> list[str]:
    """`trained` counts the training series. Where not all classes fit, the worst are shown."""
    recall = {} if found is None else found.recall
    rows = {label: [short_label(label), str(trained[label])] for label in [*trained, *recall]}
    header = ["class", "series"]
    if found is not None:
        header += ["scored", "recall"]
        for label, row in rows.items():
            row += [str(found.counts[label]), f"{recall[label]:.1%}" if label in recall else "-"]
    title, *cells = aligned([header, *rows.values()])
    most_columns = (_WIDTH + len(_GUTTER)) // (len(title) + len(_GUTTER))
    footer = []
    if len(cells) > (room := most_columns * _MOST_ROWS):
        labels = list(rows)
        order = sorted(
            range(len(cells)), key=lambda i: (recall.get(labels[i], 0), trained[labels[i]])
        )
        shown = room - most_columns
        cells, better = [cells[index] for index in order[:shown]], "recall" if recall else "count"
        footer = [f"... and {len(order) - shown} more classes, none with a lower {better}"]
    height = -(-len(cells) // min(most_columns, -(-len(cells) // _USUAL_ROWS)))
    columns = [[title, *cells[first : first + height]] for first in range(0, len(cells), height)]
    return [_GUTTER.join(filter(None, line)) for line in zip_longest(*columns)] + footer


def short_label(label: object) -> str:
    """Both ends are kept, as long labels often differ only in one."""
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(label))
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 11]}...{text[-8:]}"
