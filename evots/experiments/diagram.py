"""The critical-difference diagram: mean ranks on an axis, and a bar for each clique."""

import math
from typing import TYPE_CHECKING, NamedTuple

from evots.experiments.class_table import aligned, short_label
from evots.experiments.ranking import Ranking
from evots.export.prose.latex_notation import escaped

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# In millimetres, upwards from the axis.
_WIDTH, _NAMES, _AXIS, _TOP = 170.0, 40.0, 52.0, 8.0
_ROW, _BAR_ROW, _THIN, _THICK = 6.0, 2.5, 0.2, 1.0
_MOST_TICKS = 10


class _Line(NamedTuple):
    """It runs to the right or upwards, as LaTeX's `picture` has no other slopes to spare."""

    x: float
    y: float
    length: float
    is_upright: bool = False
    thickness: float = _THIN


class _Label(NamedTuple):
    x: float
    y: float
    text: str
    side: str = "center"  # of the text, which lies at `x`


def _layout(ranking: Ranking) -> tuple[list[_Line], list[_Label], float]:
    """The lines, the labels, and the depth below the axis."""
    count = len(ranking.ranks)

    def at(rank: float) -> float:
        return _AXIS + (_WIDTH - 2 * _AXIS) * (rank - 1) / max(count - 1, 1)

    ticks = range(1, count + 1, math.ceil(count / _MOST_TICKS))
    lines = [_Line(_AXIS, 0, at(count) - _AXIS), *(_Line(at(t), 0, 1.5, True) for t in ticks)]
    labels = [_Label(at(tick), 4.5, str(tick)) for tick in ticks]
    for row, clique in enumerate(ranking.cliques, 1):
        first, last = (at(ranking.ranks[clique[end]]) for end in (0, -1))
        lines.append(_Line(first - 1, -row * _BAR_ROW, last - first + 2, False, _THICK))
    below_bars = len(ranking.cliques) * _BAR_ROW
    for place, (name, rank) in enumerate(ranking.ranks.items()):
        is_left = place < count / 2
        x, y = at(rank), -below_bars - _ROW * (place + 1 if is_left else count - place)
        end, outwards = (_NAMES, -1) if is_left else (_WIDTH - _NAMES, 1)
        lines += [_Line(x, y, -y, True), _Line(min(x, end), y, abs(end - x))]
        labels.append(_Label(end + outwards, y, short_label(name), "right" if is_left else "left"))
        labels.append(_Label(end - 5 * outwards, y + 2, f"{rank:.2f}"))
    return lines, labels, below_bars + _ROW * (math.ceil(count / 2) + 0.7)


def plot_critical_difference(ranking: Ranking, figure: "Figure | None" = None) -> "Figure":
    from matplotlib.figure import Figure

    lines, labels, depth = _layout(ranking)
    figure = Figure() if figure is None else figure
    figure.set_size_inches(_WIDTH / 25.4, (_TOP + depth) / 25.4)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, _WIDTH), ylim=(-depth, _TOP))
    axes.set_axis_off()
    for x, y, length, is_upright, thickness in lines:
        ends = ([x, x], [y, y + length]) if is_upright else ([x, x + length], [y, y])
        axes.plot(*ends, color="black", lw=thickness * 72 / 25.4, solid_capstyle="butt")
    for x, y, text, side in labels:
        axes.text(x, y, text, ha=side, va="center", fontsize=9, parse_math=False)
    return figure


def diagram_latex(ranking: Ranking) -> list[str]:
    """A `picture`, which needs no package and no other file."""
    lines, labels, depth = _layout(ranking)
    sides = {"left": "[l]", "right": "[r]", "center": ""}
    return [
        r"{\noindent\small\setlength{\unitlength}{1mm}%",
        rf"\begin{{picture}}({_WIDTH},{_TOP + depth:.1f})(0,{-depth:.1f})",
        *(
            rf"\put({x:.2f},{y:.2f}){{\linethickness{{{thickness}mm}}"
            rf"\line({'0,1' if is_upright else '1,0'}){{{length:.2f}}}}}"
            for x, y, length, is_upright, thickness in lines
        ),
        *(
            rf"\put({x:.2f},{y:.2f}){{\makebox(0,0){sides[side]}{{{escaped(text)}}}}}"
            for x, y, text, side in labels
        ),
        r"\end{picture}\par}",
    ]


def diagram_text(ranking: Ranking) -> list[str]:
    """The same on its side."""
    rows = (
        [name, f"{rank:.2f}", *("|" if name in clique else " " for clique in ranking.cliques)]
        for name, rank in ranking.ranks.items()
    )
    return list(map(str.rstrip, aligned(list(rows))))
