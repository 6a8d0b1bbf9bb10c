"""Routines that bring in a channel's samples, and check them as `language.guard` says."""

import math

from evots.engine.arithmetic import ARITHMETIC
from evots.engine.straight.steps import Clock, Code, Whole
from evots.engine.vector import DOUBLE, FLOAT, LINE, Variable, Vector, zeros
from evots.language.guard import SLACK

# Each lane's series is three int64: the address of its samples, its stride, and its length.
SERIES_BYTES = 24


def scale(code: Code, is_single: bool) -> None:
    """The tile's samples as `Channel` says, one lane after another, and 0 after a series ends."""
    begin, end = code.clock().tile()
    all_series, channel, target, lane_bytes = code.place(), code.whole(), code.place(), code.whole()
    offset, factor = code.double(1), code.double(1)

    def scaled(address: Whole, width: int) -> Vector:
        samples, shift = address.load(width, DOUBLE), offset.widened(width)
        if is_single:
            difference = samples.convert("fptrunc", FLOAT) - shift.convert("fptrunc", FLOAT)
            centred = difference.convert("fpext", DOUBLE)
        else:
            centred = samples - shift
        return (centred * factor.widened(width)).convert("fptrunc", FLOAT)

    with code.loop(0, code.lanes) as lane:
        series, own = all_series + lane * SERIES_BYTES, target + lane * lane_bytes
        source = series.read() + ((series + 8).read() * channel + begin) * 8
        count = ((series + 16).read().at_most(end) - begin).at_least(0)
        with code.loop(0, (count < LINE).choose(0, count), LINE) as at:
            at = at.at_most(count - LINE)  # the last vector overlaps the one before
            (own + at * 4).store(scaled(source + at * 8, LINE))
        with code.loop(0, (count < LINE).choose(count, 0)) as at:
            (own + at * 4).store(scaled(source + at * 8, 1))
        with code.loop(count, end - begin + 1, LINE) as at:
            (own + at * 4).store(zeros(code.builder, LINE))


def transpose(code: Code) -> None:
    """From one lane after another to one row after another, in squares of a line."""
    begin, end = code.clock().tile()
    source, lane_bytes, target = code.place(), code.whole(), code.place()
    with code.loop(0, end - begin, LINE) as row, code.loop(0, code.lanes, LINE) as lane:
        corner = source + lane * lane_bytes + row * 4
        lines = [(corner + lane_bytes * index).load(LINE) for index in range(LINE)]
        for _ in range(int(math.log2(LINE))):
            pairs = zip(lines[: LINE // 2], lines[LINE // 2 :], strict=True)
            lines = [half for a, b in pairs for half in a.interleaved(b)]
        corner = target + row * code.row + lane * 4
        for index, line in enumerate(lines):
            (corner + index * code.row).store(line)


def fill_gaps(code: Code) -> None:
    """It also counts them, and keeps the largest size."""
    begin, end = code.clock().tile()
    rows, tallies = code.place(), code.place()
    lanes, width, size = code.lanes, max(code.lanes, LINE), (end - begin) * code.row
    larger = ARITHMETIC["max"]
    gaps, peak = Variable(zeros(code.builder, width)), Variable(zeros(code.builder, width))
    with code.loop(0, size, 4 * width) as at:
        value = (rows + at).load(width).call("fabs")
        gaps.set(value.equals(value).choose(gaps.get(), gaps.get() + 1))
        peak.set(larger(value, peak.get()))
    found = gaps.get().folded(lanes, Vector.__add__)
    tallies.store(tallies.load(lanes) + found)
    peaks = tallies + code.row
    peaks.store(larger(peak.get().folded(lanes, larger), peaks.load(lanes)))
    with code.builder.if_then((found > 0).any()):
        held = Variable((rows - code.row).load(lanes))
        with code.loop(0, size, code.row) as at:
            value = (rows + at).load(lanes)
            held.set(value.equals(value).choose(value, held.get()))
            (rows + at).store(held.get())


def count_still(code: Code) -> None:
    clock, rows, tally, stride = code.clock(), code.place(), code.place(), code.whole()
    lanes, (begin, end) = code.lanes, clock.tile()
    least_step, lengths = code.number(lanes), clock.lengths(lanes)
    still = Variable(tally.load(lanes))
    with code.loop((begin + stride - 1) // stride * stride, end, stride) as n:
        at = rows + (n - begin) * code.row
        step = (at.load(lanes) - (at - stride * code.row).load(lanes)).call("fabs")
        counts = (step <= least_step) & (n.as_floats(lanes) < lengths)
        still.set(still.get() + counts.convert("uitofp", FLOAT))
    tally.store(still.get())


def judge(code: Code) -> None:
    """Set the verdict to 1 where a channel's tallies reach their limits, which may be NaN."""
    lanes, length = code.lanes, code.clock().lengths(code.lanes)
    tallies, verdict = code.place(), code.place()
    gaps, peak, still = ((tallies + index * code.row).load(lanes) for index in range(3))
    most_missing, farthest, most_still = (code.number(lanes) for _ in range(3))
    is_faulty = (most_missing * length <= gaps) | (peak > farthest)
    is_faulty = is_faulty | (most_still * length + SLACK <= still)
    verdict.store(is_faulty.choose(length.filled(1), verdict.load(lanes)))


def tick(code: Code) -> None:
    """Set a slow clock by the fast one."""
    fast, slow, period = code.clock(), code.clock(), code.whole()
    for field in (Clock.BEGIN, Clock.END, Clock.SHORTEST):
        (slow.address + field).write((fast.address + field).read() // period)
    lengths, size = (
        v.convert("fpext", DOUBLE) for v in (fast.lengths(code.lanes), period.as_floats(code.lanes))
    )
    (slow.address + Clock.LENGTHS).store((lengths / size).call("floor").convert("fptrunc", FLOAT))
