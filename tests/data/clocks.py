"""The times that loggers give to `count` samples, taken at `rate`, of which none is lost."""

import numpy as np
import pandas as pd


def signal(times, name="time"):
    return pd.DataFrame({name: times, "v": np.sin(np.arange(len(times))).round(3)})


def _noise(count):
    return np.random.default_rng(0).random(count)


def _bursts(size):
    def clock(count, rate):
        packet, place = np.divmod(np.arange(count), size)
        return (packet + 0.3 * _noise(count)[packet]) * size / rate + place * 1e-5

    return clock


def _stalling(count, rate):
    delays = np.where(np.arange(count) % 200 == 50, 15, 0.1 * _noise(count))
    return np.maximum.accumulate(np.arange(count) + delays) / rate


CLOCKS = {
    "steady": lambda count, rate: np.arange(count) / rate,
    "milliseconds": lambda count, rate: (np.arange(count) / rate).round(3),
    "hundredths": lambda count, rate: (np.arange(count) / rate).round(2),
    "whole seconds": lambda count, rate: 1_700_000_000 + (np.arange(count) / rate + 0.3) // 1,
    "jitter": lambda count, rate: (np.arange(count) + 0.9 * _noise(count)) / rate,
    "pairs": _bursts(2),
    "bursts": _bursts(6),
    "large bursts": _bursts(64),
    "stalls": _stalling,
}
