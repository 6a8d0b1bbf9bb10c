"""Detectors: abnormal beats of new patients, false alarms on new signals, and long recordings."""

from dataclasses import replace

import numpy as np

from benchmarks.common import (
    SEEDS,
    print_head,
    print_means,
    print_row,
    short,
    timed,
    with_peak_memory,
)
from benchmarks.emulators import run_model
from evots import EventDetector
from evots.data import load_recordings

_RATE, _NEW_HOURS, _EMULATED = 50, 10, 3600


def _beats(seed):
    return EventDetector("V", "1s", random_state=seed, n_jobs=-1)


def beats(folder):
    """V beats in MIT-BIH's test patients, and the emulated M4F's work: events FOLDER."""
    train, test = load_recordings(folder)

    def row(seed):
        detector, seconds = timed(_beats(seed).fit, train)
        model, score = detector.model_, detector.model_.score_events(test)
        shares = score.f1, score.recall, score.precision, detector.estimate_.f1
        work = run_model(model, "cortex-m4f", test.X[2][:_EMULATED]).cost.instructions
        sizes = len(model.definition.features), work, seconds
        return seed, [*(100 * share for share in shares), score.false_alarms_per_hour, *sizes]

    titles = ["F1, %", "Recall, %", "Precision, %", "Estimated F1, %", "False alarms an hour"]
    print_means([*titles, "Features", "Instructions a sample", "Fit, s"], map(row, SEEDS), "Seed")


def growth(folder, *copies):
    """A fit's time and memory on copies of MIT-BIH's training patients: events-growth FOLDER."""
    print_head("Hours", "Fit, s", "Peak memory, MB")
    for count in map(int, copies or (1, 10)):
        (hours, seconds), megabytes = with_peak_memory(_fit_copies, folder, count)
        print_row(short(hours), short(seconds), short(megabytes))


def _fit_copies(folder, count):
    train = load_recordings(folder)[0]
    data = replace(train, X=list(train.X)).take(np.tile(np.arange(len(train)), count))
    data = replace(data, X=[signal.copy() for signal in data.X])
    return sum(map(np.size, data.X)) / data.rate / 3600, timed(_beats(0).fit, data)[1]


def generated(hours, seed, noise):
    """Two channels, with a faint tap or shake, or else a bump to ignore, about every 15 s."""
    rng, count, steps = np.random.default_rng(seed), int(hours * 3600 * _RATE), np.arange(25)
    signal = (
        rng.normal(size=(2, count)) if noise == "normal" else rng.standard_t(4, (2, count)) / 1.4
    )
    signal[0] += np.convolve(rng.normal(0, 0.05, count), np.ones(100), "same")
    labels, ones = np.full(count, "", "U5"), np.ones(25)
    shapes = {"tap": [ones, 0 * ones], "shake": np.sin([steps, steps + 1.5]), "": [ones, ones]}
    for at in np.cumsum(rng.integers(3 * _RATE, 27 * _RATE, count // _RATE)):
        if at + 2 * _RATE < count:
            labels[at + 12] = kind = rng.choice(list(shapes))
            signal[:, at : at + 25] += rng.uniform(1, 3) * np.hanning(25) * shapes[kind]
    return signal, labels


def false_alarms(*seeds):
    """Ask for 10 false alarms an hour of generated signals, and count them in 10 new hours."""
    print_head("Noise", "Hours to fit on", "Seed", "False alarms an hour", "Recall, %")
    for noise, hours in (("normal", 1), ("heavy-tailed", 0.33)):
        for seed in map(int, seeds or SEEDS):
            detector = EventDetector(
                "tap,shake", "1s", false_alarms=10, random_state=seed, n_jobs=-1
            )
            model = detector.fit(*generated(hours, seed, noise), rate=_RATE).model_
            score = model.score_events(*generated(_NEW_HOURS, 1000 + seed, noise))
            print_row(
                noise, hours, seed, short(score.false_alarms_per_hour), short(100 * score.recall)
            )
