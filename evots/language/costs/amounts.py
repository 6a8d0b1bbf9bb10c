"""The three resources of a microcontroller."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Cost:
    """Bytes of linked flash, bytes of RAM with the stack, and instructions a sample.

    The instructions include each sample's share of the decisions. On an AVR they are cycles.
    """

    flash: float = 0
    ram: float = 0
    instructions: float = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.flash + other.flash, self.ram + other.ram, self.instructions + other.instructions
        )

    def __sub__(self, other: "Cost") -> "Cost":
        return self + other * -1

    def __mul__(self, times: float) -> "Cost":
        return Cost(self.flash * times, self.ram * times, self.instructions * times)

    def words(self, target: str) -> str:
        return (
            f"{self.flash:,.0f} B of flash, {self.ram:,.0f} B of RAM, "
            f"{self.instructions:,.0f} {unit_of_work(target)} a sample"
        )


def unit_of_work(target: str) -> str:
    return "cycles" if target == "avr" else "instructions"
