"""Random masking: which SAX words are common in some classes and rare in the others."""

import itertools
import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from evots.engine.batch import Singles
from evots.engine.jit import kernel, subkernel
from evots.engine.lowering import Integers
from evots.shapelets.sax import Words, count_symbols, sax_words, segment_width
from evots.shapelets.training import TrainingSet

Hits = NDArray[np.int32]

# Words are counted in a sample of a large node, which bounds one length's time and memory.
MAX_SAMPLES = 2**21
MAX_COUNTERS = 2**24
_SPREAD = 0x9E3779B1


def word_sample(data: TrainingSet) -> TrainingSet:
    # Each class brings a series, and a counter for every word, so the cost is their square.
    most_classes = max(2, math.isqrt(int(MAX_COUNTERS / data.lengths.mean())))
    if len(data.class_sizes) > most_classes:
        largest = data.class_sizes.argsort(kind="stable")[-most_classes:]
        data = data.take(np.isin(data.classes, largest))
    return data.first(min(MAX_SAMPLES, MAX_COUNTERS // len(data.class_sizes)))


def top_candidates(
    data: TrainingSet, channel: int, length: int, draws: Integers, count: int
) -> Integers:
    """Where the `count` most distinguishing words first occur, under a mask for each draw."""
    starts, width = data.channel_starts(channel), segment_width(length)
    words, offsets, ends = sax_words(data.samples, starts, data.lengths, length, width)
    masks = all_masks(count_symbols(length))
    masks = masks[draws % len(masks)]
    hits, firsts = collisions(words, ends, data.classes, len(data.class_sizes), masks)
    if len(firsts) > count:
        ranks = _ranks(hits, data.class_sizes)
        firsts = firsts[ranks.argpartition(-count)[-count:]]
    return offsets[firsts]


@cache
def all_masks(n_symbols: int) -> Words:
    """Every way to hide a quarter of the symbols, as the bits that stay."""
    choices = itertools.combinations(range(n_symbols), -(-n_symbols // 4))
    return ~np.array([sum(3 << 2 * symbol for symbol in hidden) for hidden in choices], np.uint32)


@kernel
def collisions(
    words: Words, ends: Integers, classes: Integers, n_classes: int, masks: Words
) -> tuple[Hits, Words]:
    """For each distinct word and class, the series that hold it masked, summed over masks.

    Also the index in `words` at which each distinct word first occurs.
    """
    table = np.empty(8 * len(words) + 2, np.uint32)
    keys, numbers = np.empty(len(words) + 1, np.uint32), np.empty(len(words), np.uint32)
    n_words = _number(words, np.uint32(0xFFFFFFFF), table, keys, numbers)
    distinct, firsts = np.empty(n_words, np.uint32), np.empty(n_words, np.uint32)
    for at in range(len(words) - 1, -1, -1):
        distinct[numbers[at]], firsts[numbers[at]] = words[at], at

    hits = np.zeros((n_classes, n_words), np.int32)
    holders = np.empty((n_classes + 1, n_words), np.int32)
    latest = holders[n_classes]
    buckets = np.empty(n_words, np.uint32)
    for mask in masks:
        n_buckets = _number(distinct, mask, table, keys, buckets)
        for row in range(n_classes + 1):
            for bucket in range(n_buckets):
                holders[row, bucket] = 0
        for series in range(len(ends)):
            counts = holders[classes[series]]
            for number in numbers[ends[series - 1] if series else 0 : ends[series]]:
                bucket = buckets[number]
                counts[bucket] += latest[bucket] != series + 1
                latest[bucket] = series + 1
        for row in range(n_classes):
            counts, sums = holders[row], hits[row]
            for word in range(n_words):
                sums[word] += counts[buckets[word]]
    return hits, firsts


@subkernel
def _number(words: Words, mask: np.uint32, table: Words, keys: Words, numbers: Words) -> int:
    """Number the distinct masked words from 0, with a hash table. Returns how many there are."""
    bits = 1
    while 1 << bits < 4 * len(words):
        bits += 1
    for slot in range(1 << bits):
        table[slot] = 0
    last_slot, count = np.uint32((1 << bits) - 1), 0
    for at in range(len(words)):
        # An empty slot points at keys[0], so one test, which seldom fails, ends the probing.
        key = keys[0] = words[at] & mask
        place = np.uint32(np.uint32(key * np.uint32(_SPREAD)) >> np.uint32(32 - bits))
        while keys[table[place]] != key:
            place = np.uint32(place + np.uint32(1)) & last_slot
        found = table[place]
        keys[np.uint64(count + 1)] = key
        count += found == 0
        table[place] = number = found + (found == 0) * count
        numbers[at] = number - 1
    return count


@kernel
def _ranks(hits: Hits, class_sizes: Integers) -> Integers:
    """By power. Ties are many, and taking the earliest would give adjacent windows of a series."""
    power = distinguishing_power(hits, class_sizes).view(np.int32)  # the bits sort as floats do
    ranks = np.empty(len(power), np.int64)
    for word in range(len(power)):
        ranks[word] = np.int64(power[word]) << 32 | (word * _SPREAD & 0xFFFFFFFF)
    return ranks


@kernel
def distinguishing_power(hits: Hits, class_sizes: Integers) -> Singles:
    """Twice the hits by which each word (a column) departs from a share in proportion to size.

    For two classes of one size this is the paper's power, the difference between their hits
    less misses. For any classes, it is 0 for a word that is as common in each.
    """
    n_series = 0
    for size in class_sizes:
        n_series += size
    n_classes, n_words = hits.shape
    totals, excess = np.zeros(n_words, np.int64), np.zeros(n_words, np.int64)
    for row in range(n_classes):
        for word in range(n_words):
            totals[word] += hits[row, word]
    for row in range(n_classes):
        size = class_sizes[row]
        for word in range(n_words):
            excess[word] += abs(hits[row, word] * n_series - totals[word] * size)
    power = np.empty(n_words, np.float32)
    for word in range(n_words):
        power[word] = 2 * excess[word] / n_series
    return power
