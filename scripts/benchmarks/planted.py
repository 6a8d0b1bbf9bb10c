"""Generated sensor problems with one known cause each: four channels, at 200 Hz for 2 s."""

import re

import numpy as np

from evots.data import Dataset
from evots.export.prose.readings import readings
from evots.language.definition import Measurements

RATE, LENGTH, NAMES = 200, 400, ("north", "east", "up", "heat")
CAUSES = ("tone", "burst", "level", "shape", "lag")


def planted(cause, seed, count=120):
    """The data, the channels that hold the cause, and a tone's frequency."""
    rng, t = np.random.default_rng([seed, CAUSES.index(cause)]), np.arange(LENGTH) / RATE
    X, y = rng.normal(size=(count, len(NAMES), LENGTH)), np.arange(count) % 2
    X += 0.3 * rng.normal(size=(count, len(NAMES), 1))
    (own, other), hertz = rng.permutation(len(NAMES))[:2], float(rng.uniform(8, 70))
    onset = rng.uniform(0.3, 1.4)
    for series in (X[index] for index in np.flatnonzero(y)):
        if cause == "tone":
            series[own] += 0.6 * np.sin(2 * np.pi * hertz * t + rng.uniform(0, 7))
        elif cause == "burst":
            series[own] *= np.where((onset < t) & (t < onset + 0.25), 2.2, 1)
        elif cause == "level":
            series[own] += 0.8 * np.sign(t - onset) / 2
        elif cause == "shape":
            u = (t - rng.uniform(0.3, 1.7)) / 0.04
            series[own] += 4 * u * np.exp(-u * u / 2)
    if cause == "lag":
        for series, label in zip(X, y, strict=True):
            series[other] = 0.6 * series[other] + 0.8 * np.roll(series[own], 3 if label else 9)
    channels = {own, other} if cause == "lag" else {own}
    return Dataset(X, y, NAMES, rate=RATE), channels, hertz if cause == "tone" else None


def names_the_cause(model, channels, hertz):
    """Whether it is short, and its first feature reads just those channels, at that frequency."""
    found = model.definition
    first = Measurements(found.channels, found.equations, found.features[:1])
    named = [float(f) for f in re.findall(r"band at ([\d.]+) Hz", readings(found)[0].words)]
    is_tuned = hertz is None or any(abs(f / hertz - 1) <= 0.15 for f in named)
    return len(found.equations) <= 4 and first.channels_read() == channels and is_tuned
