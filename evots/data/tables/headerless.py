"""The roles in a table without a header, whose rows are series."""

from evots.data.tables.choosing import RoleChooser
from evots.data.tables.column_values import (
    could_be_label,
    is_label_in_doubt,
    numbers_the_rows,
    strangers,
)


class HeaderlessChooser(RoleChooser):
    def choose(self) -> None:
        """The label is first, as in the UCR archive, or last."""
        table, roles = self.table, self.roles
        free = self.free(range(len(table.names)))
        while len(free) > 1 and table.content(free[-1]) == "nothing":
            free.pop()
        if self.is_open("label") and len(free) > 1:
            self.label_at_an_end(free[0], free[-1])
        if self.is_open("id") and self.free([0]) and numbers_the_rows(table, 0):
            self.assign("id", 0)
        # Empty columns at the end are padding, which counts when channels lie end to end.
        padded = range(len(table.names))
        divides = not len(self.free(padded)) % (self.options.channel_count or 1)
        keeps_padding = divides and self.options.channel_count and roles.label not in free[-1:]
        roles.signals = self.free(padded if keeps_padding else free)
        if len(roles.signals) < 2 and not self.options.channels:
            raise self.undecided()
        if not self.options.channels and (odd := strangers(table, roles.signals)):
            raise self.stop(
                f"column {odd[0] + 1} is unlike the samples beside it",
                "name it with --id, --time or --group, or pass --channels 1 if it is a sample",
            )
        self.lay_end_to_end(self.options.channel_names)

    def label_at_an_end(self, first: int, last: int) -> None:
        table = self.table
        ends = [at for at in (first, last) if could_be_label(table, at)]
        if last in ends and table.categories(last)[0].min() < 0:
            ends.remove(last)
        ends = [at for at in ends if table.content(at) == "text"] or ends
        if len(ends) == 2 and is_label_in_doubt(table, first, last):
            raise self.stop(
                "the label could be the first column or the last",
                f"pass --label {first + 1} or --label {last + 1}",
            )
        if ends:
            self.assign("label", ends[0])
        else:
            table.notes.append("Found no labels: neither end holds whole numbers or words.")
