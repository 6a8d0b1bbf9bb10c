"""The roles of a table's columns while they are being chosen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from evots.data.dataset import default_channel_names
from evots.data.options import Options
from evots.data.tables.column_values import runs_like_recording
from evots.data.tables.roles import Roles
from evots.data.tables.table import Table
from evots.data.text import quote

_PURPOSES = {"label": "the label", "id": "the series id", "time": "the time", "group": "the group"}


@dataclass
class RoleChooser:
    table: Table
    options: Options
    roles: Roles

    def assign(self, role: str, position: int) -> None:
        setattr(self.roles, role, position)
        name = quote(self.table.names[position])
        self.table.notes.append(f"Took column {name} as {_PURPOSES[role]}; --{role} changes that.")

    def is_open(self, role: str) -> bool:
        return getattr(self.options, role) is None and getattr(self.roles, role) is None

    def free(self, positions: Iterable[int]) -> list[int]:
        taken = self.roles.taken()
        return [position for position in positions if position not in taken]

    def stop(self, doubt: str, fix: str) -> ValueError:
        return ValueError(f"{self.table.input_name}: {doubt}: {fix}.")

    def undecided(self) -> ValueError:
        return self.stop(
            "it is not plain where each series starts and ends",
            "pass --window N to cut a recording into windows of N rows, --id COLUMN if a column "
            "names the series, or --channels 1 if each row is a series",
        )

    def lay_end_to_end(self, channel_names: Sequence[str]) -> None:
        roles, width = self.roles, len(self.roles.signals)
        if not self.options.channels and runs_like_recording(self.table, roles.label, width):
            raise self.undecided()
        count = len(channel_names) or self.options.channel_count or 1
        if width % count or not width:
            raise self.stop(
                f"the {width} samples of a row do not divide into {count} channel(s)",
                "check --channels and --label",
            )
        roles.channel_names = tuple(channel_names) or default_channel_names(count)
