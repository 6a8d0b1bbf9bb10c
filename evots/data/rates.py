"""Whether new data is sampled as the training data was."""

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
