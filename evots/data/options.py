"""What the user said about a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

from evots.data.series import MAX_LENGTH

Column = str | int | None
Channels = str | int | Sequence[str] | None


@dataclass(frozen=True)
class Options:
    label: str | None = None
    id: str | None = None
    time: str | None = None
    group: str | None = None
    channels: tuple[str, ...] = ()
    window: int | None = None
    step: int | None = None

    @property
    def channel_count(self) -> int | None:
        """How many channels lie end to end in a row, if `channels` is a number."""
        is_count = len(self.channels) == 1 and self.channels[0].isdecimal()
        return int(self.channels[0]) if is_count else None

    @property
    def channel_names(self) -> tuple[str, ...]:
        return () if self.channel_count else self.channels

    @property
    def named(self) -> list[str]:
        """The columns that were given a role."""
        return [name for name in (self.label, self.id, self.time, self.group) if name is not None]


def checked_options(
    *,
    label: Column = None,
    id: Column = None,
    time: Column = None,
    group: Column = None,
    channels: Channels = None,
    window: int | None = None,
    step: int | None = None,
) -> Options:
    for name, count in (("window", window), ("step", step)):
        if count is not None and not (isinstance(count, Integral) and 0 < count <= MAX_LENGTH):
            raise ValueError(
                f"--{name} must be a number of rows from 1 to {MAX_LENGTH:,}, not {count!r}."
            )
    if step and not window:
        raise ValueError("--step is the distance between windows: pass --window too.")
    if isinstance(channels, str | int | Integral):
        channels = str(channels).split(",")
    chosen = tuple(str(name).strip() for name in (() if channels is None else channels))
    if len(chosen) == 1 and chosen[0].lstrip("-").isdecimal() and int(chosen[0]) < 1:
        raise ValueError(f"--channels must be names or a number from 1 up, not {chosen[0]}.")
    label, id, time, group = (None if c is None else str(c) for c in (label, id, time, group))
    return Options(
        label, id, time, group, chosen, window and int(window), int(step or window or 0) or None
    )
