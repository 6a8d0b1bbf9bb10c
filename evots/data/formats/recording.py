"""What a file that holds one recording gives, whatever its format."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from numpy.typing import NDArray

from evots.data import names
from evots.data.dataset import NO_ANNOTATIONS, Annotations
from evots.data.text import listed


@dataclass(slots=True)
class Recording:
    """`samples` are `(channels, time)`, of any type of number. What the file lacks is empty."""

    samples: NDArray[Any]
    rate: float | None = None
    channel_names: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    annotations: Annotations = NO_ANNOTATIONS


def extra(module: str, name: str, input_name: str) -> Any:
    """A library that only the extra `name` installs."""
    try:
        return import_module(module)
    except ImportError:
        raise ImportError(
            f"{input_name} needs the library {module}: run pip install 'evots[{name}]'."
        ) from None


def unreadable(input_name: str, form: str, error: Exception) -> ValueError:
    """Libraries fail in many ways on a damaged file."""
    cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200].rstrip(".")
    return ValueError(f"{input_name} is not readable {form} ({cause}): replace it, or remove it.")


def among(found: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """The wanted channels' positions; nothing unless the file has them all."""
    keys = [names.key(name) for name in found]
    wanted = [names.key(name) for name in wanted]
    return [keys.index(key) for key in wanted] if set(wanted) <= set(keys) else []


def check_one_rate(channels: Sequence[str], rates: Sequence[float], input_name: str) -> None:
    if len(set(rates)) > 1:
        groups = "; ".join(
            f"{listed(c for c, own in zip(channels, rates, strict=True) if own == rate)} at "
            f"{rate:g} Hz"
            for rate in dict.fromkeys(rates)
        )
        raise ValueError(
            f"{input_name} has channels at different rates ({groups}): choose those of one rate "
            "with --channels."
        )
