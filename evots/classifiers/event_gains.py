"""Vary the size of a detector's examples, so that they stand for other people's."""

import numpy as np

from evots.data.dataset import Floats, Indices

# The most deviation of a log gain. The search varies its own copies further.
_MOST_SPREAD = 0.3


def at_other_gains(X: Floats, y: Indices, origins: Indices, rng: np.random.Generator) -> Floats:
    """Each of `(window, channel, time)` scaled about its mean, as far as the origins differ.

    The guards and the integers are set from these, so a channel keeps its range and its whole
    numbers, and a window with a gap stays as it is.
    """
    is_sound = np.isfinite(X).all(axis=(1, 2))
    sound = X[is_sound]
    if not (spread := min(_gain_spread(sound, y[is_sound], origins[is_sound]), _MOST_SPREAD)):
        return X
    means = sound.mean(axis=2, keepdims=True)
    made = means + (sound - means) * np.exp(rng.normal(0, spread, (len(sound), 1, 1)))
    for real, own in zip(sound.swapaxes(0, 1), made.swapaxes(0, 1), strict=True):
        own[:] = (own.round() if (real == real.round()).all() else own).clip(real.min(), real.max())
    X = X.copy()
    X[is_sound] = made
    return X


def _gain_spread(X: Floats, y: Indices, origins: Indices) -> float:
    """The least of the classes', since a gain would show in all of them. One origin has none."""
    sizes, spreads = np.log(X.std(axis=2).mean(axis=1).clip(1e-300)), []
    for label in np.unique(y):
        own = [sizes[(y == label) & (origins == one)] for one in np.unique(origins[y == label])]
        if len(own) > 1:
            spreads.append(float(np.std(list(map(np.mean, own)))))
    return min(spreads, default=0)
