"""Work out a table's layout: infer what is plain, and stop where it is ambiguous."""

from functools import partial

from evots.data import names
from evots.data.dataset import default_channel_names
from evots.data.options import Options
from evots.data.tables.choosing import RoleChooser
from evots.data.tables.column_values import (
    ENOUGH_ROWS,
    change_rate,
    distinct,
    holds_classes,
    is_label_y,
    often_falls,
    strangers,
)
from evots.data.tables.facts import left_out_facts
from evots.data.tables.grouping import choose_group, group_note
from evots.data.tables.headerless import HeaderlessChooser
from evots.data.tables.roles import ROLES, Roles
from evots.data.tables.signals import behaviours
from evots.data.tables.table import OUTSIDE_LABEL, Table
from evots.data.text import listed, quote

Stems = dict[str, list[int]]


def infer_roles(table: Table, options: Options, for_training: bool = False) -> Roles:
    """The role of each column. What was inferred is added to `table.notes`."""
    roles = Roles()
    for role in ROLES:
        name = getattr(options, role)
        if name is not None and (name.lower() != "none" or table.find(name) is not None):
            position = table.require(name, f"for --{role}")
            if position in roles.taken() and (role, position) != ("group", roles.id):
                raise ValueError(f"The column {quote(name)} has two roles: check --{role}.")
            setattr(roles, role, position)
    is_bare = not (table.has_header or options.window or roles.id is not None)
    is_bare = is_bare and (table.pieces is None or _has_series_in_rows(table, options))
    chooser = (HeaderlessChooser if is_bare else _NamedChooser)(table, options, roles)
    chooser.choose()
    if for_training and roles.kind != "series" and chooser.is_open("group"):
        roles.group = choose_group(left_out_facts(table, roles, options.rows))
        if roles.group is not None:
            table.notes.append(group_note(table.names[roles.group]))
    unused = [table.names[at] for at in roles.spare(table) if table.names[at]]
    if unused and roles.kind != "series":
        table.notes.append(f"Left out {listed(unused)}; --channels chooses the signals.")
    return roles


def _has_series_in_rows(table: Table, options: Options) -> bool:
    """For files without a header. Their rows are samples, unless there are few and long ones."""
    assert table.pieces is not None
    width, longest = len(table.names), table.pieces.longest
    if longest == 1 or (options.channel_count and width > ENOUGH_ROWS):
        return True
    if width > max(longest, 2 * ENOUGH_ROWS) and not options.channels:
        raise _rows_in_doubt(table)
    return False


def _rows_in_doubt(table: Table) -> ValueError:
    return ValueError(
        f"{table.input_name}: a row of its files may be a sample or a series: pass --channels 1 "
        "if each is a series, or else pass --window or list the signals with --channels."
    )


class _NamedChooser(RoleChooser):
    """For a table with a header, or one that the options say has a row per sample."""

    def choose(self) -> None:
        table, roles, options = self.table, self.roles, self.options
        wanted = options.channel_names if table.has_header else options.channels
        chosen = [at for name in wanted if (at := table.find(name)) is not None]
        if len(roles.taken() | set(chosen)) < len(roles.taken()) + len(chosen):
            raise self.stop("a channel is named twice, or has another role", "check --channels")
        others = self.free(sorted(set(range(len(table.names))) - set(chosen)))
        for role in ROLES:
            self.assign_by_name(
                role, [at for at in others if names.role(table.names[at])[0] == role]
            )
        others = [at for at in self.free(others) if not names.role(table.names[at])[0]]
        content = {at: table.content(at) for at in others}
        if self.is_open("time") and (dated := [at for at in others if content[at] == "times"]):
            self.assign("time", max(dated, key=partial(change_rate, table)))
        others = [at for at in others if not names.is_unnamed(table.names[at])]
        numeric = [at for at in others if content[at] == "numbers"]
        worded = [at for at in others if content[at] == "text"]
        people = [at for at in worded + numeric if names.is_person(table.names[at])]
        numeric = [at for at in numeric if at not in people]
        if not numeric and not chosen:
            for at in others:
                table.plain(at)  # The samples may be in lists.
        empty = [at for at in others if content[at] == "nothing"]
        stems = names.numbered_runs({at: table.names[at] for at in numeric + empty})
        in_stems = {at for columns in stems.values() for at in columns}
        if 2 * len(in_stems) <= len(numeric):
            stems, in_stems = {}, set(numeric)
        is_wide = not options.window and self.is_wide({} if chosen else stems)
        if self.is_open("label"):
            spare = [
                at for at in numeric if (is_wide and at not in in_stems) or is_label_y(table, at)
            ]
            found = [at for at in worded + spare if holds_classes(table, at)]
            named = people + [at for at in found if names.may_be_person(table.names[at])]
            self.assign_label([at for at in found if at not in named] or found)
        if is_wide:
            self.row_per_series(stems, self.free(numeric))
        else:
            self.check_one_row_a_time(self.free(worded))
            chosen = [table.require(name, "for --channels") for name in wanted]
            self.row_per_sample(chosen or self.signals(self.free(numeric)))

    def assign_by_name(self, role: str, found: list[int]) -> None:
        table, count = self.table, partial(distinct, self.table)
        if not self.is_open(role):
            return
        found = [at for at in found if table.content(at) not in ("nothing", "objects")]
        found.sort(key=lambda at: names.role(table.names[at])[1])
        if role == "label" and found:
            self.assign_label(found)
            return
        if role == "id" and table.pieces is not None:  # Each file may number its rows.
            most = table.pieces.longest / 2
            found = [at for at in found if count(at) <= most or change_rate(table, at) < 0.5]
        if role == "group":
            found = [at for at in found if count(at) > 1]
        elif role == "id" and (self.options.window or len(found) > 1):
            found = [at for at in found if not names.is_person(table.names[at])] or found
            # A row number is no use as an id, and of the rest the finest tells series apart.
            shared = [at for at in found if 2 * count(at) <= len(table)]
            found = sorted(
                shared if self.options.window else shared or found, key=count, reverse=True
            )
        elif role == "time":
            for at in found:
                if names.key(table.names[at]) == "t" and often_falls(table, at):
                    doubt = f"{quote(table.names[at])} could be the time or a signal"
                    raise self.stop(doubt, "name it with --time or --channels")
            # "time" moves on more often than the "date" beside it.
            found.sort(key=partial(change_rate, table), reverse=True)
        if found:
            self.assign(role, found[0])

    def assign_label(self, found: list[int]) -> None:
        if len(found) > 1:
            choices = listed(self.table.names[at] for at in found)
            raise self.stop(f"the label could be any of {choices}", "choose one with --label")
        if found:
            self.assign("label", found[0])
        else:
            self.table.notes.append("Found no label column; --label names one.")

    def is_wide(self, stems: Stems) -> bool:
        table, roles = self.table, self.roles
        if self.options.channel_count and table.has_header:
            return True
        length = max(map(len, stems.values()), default=0)
        is_short = length < ENOUGH_ROWS
        sensors = any(map(names.is_sensor, stems)) and (is_short or len(stems) == 1)
        if roles.id is not None and distinct(table, roles.id) < len(table):
            if not (is_short or sensors) and roles.time is None and self.options.id is None:
                raise self.stop(
                    f"{quote(table.names[roles.id])} repeats, so a row may be a sample or a series",
                    "pass --id for a row per sample, or --channels 1 for a row per series",
                )
            return False
        if table.pieces is not None and table.pieces.longest > 1:
            if is_short or sensors or roles.time is not None:
                return False
            if len(table.pieces.files) > 1 and table.names[-1] == OUTSIDE_LABEL:
                raise _rows_in_doubt(table)
        if length < 3 or sensors or (is_short and roles.time is not None):
            raise self.undecided()
        return True

    def row_per_series(self, stems: Stems, numeric: list[int]) -> None:
        options, titles = self.options, [self.table.names[at] for at in numeric]
        self.roles.kind = "wide"
        if options.channel_count and len(set(titles)) == options.channel_count < len(titles):
            stems = {
                name: [at for at in numeric if self.table.names[at] == name]
                for name in dict.fromkeys(titles)
            }
        by_key = {names.key(stem): stem for stem in stems}
        wanted = [by_key.get(names.key(name)) for name in options.channel_names]
        if wanted and all(wanted):
            stems = {stem: stems[stem] for stem in wanted if stem}
        elif wanted and len(stems) > 1:
            raise self.stop(f"its channels are {listed(stems)}", "choose from them with --channels")
        if len({len(columns) for columns in stems.values()}) > 1:
            raise self.stop(
                f"the channels {listed(stems)} differ in length", "add the missing columns"
            )
        signals = [at for columns in stems.values() for at in columns]
        if not signals:
            signals = sorted(set(numeric) - set(strangers(self.table, numeric)))
        elif len(stems) == 1 and options.channel_count and len(set(titles)) < len(titles):
            signals.sort()  # Each channel numbers its columns anew.
        self.roles.signals = signals
        if not options.channel_count:
            self.check_names_differ(signals)
        by_stem = len(stems) > 1 and options.channel_count in (None, len(stems))
        self.lay_end_to_end(list(stems) if by_stem else options.channel_names)

    def check_names_differ(self, signals: list[int]) -> None:
        for position in signals if self.table.has_header else ():
            self.table.find(self.table.names[position])

    def check_one_row_a_time(self, worded: list[int]) -> None:
        """Stop where each time has several rows, which an unused column tells apart."""
        table, time = self.table, self.roles.time
        if time is None or len(table) < ENOUGH_ROWS or self.options.channels:
            return
        for position in worded:
            if change_rate(table, position) > 0.9 and change_rate(table, time) < 0.6:
                raise self.stop(
                    f"times repeat while {quote(table.names[position])} alternates",
                    "name it with --id if it tells series apart, list its values with --channels "
                    "if they name sensors, or list the signals with --channels to ignore it",
                )

    def row_per_sample(self, signals: list[int]) -> None:
        table, roles = self.table, self.roles
        if not signals:
            raise self.stop("no column holds a signal", "name the signals with --channels")
        if self.options.channel_count and table.has_header:
            raise self.stop("a number of channels is for a row per series", "give --channels names")
        roles.kind = "recording" if self.options.window else "long"
        roles.signals = signals
        named = names.without_units(list(map(table.unique_name, signals)))[0]
        roles.channel_names = named if table.has_header else default_channel_names(len(signals))

    def signals(self, numeric: list[int]) -> list[int]:
        """The numeric columns, less clocks and ids that their names did not give away."""
        table, roles = self.table, self.roles
        moves = behaviours(table, roles, numeric, self.options.rows)
        signals = [at for at in numeric if moves[at] == "signal"]
        signals = [at for at in signals if not names.is_part_of_time(table.names[at])]
        clocks = [at for at in numeric if moves[at] == "clock"]
        if signals and clocks and self.is_open("time"):
            self.assign("time", clocks[0])
        signals = signals or [at for at in numeric if moves[at] != "constant"] or numeric
        self.check_names_differ(signals)
        return signals
