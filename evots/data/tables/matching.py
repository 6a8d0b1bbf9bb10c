"""Find in a new table the columns that a model was trained on."""

from dataclasses import replace

from evots.data import names
from evots.data.dataset import check_channels
from evots.data.layout import Kind, Layout
from evots.data.options import Options
from evots.data.rates import check_same_units
from evots.data.tables.column_values import change_rate, runs_like_clock
from evots.data.tables.inference import infer_roles
from evots.data.tables.roles import ROLES, Roles
from evots.data.tables.table import Table
from evots.data.tables.time_units import TimeColumn, mentions_time, names_a_time

# A table without its id column is taken as one series only up to this many times the usual length.
_ONE_SERIES_SLACK = 2


def named_columns(layout: Layout) -> list[str]:
    return [name for role in ROLES if (name := getattr(layout, role)) is not None]


def match_roles(table: Table, layout: Layout, channel_names: tuple[str, ...]) -> Roles:
    """The roles of a table of whole series, or of a recording if the model has a window."""
    is_named_recording = table.pieces is not None and table.has_header and layout.kind == "series"
    if layout.kind in ("long", "recording") or layout.window or is_named_recording:
        roles = match_samples(table, layout, channel_names)
        if (
            not layout.window
            and roles.id is None
            and table.pieces is None
            and len(table) > _ONE_SERIES_SLACK * (layout.length or len(table))
        ):
            table.require(layout.id or "id", "to tell its series apart")
        return roles
    count, width = len(channel_names), len(table.names)
    if table.has_header and layout.kind == "wide":
        return _by_name(table, layout, channel_names)
    if not table.has_header and width == layout.width:
        roles = _optional_roles(table, layout)
        free = sorted(set(range(width)) - roles.taken())
        if not len(free) % count:
            return replace(roles, signals=free, channel_names=channel_names)
    if not table.has_header and width == count != layout.length:
        table.notes.append("Took the rows as the samples of one series.")
        return Roles("long", signals=list(range(width)), channel_names=channel_names)
    options = Options()
    if not table.has_header:
        unlabelled = width == count * (layout.length or 0)
        options = Options(label="none" if unlabelled else None, channels=(str(count),))
    return infer_roles(table, options)


def match_samples(table: Table, layout: Layout, channel_names: tuple[str, ...]) -> Roles:
    """The roles of a table that has a row per sample."""
    count, width = len(channel_names), len(table.names)
    kind: Kind = "recording" if layout.window else "long"
    has_columns = layout.kind in ("long", "recording")
    if has_columns and layout.width == (None if table.has_header else width):
        roles = replace(_by_name(table, layout, channel_names), kind=kind)
        roles = _with_renamed_time(table, layout, roles)
        return _with_new_group(table, roles) if layout.window else roles
    if not table.has_header:
        filled = [at for at in range(width) if at < count or table.content(at) != "nothing"]
        if len(filled) != count:
            raise ValueError(
                f"{table.where(0)}: found {len(filled)} values, but the model takes {count} a line "
                f"({', '.join(channel_names)}): give just those, or add a header that names them."
            )
        return Roles(kind, signals=filled, channel_names=channel_names)
    # The model's channels came from no named columns, so any as many signals will do.
    known = all(table.find(name) is not None for name in channel_names)
    roles = infer_roles(table, Options(channels=channel_names if known else (), window=1))
    check_channels(roles.channel_names, channel_names, table.input_name)
    return replace(roles, kind=kind, channel_names=channel_names)


def _with_renamed_time(table: Table, layout: Layout, roles: Roles) -> Roles:
    """The rate and the gaps are checked even if the time column has another name."""
    if roles.time is not None or (layout.time is None and layout.rate is None):
        return roles

    def is_time(at: int) -> bool:
        name = table.names[at]
        role, content = names.role(name)[0], table.content(at)
        if names_a_time(name) or (role == "time" and name != "T"):
            return content in ("times", "numbers")
        return not role and (content == "times" or runs_like_clock(table, at, mentions_time(name)))

    def promise(at: int) -> tuple[bool, float, int]:
        name = table.names[at]
        is_clock = not TimeColumn(name).is_named_as_counter
        # "time" moves on more often than the "date" beside it.
        return is_clock, change_rate(table, at), -names.role(name)[1]

    return replace(roles, time=max(filter(is_time, roles.spare(table)), key=promise, default=None))


def _with_new_group(table: Table, roles: Roles) -> Roles:
    """No window may span two machines, even if training had no column to name them."""
    groups = (
        at
        for at in roles.spare(table)
        if names.role(table.names[at])[0] == "group" and table.categories(at)[0].min(initial=0) >= 0
    )
    return replace(roles, group=next(groups, None)) if roles.group is None else roles


def _optional_roles(table: Table, layout: Layout) -> Roles:
    label, id, time, group = (table.find(getattr(layout, role)) for role in ROLES)
    return Roles(layout.kind, label, id, time, group)


def _by_name(table: Table, layout: Layout, channel_names: tuple[str, ...]) -> Roles:
    columns = layout.columns or channel_names
    signals = [table.require(name, "for the model") for name in columns]
    if layout.kind != "wide":
        units = layout.units or names.without_units(columns)[1]
        check_same_units(channel_names, table.units(signals), units, table.input_name)
    return replace(_optional_roles(table, layout), signals=signals, channel_names=channel_names)
