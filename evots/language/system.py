"""Systems of named equations, and their core form, which the engine and code exports run."""

import itertools
from collections.abc import Callable, Iterable, Sequence

from evots.language.expression import Expr, constant, delayed, reference, rewrite, walk
from evots.language.functions import RESULT, Equation, functions_in
from evots.language.operations import has_memory, reach_of


def name_loops(equations: Sequence[Equation]) -> list[Equation]:
    """The same system with each `recurrence` as an equation of its own, in running order."""
    fresh_name = name_supply(equations, "s")
    nodes = walk(equation.expr for equation in equations)
    names = {expr.params[0]: fresh_name() for expr in nodes if expr.op == "loop"}
    if not names:
        return in_running_order(equations)
    loops: dict[str, Equation] = {}

    def rule(expr: Expr) -> Expr:
        if expr.op == "loop":
            name = names[expr.params[0]]
            loops[name] = Equation(name, expr.args[0])
            return reference(name)
        if expr.op == "ref" and expr.params[0] in names:
            return reference(names[expr.params[0]], expr.params[1])
        return delayed(expr.args[0], expr.params[0]) if expr.op == "delay" else expr

    rewritten = rewrite_system(equations, rule)
    return in_running_order([*loops.values(), *rewritten])


def without_calls(equations: Sequence[Equation]) -> list[Equation]:
    """The same system in base operations. Each call gets its own copy of its function's helpers."""
    if not functions_in(equations):
        return list(equations)
    fresh_name, helpers = name_supply(equations, "s"), list[Equation]()

    def rule(call: Expr) -> Expr:
        if call.op != "call":
            return call
        body = call.params[0].equations
        names = {equation.name: fresh_name() for equation in body if equation.name != RESULT}

        def placed(expr: Expr) -> Expr:
            if expr.op == "input":
                return delayed(call.args[expr.params[0]], expr.params[1])
            return reference(names[expr.params[0]], expr.params[1]) if expr.op == "ref" else expr

        own = {equation.name: equation for equation in rewrite_system(body, placed)}
        helpers.extend(Equation(new, own[old].expr, own[old].start) for old, new in names.items())
        return own[RESULT].expr

    rewritten = rewrite_system(equations, rule)
    return in_running_order([*helpers, *rewritten]) if helpers else rewritten


def core_form(equations: Sequence[Equation]) -> list[Equation]:
    """The same system, bit for bit, with all memory in named signals, in running order.

    No `call`, `loop`, `delay` or `mean` is left. Any other operation with memory reads a named
    signal: an `input` or a `ref`, and for `frames` the present of a `ref`.
    """
    if all(map(_is_core, walk(equation.expr for equation in equations))):
        return in_running_order(equations)
    equations = without_calls(name_loops(equations))
    fresh_name = name_supply(equations, "t")
    names: dict[Expr, str] = {}
    result: list[Equation] = []

    def stored(expr: Expr) -> Expr:
        return expr if expr.op in ("input", "ref") else named(expr)

    def named(expr: Expr) -> Expr:
        if expr not in names:
            names[expr] = fresh_name()
            result.append(Equation(names[expr], expr))
        return reference(names[expr])

    def rule(expr: Expr) -> Expr:
        if expr.op == "delay":
            return delayed(stored(expr.args[0]), expr.params[0])
        if expr.op == "frames":
            return Expr("frames", (named(expr.args[0]),), expr.params)
        if expr.op == "mean":
            total = _moving_sum(stored(expr.args[0]), expr.params[0], stored)
            return Expr("mul", (total, constant(1 / expr.params[0])))
        return Expr(expr.op, (stored(expr.args[0]),), expr.params) if has_memory(expr) else expr

    for equation in equations:
        result.extend(rewrite_system([equation], rule))
    return in_running_order(result)


def _is_core(expr: Expr) -> bool:
    if expr.op in ("call", "loop", "delay", "mean", "frames"):
        return False
    return not has_memory(expr) or expr.args[0].op in ("input", "ref")


def _moving_sum(signal: Expr, width: int, stored: Callable[[Expr], Expr]) -> Expr:
    """Sum by doubling: at most 2 log2(width) additions a sample, and no error builds up."""
    if width == 1:
        return signal
    if width % 2:
        return Expr("add", (_moving_sum(signal, width - 1, stored), delayed(signal, width - 1)))
    half = stored(_moving_sum(signal, width // 2, stored))
    return Expr("add", (half, delayed(half, width // 2)))


def rewrite_system(equations: Sequence[Equation], rule: Callable[[Expr], Expr]) -> list[Equation]:
    exprs = rewrite([equation.expr for equation in equations], rule)
    return [Equation(e.name, expr, e.start) for e, expr in zip(equations, exprs, strict=True)]


def name_supply(equations: Iterable[Equation], prefix: str) -> Callable[[], str]:
    """A source of the names `prefix`1, `prefix`2, ... that `equations` do not use."""
    taken = {equation.name for equation in equations}
    names = (f"{prefix}{number}" for number in itertools.count(1))
    return (name for name in names if name not in taken).__next__


def in_running_order(equations: Sequence[Equation]) -> list[Equation]:
    """`equations`, moved only as needed so that each follows those whose present it uses."""
    by_name = {equation.name: equation for equation in equations}
    if len(by_name) < len(equations):
        raise ValueError("Two equations have the same name: rename one.")
    uses = {name: _present_references(equation.expr) for name, equation in by_name.items()}
    ordered: dict[str, Equation] = {}
    started: set[str] = set()
    stack = [(name, False) for name in reversed(by_name)]
    while stack:
        name, is_ready = stack.pop()
        if is_ready:
            ordered[name] = by_name[name]
        elif name in by_name and name not in ordered:
            if name in started:
                raise ValueError(
                    f"{name}[n] depends on itself at the same sample: use its past, "
                    f"as in {name}[n-1] or {name}.delay(1)."
                )
            started.add(name)
            stack += [(name, True), *((used, False) for used in reversed(uses[name]))]
    return list(ordered.values())


def _present_references(root: Expr) -> list[str]:
    names, seen, stack = [], set[Expr](), [root]
    while stack:
        if (expr := stack.pop()) not in seen:
            seen.add(expr)
            if expr.op == "ref" and expr.params[1] == 0:
                names.append(expr.params[0])
            elif expr.op != "delay":
                stack += expr.args[::-1]
    return names


def needed_for(equations: Sequence[Equation], names: Iterable[str]) -> list[Equation]:
    """The equations called `names`, and all that they use, in their given order."""
    exprs = {equation.name: equation.expr for equation in equations}
    needed = set(names)
    pending = list(needed)
    while pending:
        used = {e.params[0] for e in walk([exprs[pending.pop()]]) if e.op == "ref"} - needed
        needed |= used
        pending += used
    return [equation for equation in equations if equation.name in needed]


def history(equations: Iterable[Equation]) -> dict[int | str, int]:
    """How far back a system in core form reads each channel (by index) and signal (by name)."""
    depths: dict[int | str, int] = {}
    for expr in walk(equation.expr for equation in equations):
        if expr.op in ("input", "ref"):
            source, lag = expr.params
        elif has_memory(expr):
            source, lag = expr.args[0].params
            lag += reach_of(expr)
        else:
            continue
        depths[source] = max(depths.get(source, 0), lag)
    return depths
