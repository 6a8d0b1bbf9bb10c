"""What matplotlib's pictures share, and their way into a page."""

import base64
import io
import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from evots.experiments.class_table import short_label

# In inches. A panel can be read on a phone, and a wide page has two abreast.
WIDE, PANEL = 9.0, 4.5
N_COLOURS = 10
_DASHES = ("-", "--", ":", "-.")


def sized(figure: Figure | None, height: float, width: float = WIDE) -> Figure:
    """The caller's figure, if any, laid out for this size."""
    figure = Figure() if figure is None else figure
    figure.set_size_inches(width, height)
    figure.set_layout_engine("constrained")
    return figure


def text(label: Any) -> str:
    """A user's text, in a form that matplotlib draws as it is."""
    return short_label(label).replace("$", r"\$")


def title(axes: Axes, words: str, width: int) -> None:
    wrapped = textwrap.fill(words, width, max_lines=3, placeholder=" ...")
    axes.set_title(wrapped.replace("$", r"\$"), loc="left", fontsize="medium")


def legend_below(figure: Figure, entries: Sequence[tuple[Artist, str]]) -> None:
    figure.legend(
        *zip(*entries, strict=True), loc="outside lower center", frameon=False, fontsize="small",
        ncols=3 if max(len(name) for _, name in entries) < 18 else 2, columnspacing=1,
    )  # fmt: skip


def style(index: int) -> dict[str, Any]:
    """A class's line. Dashes tell apart those that share a colour."""
    return {"color": f"C{index % N_COLOURS}", "ls": _DASHES[index // N_COLOURS % len(_DASHES)]}


def by_ratio(axes: Axes) -> None:
    """Space the x axis by ratio, with plain numbers on it."""
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.7g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())


def times(rate: float | None, steps: Any, period: int = 1) -> Any:
    """In seconds, or else in samples. A slow signal's step is drawn at the middle of its frame."""
    samples = steps * period + (period - 1) / 2 if period > 1 else steps
    return samples / rate if rate else samples


def time_label(rate: float | None) -> str:
    return "time, s" if rate else "sample n"


def frequency_label(rate: float | None) -> str:
    return "frequency, Hz" if rate else "cycles a sample"


def picture(figure: Figure, fonts: str = "none") -> str:
    """An address that holds the figure as SVG. By default its text is left to the browser."""
    svg, no_metadata = io.BytesIO(), dict.fromkeys(("Creator", "Date", "Format", "Type"))
    with matplotlib.rc_context({"svg.fonttype": fonts}):
        figure.savefig(svg, format="svg", metadata=no_metadata, transparent=True)
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
