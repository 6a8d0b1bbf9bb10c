"""What a column's name says about it."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

from evots.data.text import DATE_OR_CLOCK

# In each list, an earlier word wins over a later one.
_WORDS = {
    "label": "label class target labels class_label classlabel class_name class_id label_id "
    "class_val activity activity_id gesture category",
    "id": "id series_id series trial trial_id case case_id instance instance_id sequence "
    "sequence_id segment segment_id recording recording_id run run_id session session_id",
    "group": "group group_id subject subject_id participant participant_id patient patient_id "
    "person person_id user user_id machine machine_id device device_id",
    "time": "timestamp time_stamp datetime date_time time t ts seconds secs millis ms micros "
    "elapsed elapsed_time date step time_step timestep timepoint tick frame sample sample_index "
    "sample_number index idx row",
}
_ROLES = {
    word: (role, rank) for role, words in _WORDS.items() for rank, word in enumerate(words.split())
}
_TIME_WITH_UNIT = re.compile(r"(time|timestamp|t|elapsed)_(s|secs?|seconds|ms|us|μs|ns|min|utc)")
_NUMBER_OF = re.compile(r"(.*)_(no|nr|num|number)\.?")
_NUMBERED = re.compile(r"(.*?)[\s_.\-\[(]{0,3}?((?<![^\s_])-)?(\d{1,18}(?:\.\d{1,20})?)[\])]?")
_PART_OF_TIME = re.compile(r"(year|month|(week)?day|hour|minute|(milli|micro)?second)s?")
_SENSOR = re.compile(r"(ch|chan|channel|sensor|electrode|axis|acc|accel|gyro|eeg|emg|adc|ai)")
_PERSON = re.compile(
    r"(who|volunteer|athlete|proband|subj|speaker|wearer|performer|individual|player|child|student"
    r"|worker|operator|animal|subject|participant|patient|person|user)"
    r"(_?(id|name|code|no|nr|num|number|#)\.?)?"
)
_PROPER_NAME = re.compile(r"((first|last|full|sur|nick)_?)?name|initials")
_MEASURED = re.compile(
    r"(.*_)?(temp|temperature|pressure|humidity|voltage|current|level|force|strain|stress"
    r"|displacement|mass|volume|charge)([\d_].{0,3})?"
)
_MARKER = re.compile(r"(event|marker|trigger|annotation|stim|stimulus)s?(_(code|type|name))?")
_KIND = re.compile(r"(sensor|channel|variable|signal|axis|dim|dimension|metric)(_?(name|type))?")
_COUNTED = re.compile(r"time|clock|stamp|elapsed|epoch|millis|count(?!s)|seq|odometer")
_WITH_UNIT = re.compile(
    r"(.*[^\s_])[\s_]*[(\[](?![\d\s]*[)\]]|[xyzXYZ][)\]])([^()\[\]]{1,20})[)\]]"
)


def is_marker(name: str) -> bool:
    return bool(_MARKER.fullmatch(key(name)))


def key(name: str) -> str:
    """A name without its case, spacing and punctuation: "Acc X " is "acc_x"."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\s_()\[\]]+", "_", folded).strip("_")


@lru_cache(maxsize=4096)
def role(name: str) -> tuple[str, int]:
    """The role that a name suggests, or "", and its rank among the names for that role."""
    word = key(name)
    if word in _ROLES:
        return _ROLES[word]
    if _TIME_WITH_UNIT.fullmatch(word):
        return _ROLES["time"]
    if (found := _NUMBER_OF.fullmatch(word)) and f"{found[1]}_id" in _ROLES:
        return _ROLES[f"{found[1]}_id"]
    if word.endswith("_id") or re.search(r"[a-z]I[dD]$", name.strip()):
        return _ROLES.get(word.removesuffix("id") + "_id", ("id", len(_ROLES)))
    return "", 0


def split_unit(name: str) -> tuple[str, str]:
    """The name and the unit in "acc_x (g)". In acc[0] and acc(x) there is no unit."""
    found = _WITH_UNIT.fullmatch(name) if name.endswith((")", "]")) else None
    return (found[1], found[2].strip()) if found else (name, "")


def without_units(columns: Sequence[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names and the units. Brackets that tell two columns apart are part of their names."""
    parts = list(map(split_unit, columns))
    counts = Counter(key(name) for name, _ in parts)
    parts = [p if counts[key(p[0])] == 1 else (c, "") for p, c in zip(parts, columns, strict=True)]
    return tuple(name for name, _ in parts), tuple(unit for _, unit in parts)


def is_unnamed(name: str) -> bool:
    """Whether this is the row index that pandas or R wrote."""
    return bool(re.fullmatch(r"(unnamed:_\d+|index_level_\d+)?", key(name)))


def numbered(name: str) -> tuple[str, float] | None:
    """The stem and the number of a name such as acc_x_12."""
    found = None if DATE_OR_CLOCK.match(name) else _NUMBERED.fullmatch(name)
    return (found[1], float((found[2] or "") + found[3])) if found else None


def numbered_runs(columns: dict[int, str]) -> dict[str, list[int]]:
    """The longest runs of numbered names, such as h0 to h23: their positions, by stem."""
    runs = defaultdict(list)
    spelling: dict[str, str] = {}
    for position, name in columns.items():
        if parts := numbered(name):
            stem = spelling.setdefault(key(parts[0]), parts[0])
            runs[stem].append((parts[1], position))
    longest = max(map(len, runs.values()), default=0)
    return {
        stem: [position for _, position in sorted(run)]
        for stem, run in runs.items()
        if 2 * len(run) > longest > 1
    }


def is_person(name: str) -> bool:
    return bool(_PERSON.fullmatch(key(name)))


def may_be_person(name: str) -> bool:
    """A bare "name" may as well be that of a class, a file or a sensor."""
    return bool(_PROPER_NAME.fullmatch(key(name)))


def is_kind(name: str) -> bool:
    """Whether this names the column that says which sensor a row is from."""
    return bool(_KIND.fullmatch(key(name)))


def may_be_kind(name: str) -> bool:
    return key(name) in ("kind", "name", "type", "key", "tag")


def is_value(name: str) -> bool:
    return key(name) in ("value", "val", "reading")


def is_measured(name: str) -> bool:
    return bool(_MEASURED.fullmatch(key(name)))


def is_counted(name: str) -> bool:
    return bool(_COUNTED.search(key(name)))


def is_part_of_time(name: str) -> bool:
    return bool(_PART_OF_TIME.fullmatch(key(name)))


def is_sensor(stem: str) -> bool:
    """Whether columns such as ch1, ch2, ... are more likely sensors than samples."""
    return bool(_SENSOR.fullmatch(key(stem)))
