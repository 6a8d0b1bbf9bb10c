"""The unit that a time column counts in, where that is plain."""

import re
import unicodedata
from dataclasses import dataclass

# Seconds in each unit, with its spellings. Messages use the first.
_UNITS = {
    1e-9: "nanoseconds ns nanos nsec",
    1e-6: "microseconds us μs micros usec",
    1e-3: "milliseconds ms millis msec",
    1.0: "seconds s sec secs",
    60.0: "minutes min mins",
    3600.0: "hours h hr hrs",
    86400.0: "days",
}
_SECONDS = {word: seconds for seconds, words in _UNITS.items() for word in words.split()}
_TIME = re.compile(r"ts?|(up|date)?time(stamp)?|stamp|elapsed|epoch|unix|zeit|temps|tiempo")
_CLOCK = re.compile(r"(up|date)?time(stamp)?|clock|secs?|seconds")
_FILLER = re.compile(r"in|utc|rel|relative|date")
_COUNT = re.compile(r"(time)?(step|point)s?|(tick|frame|sample|row)s?|index|idx|count(er)?")
# Seconds since 1970, from 2001 to 2033. Larger numbers may spell a date, as 2024031510 does.
_EPOCH = 1e9, 2e9
# A spreadsheet's days since 1900, from 2000 to 2099.
_SPREADSHEET_DAYS = 36526, 73050


@dataclass(frozen=True)
class TimeColumn:
    """`first` is the first time, if the times are numbers. Dates are read as seconds."""

    name: str = ""
    first: float | None = None
    is_dated: bool = False

    @property
    def is_named_as_counter(self) -> bool:
        return bool(_COUNT.fullmatch(_telling_word(self.name)))

    def unit(self, step: float) -> float | None:
        """The seconds in one unit of a column that moves on by about `step` at a time."""
        words, first = _words(self.name), self.first or 0
        if self.is_dated:
            return 1.0
        if words and words[-1] in _SECONDS and (len(words) > 1 or len(words[0]) > 1):
            return _SECONDS[words[-1]]
        if self.is_named_as_counter:
            return None
        for unit in (1.0, 1e-3, 1e-6, 1e-9):
            # Microseconds since a device started pass through the same magnitudes.
            if _EPOCH[0] <= first * unit < _EPOCH[1] and _is_usual(step * unit):
                return unit
        may_be_days = _SPREADSHEET_DAYS[0] <= first < _SPREADSHEET_DAYS[1]
        if step >= 1 or (may_be_days and _is_usual(step * _SECONDS["days"])):
            return None
        # A table without a header numbers its columns.
        return 1.0 if mentions_time(self.name) or self.name.isdigit() else None


def names_a_time(name: str) -> bool:
    """Whether a name says time, and at most its unit besides. A lone T is a temperature."""
    words = [word for word in _words(name) if word not in _SECONDS and not _FILLER.fullmatch(word)]
    return bool(words) and all(map(_TIME.fullmatch, words)) and name != "T"


def mentions_time(name: str) -> bool:
    """Whether a name such as sensor_timestamp may be that of a clock."""
    return names_a_time(name) or bool(_CLOCK.fullmatch(_telling_word(name)))


def _telling_word(name: str) -> str:
    """The last word for a count or a time: a time_step counts, and a sample_time does not."""
    words = (
        word for word in _words(name)[::-1] if _COUNT.fullmatch(word) or _CLOCK.fullmatch(word)
    )
    return next(words, "")


def spelled(unit: float) -> str:
    """A unit's name, from the seconds in it."""
    nearest = min(_UNITS, key=lambda seconds: max(seconds / unit, unit / seconds))
    is_near = abs(nearest / unit - 1) < 0.01
    return _UNITS[nearest].split()[0] if is_near else f"steps of {unit:.4g} s"


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W_]+", spaced.casefold())


def _is_usual(seconds: float) -> bool:
    """Whether a logger might be set to this interval."""
    return seconds <= 120 or round(seconds) % 300 == 0
