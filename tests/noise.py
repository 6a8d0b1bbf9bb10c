"""Tables of noise whose labels are shuffled, each with something that a careless split leaks."""

import itertools

import numpy as np
import pandas as pd

LENGTH = 16
LAYOUTS = ("bare", "wide", "long", "recording", "recording with pauses", "recording with ids")
TRAPS = ("drift", "copies", "constants")
# A bare table has no column that could say which rows are of one trial.
CASES = [
    case for case in itertools.product(LAYOUTS, TRAPS) if case[0] != "bare" or "copies" in case
]


def write_noise(path, layout, trap, trials, seed, per_trial=4):
    """Write a table in which chance is 50%, and return the options with which to read it.

    A trial has one label, and `per_trial` series or windows.
    """
    random = np.random.default_rng(seed)
    labels = random.permutation(np.array(["a", "b"])[np.arange(trials) % 2])
    X = random.normal(size=(trials, per_trial, LENGTH))
    trial = np.arange(trials).repeat(per_trial)
    if trap == "drift":
        X += random.normal(0.1, 0.1, X.size).cumsum().reshape(X.shape)
    elif trap == "constants":
        X += 2 * random.permutation(trials)[:, None, None]
    X, y = X.reshape(-1, LENGTH).round(3), labels[trial]
    if trap == "copies":  # in other trials, with the same label
        for members in (np.flatnonzero(y == label) for label in "ab"):
            X[members] = X[random.permutation(members[np.arange(len(members)) // 4])]
    if layout == "bare":
        pd.DataFrame(X, y).to_csv(path, header=False)
        return {}
    if layout == "wide":
        frame = pd.DataFrame(X).add_prefix("t").assign(trial=trial, label=y)
    else:
        frame = pd.DataFrame({"time": np.arange(X.size) / 100, "x": X.ravel()})
        frame["label"], trial = y.repeat(LENGTH), trial.repeat(LENGTH)
    if layout == "long":
        frame = frame.assign(id=np.arange(X.size) // LENGTH, subject=trial)
    elif layout == "recording with pauses":
        frame["time"] += 60 * trial
    elif layout == "recording with ids":
        frame["session"] = trial
    frame.to_csv(path, index=False)
    return {"wide": {"channels": 1}, "long": {}}.get(layout, {"window": LENGTH})
