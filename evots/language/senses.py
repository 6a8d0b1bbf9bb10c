"""What an operation, a word of the vocabulary or a pool means to a reader."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

# From what is added to each argument to what that adds to the result, or None if it is no constant.
Level = Callable[..., float | None]


def keeps_level(*offsets: float) -> float | None:
    return offsets[0] if len(set(offsets)) == 1 else None


def ignores_level(*_: float) -> float:
    return 0.0


def depends_on_level(*_: float) -> None:
    return None


@dataclass(frozen=True)
class Sense:
    """How a result is said in words, and how it follows its arguments' unit and level.

    `phrase` has `{a}`, `{b}` or `{all}` for the arguments, and each parameter by name. A span reads
    "3 samples" as `{lag}` and "3-sample" as `{lag.long}`. Without a phrase, a reading names the
    equation. `when_pooled` has a better phrase for the result under certain pools.

    Scaling all arguments by k scales the result by k to the power `degree`, if there is one. A
    tuple has a degree for each argument. If `is_logged`, the result is the logarithm of that.
    """

    phrase: str = ""
    degree: float | tuple[float, ...] | None = None
    level: Level = depends_on_level
    is_logged: bool = False
    when_pooled: Mapping[str, str] = field(default_factory=dict, hash=False)


def at_same_level(phrase: str) -> Sense:
    """The sense of a result that is in its argument's unit, and moves with its offset."""
    return Sense(phrase, 1, keeps_level)
