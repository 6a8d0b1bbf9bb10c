"""How the scores of overlapping windows become events, each reported once."""

from dataclasses import dataclass

# The level rises this many times as fast as it falls, so a third of the margins stay above it.
RISE = 2


@dataclass(frozen=True)
class EventRule:
    """The readout's first class is the background, and each other class is a kind of event.

    A window's margin is its best event score, less its background score, less a level. That starts
    at `level`. It rises by `RISE * drift` after a margin above 0, and otherwise falls by `drift`.

    A margin above `threshold` opens an event, unless one of the last `rest` windows was above it
    too. The event moves to each higher margin, and is reported once `wait` windows bring none. Its
    time is the middle of that window. An unusable window leaves the level alone, drops an open
    event, and counts as one that was above.

    An event is a hit if its time is within `tolerance` samples of a true one.
    """

    threshold: float = 0.0
    wait: int = 1
    rest: int = 1
    tolerance: int = 0
    level: float = 0.0
    drift: float = 0.0

    def in_scores(self) -> dict[str, float]:
        """The numbers that have the unit of the scores."""
        moves = {"rise": RISE * self.drift, "drift": self.drift}
        return {"threshold": self.threshold, "level": self.level, **moves}

    def delay(self, window: int, step: int) -> int:
        """The samples that come after an event's time, up to the one that reports it."""
        return window - 1 - window // 2 + self.wait * step
