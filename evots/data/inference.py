"""Work out a table's layout: infer what is plain, and stop where it is ambiguous."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evots.data import names
from evots.data.dataset import default_channel_names
from evots.data.options import Options
from evots.data.roles import ROLES, Roles, changes
from evots.data.table import Table
from evots.data.text import listed, quote

_SAMPLE_ROWS = 2000
# Fewer rows than this say nothing about whether a column counts or holds still.
_ENOUGH_ROWS = 16
# This many numbered columns are samples, whatever else the table has.
_PLAINLY_SAMPLES = 32
_PURPOSES = {"label": "the label", "id": "the series id", "time": "the time", "group": "the group"}


def infer_roles(table: Table, options: Options) -> Roles:
    """The role of each column. What was inferred is added to `table.notes`."""
    return _Inference(table, options, Roles()).run()


@dataclass
class _Inference:
    table: Table
    options: Options
    roles: Roles

    def run(self) -> Roles:
        table, roles = self.table, self.roles
        for role in ROLES:
            name = getattr(self.options, role)
            if name is not None and (name.lower() != "none" or table.find(name) is not None):
                setattr(roles, role, table.require(name, f"for --{role}"))
        if len(roles.taken()) < sum(getattr(roles, role) is not None for role in ROLES) - (
            roles.id is not None and roles.id == roles.group
        ):
            raise ValueError(
                "One column cannot have two roles: check --label, --id, --time and --group."
            )
        if not table.has_header and not self.options.window and roles.id is None:
            self.unnamed_series()
        else:
            self.named_columns()
        used = roles.taken() | set(roles.signals)
        unused = [name for at, name in enumerate(table.names) if at not in used and name]
        if unused and (table.has_header or self.options.channel_names):
            table.notes.append(f"Left out {listed(unused)}; --channels chooses the signals.")
        return roles

    def assign(self, role: str, position: int) -> None:
        setattr(self.roles, role, position)
        name = quote(self.table.names[position])
        self.table.notes.append(f"Took column {name} as {_PURPOSES[role]}; --{role} changes that.")

    def is_open(self, role: str) -> bool:
        return getattr(self.options, role) is None and getattr(self.roles, role) is None

    def free(self, positions: Sequence[int]) -> list[int]:
        taken = self.roles.taken()
        return [position for position in positions if position not in taken]

    def stop(self, doubt: str, fix: str) -> ValueError:
        return ValueError(f"{self.table.origin}: {doubt}: {fix}.")

    def distinct(self, position: int) -> int:
        return len(self.table.categories(position)[1])

    def could_be_label(self, position: int) -> bool:
        if (content := self.table.content(position)) != "numbers":
            return content == "text"
        values = self.table.categories(position)[1]
        return values.dtype.kind == "i" or not any(set(text) & set(".,") for text in values)

    def unnamed_series(self) -> None:
        """No header: a row per series, with the label first as in the UCR archive, or last."""
        table, roles = self.table, self.roles
        free = self.free(range(len(table.names)))
        while len(free) > 1 and table.content(free[-1]) == "nothing":
            free.pop()
        if self.is_open("label") and len(free) > 1:
            first, last = free[0], free[-1]
            first_fits = self.could_be_label(first)
            last_fits = self.could_be_label(last) and table.categories(last)[0].min() >= 0
            if first_fits and last_fits and table.content(first) != "text":
                if table.content(last) == "text":
                    first_fits = False
                elif 1 < self.distinct(last) < self.distinct(first):
                    raise self.stop(
                        "the label could be the first column or the last",
                        f"pass --label {first + 1} or --label {last + 1}",
                    )
            if first_fits or last_fits:
                self.assign("label", first if first_fits else last)
            else:
                table.notes.append(
                    "Found no labels: neither end of the rows holds whole numbers or words."
                )
        roles.signals = self.free(range(len(table.names) if roles.label != free[-1] else free[-1]))
        while len(roles.signals) > 1 and roles.signals[-1] > free[-1]:
            roles.signals.pop()
        if not self.options.channels and (len(roles.signals) < 2 or self.runs_like_recording()):
            raise self.undecided()
        self.lay_end_to_end(self.options.channel_names)

    def lay_end_to_end(self, channel_names: Sequence[str]) -> None:
        count = len(channel_names) or self.options.channel_count or 1
        if len(self.roles.signals) % count or not self.roles.signals:
            raise self.stop(
                f"the {len(self.roles.signals)} samples of a row do not divide into {count} channels",
                "check --channels and --label",
            )
        self.roles.channel_names = tuple(channel_names) or default_channel_names(count)

    def named_columns(self) -> None:
        table, roles, options = self.table, self.roles, self.options
        wanted = options.channel_names
        if options.channel_count and not table.has_header:
            wanted = (str(options.channel_count),)
        chosen = [at for name in wanted if (at := table.find(name)) is not None]
        if clash := roles.taken() & set(chosen):
            name = quote(table.names[clash.pop()])
            raise self.stop(
                f"{name} cannot be a channel and a label, id, time or group", "check --channels"
            )
        others = sorted(set(self.free(range(len(table.names)))) - set(chosen))
        self.assign_by_name(others)
        content = {
            at: table.content(at)
            for at in self.free(others)
            if not names.role(table.names[at])[0] and not names.is_unnamed(table.names[at])
        }
        if self.is_open("time") and (dated := [at for at in content if content[at] == "times"]):
            self.assign("time", max(dated, key=self.ticks))
        stems = self.stems([at for at in content if content[at] in ("numbers", "nothing")])
        in_stems = {at for columns in stems.values() for at in columns}
        numeric = [at for at in content if content[at] == "numbers"]
        is_wide = not options.window and self.is_wide(stems, numeric, chosen)
        if self.is_open("label"):
            spare = [
                at
                for at in numeric
                if (is_wide and in_stems and at not in in_stems) or self.is_y(at)
            ]
            self.assign_label([at for at in content if content[at] == "text"], spare)
        if is_wide:
            self.wide(stems, chosen, self.free(numeric))
        else:
            chosen = [table.require(name, "for --channels") for name in wanted]
            self.samples_in_rows(chosen or self.signals(self.free(numeric)))

    def assign_by_name(self, positions: list[int]) -> None:
        table = self.table
        for role in ROLES:
            found = [at for at in positions if names.role(table.names[at])[0] == role]
            found = [at for at in found if table.content(at) != "nothing"]
            found.sort(key=lambda at: names.role(table.names[at])[1])
            if role == "group":
                found = [at for at in found if self.distinct(at) > 1]
            if role == "id" and self.options.window:
                found = [at for at in found if 2 * self.distinct(at) <= len(table)]
            if not found or not self.is_open(role):
                continue
            if role == "label" and len(found) > 1:
                raise self.several_labels(found)
            if role == "id" and len(found) > 1:
                # A row number is no use as an id, and of the rest the finest tells series apart.
                found = [at for at in found if self.distinct(at) < len(table)] or found
                found.sort(key=self.distinct, reverse=True)
            self.assign(role, max(found, key=self.ticks) if role == "time" else found[0])

    def ticks(self, position: int) -> int:
        """How often a time column moves on: more often in "time" than in the "date" beside it."""
        cells = self.table.texts(position, np.arange(min(len(self.table), _SAMPLE_ROWS)))
        return int(np.count_nonzero(cells[1:] != cells[:-1]))

    def is_y(self, position: int) -> bool:
        """Whether the column is scikit-learn's y, rather than the axis beside x or z."""
        table = self.table
        return (
            names.key(table.names[position]) == "y" and table.find("x") is table.find("z") is None
        )

    def assign_label(self, worded: list[int], numeric: list[int]) -> None:
        def repeats(position: int) -> bool:
            codes, values = self.table.categories(position)
            mostly_filled = 2 * np.count_nonzero(codes >= 0) > len(codes)
            return bool(mostly_filled) and 1 < len(values) <= max(2, len(codes) / 2)

        found = [at for at in worded + numeric if repeats(at) and self.could_be_label(at)]
        if len(found) > 1:
            raise self.several_labels(found)
        if found:
            self.assign("label", found[0])
        else:
            self.table.notes.append("Found no label column; --label names one.")

    def several_labels(self, found: list[int]) -> ValueError:
        choices = listed(self.table.names[at] for at in found)
        return self.stop(f"the label could be any of {choices}", "choose one with --label")

    def stems(self, positions: list[int]) -> dict[str, list[int]]:
        """The longest runs of numbered columns, such as h0 to h23, each in order of number."""
        runs = defaultdict(list)
        spelling: dict[str, str] = {}
        for position in positions:
            if parts := names.numbered(self.table.names[position]):
                stem = spelling.setdefault(names.key(parts[0]), parts[0])
                runs[stem].append((parts[1], position))
        longest = max(map(len, runs.values()), default=0)
        return {
            stem: [position for _, position in sorted(run)]
            for stem, run in runs.items()
            if 2 * len(run) > longest > 1
        }

    def is_wide(self, stems: dict[str, list[int]], numeric: list[int], chosen: list[int]) -> bool:
        table, roles = self.table, self.roles
        if self.options.channel_count:
            return True
        one_row_an_id = roles.id is not None and self.distinct(roles.id) == len(table)
        length = max(map(len, stems.values()), default=0)
        looks_wide = not chosen and length >= 3 and 2 * length * len(stems) > len(numeric)
        if roles.id is not None and not one_row_an_id:
            if looks_wide and roles.time is None and self.options.id is None:
                raise self.stop(
                    f"{quote(table.names[roles.id])} repeats, so a row could be a sample or a series",
                    "pass --id for a row per sample, or --channels 1 for a row per series",
                )
            return False
        sensors = len(stems) == 1 and names.is_sensor(next(iter(stems)))
        crowded = roles.time is not None and length < _ENOUGH_ROWS
        if not looks_wide or sensors or crowded:
            raise self.undecided()
        return True

    def runs_like_recording(self) -> bool:
        """Whether labels come and go in long runs, which sorting rows by class does not explain."""
        if self.roles.label is None or len(self.roles.signals) >= _PLAINLY_SAMPLES:
            return False
        runs = np.count_nonzero(changes(self.table, [self.roles.label])) + 1
        return bool(self.distinct(self.roles.label) < runs < len(self.table) / (2 * _ENOUGH_ROWS))

    def undecided(self) -> ValueError:
        return self.stop(
            "it is not plain where each series starts and ends",
            "pass --window N to cut a recording into windows of N rows, --id COLUMN if a column "
            "names the series, or --channels 1 if each row is a series",
        )

    def wide(self, stems: dict[str, list[int]], chosen: list[int], numeric: list[int]) -> None:
        table, roles, options = self.table, self.roles, self.options
        roles.kind = "wide"
        by_key = {names.key(stem): stem for stem in stems}
        wanted = [by_key.get(names.key(name)) for name in options.channel_names]
        if wanted and all(wanted):
            stems = {stem: stems[stem] for stem in wanted if stem}
        elif wanted and len(stems) > 1:
            raise self.stop(
                f"its channels are {listed(stems)}", "choose among them with --channels"
            )
        if len({len(columns) for columns in stems.values()}) > 1:
            raise self.stop(
                f"the channels {listed(stems)} differ in length", "add the missing columns"
            )
        roles.signals = [at for columns in stems.values() for at in columns] or numeric
        if not options.channels and self.runs_like_recording():
            raise self.undecided()
        if len(stems) > 1 and options.channel_count in (None, len(stems)):
            self.lay_end_to_end(list(stems))
        else:
            self.lay_end_to_end(options.channel_names)
        self.check_names()

    def samples_in_rows(self, signals: list[int]) -> None:
        table, roles = self.table, self.roles
        if not signals:
            raise self.stop("no column holds a signal", "name the signals with --channels")
        if self.options.channel_count and table.has_header:
            raise self.stop(
                "a number of channels is for a row per series", "give --channels their names"
            )
        roles.kind = "recording" if self.options.window else "long"
        roles.signals = signals
        roles.channel_names = default_channel_names(len(signals))
        if table.has_header:
            roles.channel_names = tuple(table.names[at] for at in signals)
        self.check_names()

    def check_names(self) -> None:
        """New data is matched by name, so each name must find one column."""
        for position in self.roles.signals:
            self.table.find(self.table.names[position])
        if len(set(self.roles.signals)) < len(self.roles.signals):
            raise self.stop("a channel is named twice", "check --channels")

    def signals(self, numeric: list[int]) -> list[int]:
        """The numeric columns, less clocks and ids that their names did not give away."""
        table, roles = self.table, self.roles
        within = ~changes(table, [roles.label, roles.id, roles.group])
        if np.count_nonzero(within) < _ENOUGH_ROWS:
            return numeric
        signals, clocks = [], []
        for position in numeric:
            head = table.numbers(position, rows=_SAMPLE_ROWS)
            steps = np.diff(head)[within[: len(head) - 1]]
            if len(steps) and (steps > 0).all():
                if np.quantile(steps, 0.9) < 1.5 * np.quantile(steps, 0.1):
                    clocks.append(position)
            elif np.count_nonzero(steps) > len(steps) / _ENOUGH_ROWS or not _is_code(
                table.numbers(position), within
            ):
                signals.append(position)
        if signals and clocks and self.is_open("time"):
            self.assign("time", clocks[0])
        return signals or numeric


def _is_code(values: np.ndarray, within: np.ndarray) -> bool:
    """Whether whole numbers only count up now and then, or only change with the label or id."""
    steps = np.diff(values)
    if not steps.any() or (values != np.round(values)).any():
        return False
    return not steps[within].any() or bool(np.isin(steps, (0, 1)).all())
