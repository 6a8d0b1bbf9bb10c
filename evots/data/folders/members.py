"""Which of a folder's files are recordings, of which part, and what other files say of them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile

import numpy as np

from evots.data.folders.patterns import Pattern
from evots.data.formats.delimited import read_delimited
from evots.data.formats.edge_impulse import Stretch, read_listing
from evots.data.formats.opening import RECORDINGS, TABLES, converted
from evots.data.formats.span_table import SpanList, as_spans, may_hold_spans
from evots.data.limits import check_bytes
from evots.data.options import Request
from evots.data.sources.folders import Entry, Folder
from evots.data.sources.progress import counted
from evots.data.tables.time_units import TimeColumn

_README = re.compile(
    r"(?i)read[ _-]?me(?![a-z])|(licen[cs]e|copying|manual|citation|changelog|notes?|info"
    r"|description|(sha\d+|md5)sums|annotators|records)(\.txt)?$"
)
_PART = re.compile(r"(?i)(?<![^/])(train|test)(ing)?/")
_NAMED_PART = re.compile(r"(?i)(?<![^/_-])(train|test)(ing)?\.[^/]*$")
_IS_TEST = {"training": False, "testing": True}
_SAYS_SPANS = re.compile(r"(?i)[ ._-]*(label|annotation|event|span|segment)s?[ ._-]*")
_NAMED_IN_A_NOTE = 3


@dataclass(slots=True)
class Member:
    """A recording's file. `path` lacks the folders that all share, and that of its part."""

    entry: Entry
    path: str
    is_test: bool = False
    facts: dict[str, str] = field(default_factory=dict)  # its label, group and id, if they are said
    spans: SpanList | None = None
    companions: Sequence[Entry] = ()


@dataclass
class Members:
    """`names` is the pattern that gave the facts, if one did."""

    folder: Folder
    all: list[Member] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    names: str | None = None

    @cached_property
    def by_name(self) -> dict[str, list[Member]]:
        """The members under each way to name them; `*` stands for all in a folder."""
        known = defaultdict(list)
        for member in self.all:
            above, name = posixpath.split(member.entry.path)
            stem = name.partition(".")[0]
            bare = re.sub(r"_(eeg|ecg|emg|data|raw|signals?)$", "", stem)
            spellings = {name, name.rpartition(".")[0], stem, bare, "*"}
            for key in {posixpath.join(at, one) for at in ("", above) for one in spellings}:
                known[key].append(member)
        return known

    def pass_over(self, paths: Sequence[str], why: str) -> None:
        if paths:
            more = len(paths) - _NAMED_IN_A_NOTE
            named = ", ".join(paths[:_NAMED_IN_A_NOTE]) + f" and {more:,} more" * (more > 0)
            self.notes.append(f"Passed over {named}: {why}.")

    def keep(self, kept: list[Member], why: str) -> None:
        if len(kept) < len(self.all):
            self.pass_over(
                sorted({m.entry.path for m in self.all} - {m.entry.path for m in kept}), why
            )
            self.all = kept


def find_members(folder: Folder, request: Request) -> Members:
    members, listings, others = Members(folder), [], list(folder.hidden)
    records: dict[str, list[Entry]] = {
        e.path[:-4]: [] for e in folder.entries if e.suffix == ".hea"
    }
    for entry in folder.entries:
        name, stem = entry.path.rpartition("/")[2], entry.path.rpartition(".")[0]
        if name == "info.labels":
            listings.append(entry)
        elif stem in records and entry.suffix not in (".hea", ".csv", ".tsv"):
            records[stem].append(entry)
        elif folder.is_lone_file or entry.suffix in RECORDINGS or _is_table(entry, name):
            members.all.append(Member(entry, entry.path, companions=records.get(stem, ())))
        else:
            others.append(entry.path)
    members.pass_over(sorted(others), "no recordings")
    entries = [entry for member in members.all for entry in (member.entry, *member.companions)]
    check_bytes(sum(entry.size for entry in entries), folder.input_name)
    tables = _take_out_span_tables(members)
    if not members.all:
        raise ValueError(
            f"{folder.input_name} has no recordings, and no training file such as NAME_TRAIN.tsv: "
            f"evots reads tables and {', '.join(RECORDINGS)}."
        )
    _keep_one_family(members)
    _split(members)
    for listing in listings:
        _apply_listing(members, listing)
    for entry, spans in tables:
        _attach(members, entry, spans)
    if tables and request.needs_labels and not request.keeps_whole:
        sides = {member.is_test for member in members.all if member.spans}
        bare = [m for m in members.all if not (m.spans or "label" in m.facts)]
        members.pass_over([m.entry.path for m in bare if m.is_test in sides], "no spans")
    if request.given.names is not None:
        _apply_pattern(members, Pattern(request.given.names, folder.root), request)
    return members


def _is_table(entry: Entry, name: str) -> bool:
    return entry.suffix in TABLES and not _README.match(name)


def _take_out_span_tables(members: Members) -> list[tuple[Entry, SpanList]]:
    """This reads every table's bytes, which are kept."""
    tables, size = [], 0
    for member in counted([m for m in members.all if m.entry.suffix not in RECORDINGS]):
        member.entry.file = file = converted(member.entry.open())
        check_bytes(size := size + len(file.data), members.folder.input_name)
        is_likely = len(members.all) > 1 and file.form == "text" and may_hold_spans(file.data)
        if is_likely and (spans := as_spans(read_delimited(file.data, file.input_name, [], False))):
            tables.append((member.entry, spans))
    taken = {entry.path for entry, _ in tables}
    members.all = [member for member in members.all if member.entry.path not in taken]
    return tables


def _keep_one_family(members: Members) -> None:
    """A few tables among sound files, or the reverse, describe them. So does other JSON."""
    if {m.entry.suffix for m in members.all} & set(RECORDINGS) - {".json"}:
        members.keep([m for m in members.all if not _is_other_json(m.entry)], "no recordings")
    binary = [m for m in members.all if m.entry.suffix in RECORDINGS]
    tables = [m for m in members.all if m.entry.suffix not in RECORDINGS]
    if not (binary and tables):
        return
    is_json = all(m.entry.suffix == ".json" for m in binary)
    most, few = (binary, tables) if len(binary) >= len(tables) + is_json else (tables, binary)
    stems, shared = {m.path.rpartition(".")[0] for m in most}, _shared(members.all)
    for member in few:
        if "/" in member.path.removeprefix(shared) and member.path.rpartition(".")[0] not in stems:
            raise ValueError(
                f"{member.entry.input_name} is of another kind than {most[0].entry.input_name}: "
                "save it like the rest, or move it away."
            )
    members.keep(most, f"not of the kind of {most[0].path}")


def _is_other_json(entry: Entry) -> bool:
    """Such as a model, or what BIDS keeps beside each recording."""
    return entry.suffix == ".json" and entry.open().data.find(b'"payload"') < 0


def _shared(members: Sequence[Member]) -> str:
    """The folders that all paths begin with."""
    folders = {member.path[: member.path.rfind("/") + 1] for member in members}
    levels = zip(*(folder.split("/")[:-1] for folder in folders), strict=False)
    return "".join(f"{names[0]}/" for names in takewhile(lambda n: len(set(n)) == 1, levels))


def _split(members: Members) -> None:
    _strip_shared(members.all)
    parts = [_PART.search(member.path) for member in members.all]
    if _has_both(parts):
        for member, part in zip(members.all, parts, strict=True):
            member.path = _PART.sub("", member.path, count=1)
            member.is_test = _is_test(part)
        kept = [m for m, part in zip(members.all, parts, strict=True) if part is not None]
        members.keep(kept, "in neither the training nor the test folder")
        _strip_shared(kept)
    elif all(_NAMED_PART.search(member.path) for member in members.all):
        parts = [_NAMED_PART.search(member.path) for member in members.all]
        has_both = _has_both(parts)
        for member, part in zip(members.all, parts, strict=True):
            member.is_test = has_both and _is_test(part)


def _has_both(parts: Sequence[re.Match[str] | None]) -> bool:
    return len({_is_test(part) for part in parts if part}) == 2


def _is_test(part: re.Match[str] | None) -> bool:
    return part is not None and part[1].lower() == "test"


def _strip_shared(members: Sequence[Member]) -> None:
    if shared := _shared(members):
        for member in members:
            member.path = member.path.removeprefix(shared)


def _apply_listing(members: Members, listing: Entry) -> None:
    by_path, above = {m.entry.path: m for m in members.all}, posixpath.dirname(listing.path)
    for listed in read_listing(listing.open()):
        if member := by_path.get(posixpath.normpath(posixpath.join(above, listed.path))):
            member.is_test = _IS_TEST.get(listed.category, member.is_test)
            if stretches := listed.label.labels:
                member.spans = _listed_spans(stretches, f"{listing.input_name}, at {listed.path}")
            elif listed.label.label:
                member.facts["label"] = listed.label.label
    if (note := "Took the labels and the split from info.labels.") not in members.notes:
        members.notes.append(note)


def _listed_spans(stretches: Sequence[Stretch], place: str) -> SpanList:
    starts, ends = np.array([(one.start_index, one.end_index + 1) for one in stretches]).T
    labels = np.array([one.label for one in stretches])
    return SpanList(starts, ends, labels, TimeColumn("index"), lambda _: place)


def _attach(members: Members, entry: Entry, spans: SpanList) -> None:
    """By a column of files; or else by the table's own name, or as the only recording near it."""
    above, name = posixpath.split(entry.path)
    rows = defaultdict(list)
    if spans.files is None:
        stem = _SAYS_SPANS.sub("", name.partition(".")[0]) or "*"
        rows[stem] = list(range(len(spans.labels)))
    for row, file in enumerate(() if spans.files is None else spans.files.tolist()):
        rows[file.replace("\\", "/").removeprefix("./")].append(row)
    known, absent = members.by_name, []
    for file, chosen in rows.items():
        tries = [posixpath.join(above, file), file]
        if spans.files is None and not _is_numbered_like(file, members.all[0]):
            tries += [posixpath.join(above, "*"), "*"]
        found = next((known[key] for key in tries if key in known), [])
        if len(found) > 1 or (found and found[0].spans):
            raise ValueError(
                f"{entry.input_name}: it is not plain which recording its spans are of: give each "
                "recording one table, named like it, or add a column 'file' with its path."
            )
        for member in found:
            member.spans = spans.take(np.array(chosen))
        absent += [] if found else [file]
    if len(absent) == len(rows):
        raise ValueError(f"{entry.input_name} names none of the recordings: check its files.")
    members.pass_over([f"the spans of {file}" for file in absent], "no such recording")


def _is_numbered_like(stem: str, member: Member) -> bool:
    """The spans of night2 are not those of night1, even if that is the only recording."""
    own = posixpath.basename(member.path).partition(".")[0]
    return re.sub(r"\d+", "0", stem) == re.sub(r"\d+", "0", own)


def _apply_pattern(members: Members, pattern: Pattern, request: Request) -> None:
    """Files that do not fit are passed over, unless they lie among those that do."""
    if request.layout is None:
        pattern = pattern.fitted_to([member.path for member in members.all])
    are_short = all(member.path.count("/") + 1 < pattern.depth for member in members.all)
    found = [pattern.facts(m.path, m.entry.path * are_short) for m in members.all]
    fitting = [m for m, facts in zip(members.all, found, strict=True) if facts is not None]
    if request.layout is not None and not (fitting and request.needs_labels):
        return
    places = {(m.path.count("/"), m.entry.suffix) for m in fitting or members.all}
    for member, facts in zip(members.all, found, strict=True):
        if facts is None and (member.path.count("/"), member.entry.suffix) in places:
            raise ValueError(
                f"{member.entry.input_name}: the path {member.path} does not fit --names "
                f"'{pattern.text}': change the pattern, or rename the file."
            )
        member.facts |= facts or {}
    members.keep(fitting, "no fit for --names")
    members.names = pattern.text
