"""Whether new data is sampled and measured as the training data was."""

from collections.abc import Sequence

# Real clocks are a percent or two off. The nearest rates in use, 48 and 50 Hz, are 4% apart.
TOLERANCE = 0.03


def differ(one: float, other: float, tolerance: float = TOLERANCE) -> bool:
    """Whether the larger of two rates, or of two intervals, exceeds the other by this share."""
    return max(one / other, other / one) > 1 + tolerance


def check_same_rate(found: float | None, trained: float | None, input_name: str) -> None:
    """Refuse a rate, in Hz, unlike the model's. A rate that is not known passes."""
    if found and trained and differ(found, trained):
        raise ValueError(
            f"{input_name} is sampled at {found:,.5g} Hz, but the model was trained at "
            f"{trained:,.5g} Hz: resample it, or fit a model at this rate."
        )


def check_same_units(
    channels: Sequence[str], found: Sequence[str], expected: Sequence[str], input_name: str,
    other: str = "training",
) -> None:  # fmt: skip
    """Refuse units unlike those of the `other`. A unit that is not known passes."""
    for channel, unit, usual in zip(channels, found, expected, strict=False):
        if unit and usual and unit != usual:
            raise ValueError(
                f"{input_name} has {channel!r} in {unit!r}, but it is in {usual!r} in {other}: "
                "use one unit."
            )
