"""From trees of templates to instructions. It is a kernel, as it runs for every individual."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evots.engine.interpreter import ASIDE, END, IS_SLOW, LAST, SETS_ASIDE, VARIANTS
from evots.engine.jit import kernel, subkernel
from evots.engine.templates import (
    CONST,
    DISTANCE,
    END_NODE,
    FIRST_NODE,
    GIVES_NAN,
    IF4,
    INPUT,
    N_ARGUMENTS,
    N_BUFFERS,
    NODE_ARITY,
    PAST,
    PLAIN_DISTANCE,
    SAME,
    STORE,
    Templates,
)
from evots.language.functions import Equation

Integers = NDArray[np.int64]

# An instruction is a row `(variant, 0, 0)`, then a row `(kind, index, lag)` for its result and
# for each of four arguments. The kinds are those of leaf nodes, and these:
UNUSED, TEMPORARY, TAPS, NUMBER, DILATION = 0, 4, 5, 6, 7

# The columns of `Programs.facts`.
# fmt: off
(
    FIRST_INSTRUCTION, END_INSTRUCTION, BUFFERS, TEMPORARIES, CONSTANTS,
    START,         # before this sample the only buffer is zero, so nothing runs
    REACH,         # the longest lag that is read
    WARM_UP,       # without feedback, how many earlier samples the output rests on
    FEEDBACK_LAG,  # the shortest lag at which a buffer is read before it is written, or 0
    PERIOD,        # only every PERIOD-th sample bears on the last output
    KEEPS_NAN,     # whether the output is sure to stay NaN, once all that it reads of itself is
) = range(11)
# fmt: on

# The lowering's notes on each spliced node, after its five fields. _IS_NAN is as KEEPS_NAN.
_USES, _NEXT, _VARIANT, _KIND, _INDEX, _IS_NAN, _WARM_UP = range(5, 12)


class Programs(NamedTuple):
    instructions: NDArray[np.int32]
    facts: Integers
    taps: NDArray[np.float32]


def lower(templates: Templates, genes: Integers, bounds: Integers) -> Programs:
    """Lower each tree `genes[bounds[i] : bounds[i + 1]]`."""
    table = templates.table.array()
    largest, total = _count_nodes(table, genes, bounds)
    if largest < 0:
        raise ValueError("A tree is malformed: give each function all of its arguments.")
    instructions = np.empty((total + len(bounds), 6, 3), np.int32)
    facts = np.zeros((len(bounds) - 1, KEEPS_NAN + 1), np.int64)
    spliced = np.empty((largest, _WARM_UP + 1), np.int64)
    work = np.empty((2, 4 * largest), np.int64)
    count = _lower(
        templates.nodes.array(), table, genes, bounds, spliced, work, instructions, facts
    )
    return Programs(instructions[:count], facts, templates.taps.array())


def lower_systems(systems: Iterable[tuple[Sequence[Equation], Sequence[str]]]) -> Programs:
    """A program for each system, which fills its first buffers with the named equations."""
    templates = Templates()
    genes = np.array([templates.add_system(*system) for system in systems], np.int64)
    return lower(templates, genes, np.arange(len(genes) + 1))


@kernel
def _count_nodes(table: Integers, genes: Integers, bounds: Integers) -> tuple[int, int]:
    """In the largest tree and in all, or -1 unless each ends just where its last gap is filled."""
    largest = total = 0
    for tree in range(len(bounds) - 1):
        size, gaps = 0, 1
        for at in range(bounds[tree], bounds[tree + 1]):
            if not gaps:
                return -1, -1
            size += table[genes[at], END_NODE] - table[genes[at], FIRST_NODE]
            gaps += table[genes[at], N_ARGUMENTS] - 1
        if gaps:
            return -1, -1
        largest, total = max(largest, size), total + size
    return largest, total


@kernel
def _lower(
    nodes: Integers, table: Integers, genes: Integers, bounds: Integers, spliced: Integers,
    work: Integers, instructions: NDArray[np.int32], facts: Integers,
) -> int:  # fmt: skip
    count = 0
    for tree in range(len(facts)):
        size = _splice(
            nodes, table, genes, bounds[tree], bounds[tree + 1], spliced, work, facts[tree]
        )
        first = _find_uses(spliced, size)
        _use_registers(spliced, first)
        facts[tree, FIRST_INSTRUCTION] = count
        count = _emit(spliced, first, work, instructions, facts[tree])
        facts[tree, END_INSTRUCTION] = count
    return count


@subkernel
def _splice(
    nodes: Integers, table: Integers, genes: Integers, begin: int, end: int, spliced: Integers,
    work: Integers, facts: Integers,
) -> int:  # fmt: skip
    """Join a tree's templates into one list of nodes, keeping one of each that repeats."""
    # Above the values of the branches so far, the stack has those of the template at hand.
    stack, seen = work[0], work[1]
    room = 0
    facts[BUFFERS] = 1
    for at in range(begin, end):
        room += 2 * (table[genes[at], END_NODE] - table[genes[at], FIRST_NODE])
        facts[BUFFERS] += table[genes[at], N_BUFFERS]
    mask = 1
    while mask < room:
        mask = 2 * mask + 1
    for slot in range(mask + 1):
        seen[slot] = -1
    size = depth = buffers_before = 0
    for at in range(end - 1, begin - 1, -1):
        gene, value = genes[at], 0
        first = table[gene, FIRST_NODE]
        for row in range(first, table[gene, END_NODE]):
            code, a, b = nodes[row, 0], nodes[row, 1], nodes[row, 2]
            c, d, arity = nodes[row, 3], nodes[row, 4], NODE_ARITY[code]
            a = stack[depth + a] if arity > 0 else a
            b = stack[depth + b] if arity > 1 else b
            if code == IF4:
                c, d = stack[depth + c], stack[depth + d]
                # A branch that makes the same test again is sure of its answer.
                c = spliced[c, 3] if _tests(spliced, c, a, b) else c
                d = spliced[d, 4] if _tests(spliced, d, a, b) else d
            elif code == PAST and a:
                a += buffers_before
            elif code == STORE:
                c += buffers_before if c else 0
                if facts[BUFFERS] == 1:
                    facts[START], b = d, a
                a = b
            if code == SAME:
                value = a
            elif code == IF4 and (c == d or (a == b and spliced[a, 0] == INPUT)):
                value = c  # only an input is sure not to be NaN, and so to be at most itself
            else:
                slot = (
                    (code + 31 * a + 1021 * b + 32749 * c + 1048573 * d) * 2654435761 >> 16
                ) & mask
                value = seen[slot]
                while value >= 0 and not (
                    spliced[value, 0] == code
                    and spliced[value, 1] == a
                    and spliced[value, 2] == b
                    and spliced[value, 3] == c
                    and spliced[value, 4] == d
                ):
                    slot = (slot + 1) & mask
                    value = seen[slot]
                if value < 0:
                    value = seen[slot] = size
                    spliced[size, 0], spliced[size, 1], spliced[size, 2] = code, a, b
                    spliced[size, 3], spliced[size, 4], spliced[size, _USES] = c, d, 0
                    size += 1
            stack[depth + row - first] = value
        depth += 1 - table[gene, N_ARGUMENTS]
        stack[depth - 1] = value
        buffers_before += table[gene, N_BUFFERS]
    return size


@subkernel
def _tests(spliced: Integers, node: int, a: int, b: int) -> bool:
    return bool(spliced[node, 0] == IF4 and spliced[node, 1] == a and spliced[node, 2] == b)


@subkernel
def _find_uses(spliced: Integers, size: int) -> int:
    """Count each node's uses, and chain the operations that have any. Gives the first of them."""
    following = -1
    for node in range(size - 1, -1, -1):
        code = spliced[node, 0]
        if code == STORE or (spliced[node, _USES] and code > PAST):
            spliced[node, _NEXT], following = following, node
            for position in range(1 if code == STORE else NODE_ARITY[code]):
                spliced[spliced[node, 1 + position], _USES] += 1
    return following


@subkernel
def _use_registers(spliced: Integers, node: int) -> None:
    """Choose each operation's variant. Only the uses that read memory stay counted."""
    latest = earlier = -1
    while node >= 0:
        code, last, aside = spliced[node, 0], 0, 0
        if IS_SLOW[code]:
            latest = earlier = -1
        for position in range(1, 2 if code == STORE else NODE_ARITY[code] + 1):
            last = position if spliced[node, position] == latest else last
            aside = position if spliced[node, position] == earlier else aside
        if last:
            spliced[latest, _USES] -= 1
        else:  # the last result is set aside, in place of the earlier one
            aside = 0
            earlier = latest if SETS_ASIDE else -1
        if aside:
            spliced[earlier, _USES] -= 1
        spliced[node, _VARIANT] = code * VARIANTS + LAST * last + ASIDE * aside
        if not (code == STORE and last):  # that leaves its argument as the last result
            latest = -1 if IS_SLOW[code] else node
        node = spliced[node, _NEXT]


@subkernel
def _emit(
    spliced: Integers, node: int, work: Integers, instructions: NDArray[np.int32], facts: Integers
) -> int:
    """Write an instruction for each live operation, and note the facts that let a run skip work."""
    free, buffer_warm_up = work[0], work[1]
    for buffer in range(facts[BUFFERS]):
        buffer_warm_up[buffer] = -1  # not written yet
    count, n_free = facts[FIRST_INSTRUCTION], 0
    while node >= 0:
        code, variant, out = spliced[node, 0], spliced[node, _VARIANT], instructions[count]
        last, aside = variant % ASIDE // LAST, variant % VARIANTS // ASIDE
        for row in range(6):
            out[row, 0] = UNUSED
        warm_up = span = nans = 0
        if DISTANCE <= code <= PLAIN_DISTANCE:
            out[3, 0], out[4, 0], out[5, 0] = TAPS, NUMBER, DILATION
            out[3, 1], out[4, 1], out[5, 1] = spliced[node, 2], spliced[node, 3], spliced[node, 4]
            span = (spliced[node, 3] - 1) * spliced[node, 4]
        for position in range(1, 2 if code == STORE else NODE_ARITY[code] + 1):
            used = spliced[node, position]
            kind, index, lag = spliced[used, 0], spliced[used, 1], spliced[used, 2]
            nans |= (spliced[used, _IS_NAN] if kind > PAST else kind == PAST) << (position - 1)
            if kind > PAST:
                warm_up = max(warm_up, spliced[used, _WARM_UP])
                if position in (last, aside):
                    continue
                kind, index, lag = spliced[used, _KIND], spliced[used, _INDEX], 0
                spliced[used, _USES] -= 1
                if kind == TEMPORARY and not spliced[used, _USES]:
                    free[n_free] = index
                    n_free += 1
            elif kind == PAST and buffer_warm_up[index] >= 0:
                warm_up = max(warm_up, buffer_warm_up[index] + lag + span)
            elif kind == PAST:
                _note_feedback(facts, lag)
            elif kind == INPUT:
                warm_up = max(warm_up, lag + span)
            facts[CONSTANTS] += kind == CONST
            facts[REACH] = max(facts[REACH], lag + span)
            out[1 + position, 0], out[1 + position, 1], out[1 + position, 2] = kind, index, lag
            if span and kind == PAST:
                facts[PERIOD] = 1

        kind, index, following = UNUSED, 0, spliced[node, _NEXT]
        if code == STORE:
            kind, index = PAST, spliced[node, 3]
        elif spliced[following, 0] == STORE and spliced[following, 1] == node and not span:
            kind, index, following = PAST, spliced[following, 3], spliced[following, _NEXT]
        elif spliced[node, _USES]:
            kind = TEMPORARY
            if n_free:
                n_free -= 1
                index = free[n_free]
            else:
                index = facts[TEMPORARIES]
                facts[TEMPORARIES] += 1
        if kind == PAST:
            buffer_warm_up[index] = warm_up
        out[0, 0], out[1, 0], out[1, 1], out[1, 2] = variant + (kind != UNUSED), kind, index, 0
        spliced[node, _KIND], spliced[node, _INDEX], spliced[node, _WARM_UP] = kind, index, warm_up
        facts[KEEPS_NAN] = spliced[node, _IS_NAN] = GIVES_NAN[code, nans]
        count, node = count + 1, following
    for row in range(6):
        instructions[count, row, 0] = END
    facts[WARM_UP] = buffer_warm_up[0]
    if facts[BUFFERS] > 1:
        facts[PERIOD], facts[KEEPS_NAN] = 1, False
    return int(count + 1)


@subkernel
def _note_feedback(facts: Integers, lag: int) -> None:
    facts[FEEDBACK_LAG] = min(facts[FEEDBACK_LAG], lag) if facts[FEEDBACK_LAG] else lag
    divisor = facts[PERIOD]
    while lag:
        divisor, lag = lag, divisor % lag
    facts[PERIOD] = divisor
