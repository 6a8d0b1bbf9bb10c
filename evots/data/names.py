"""What a column's name says about it."""

import re
import unicodedata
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


def is_unnamed(name: str) -> bool:
    """Whether this is the row index that pandas or R wrote."""
    return bool(re.fullmatch(r"(unnamed:_\d+|index_level_\d+)?", key(name)))


def numbered(name: str) -> tuple[str, float] | None:
    """The stem and the number of a name such as acc_x_12."""
    found = None if DATE_OR_CLOCK.match(name) else _NUMBERED.fullmatch(name)
    return (found[1], float((found[2] or "") + found[3])) if found else None


def is_part_of_time(name: str) -> bool:
    return bool(_PART_OF_TIME.fullmatch(key(name)))


def is_sensor(stem: str) -> bool:
    """Whether columns such as ch1, ch2, ... are more likely sensors than samples."""
    return bool(_SENSOR.fullmatch(key(stem)))
