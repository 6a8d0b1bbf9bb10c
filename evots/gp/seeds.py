"""A user's equations as trees, to start a population from."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from evots.engine.templates import OUTPUT
from evots.gp.nodes import Individual, Node, make_node
from evots.gp.primitive_set import SignalSet
from evots.gp.training import Training
from evots.language.expression import Expr, channel, delayed, reference, rewrite, walk
from evots.language.functions import Equation
from evots.language.notation.writing import number
from evots.language.operations import record_of
from evots.language.system import needed_for

_MOST_NODES = 10_000


class Seed(NamedTuple):
    """The equation called `name`, among all that it uses."""

    name: str
    equations: Sequence[Equation]


def parsed_seeds(texts: Any, training: Training, pset: SignalSet) -> list[Seed]:
    """A user's `seed_equations`, which may call the set's primitives."""
    if texts is None:
        return []
    if not isinstance(texts, Sequence):
        raise TypeError(f"seed_equations must be text or a list of it, not {type(texts).__name__}.")
    from evots.language.notation.parse import parse_equations

    names = [channel.name for channel in training.channels]
    systems = (
        parse_equations(text, names, primitives=pset.named.values(), rate=training.rate)
        for text in ([texts] if isinstance(texts, str) else texts)
    )
    return [seed for equations in systems for seed in _seeds_in(equations)]


def _seeds_in(equations: Sequence[Equation]) -> Iterator[Seed]:
    """The one called y and then, from the last back, each that is no part of a seed so far."""
    used: set[str] = set()
    for name in sorted((e.name for e in reversed(equations)), key=lambda name: name != OUTPUT):
        if name not in used:
            yield (seed := Seed(name, needed_for(equations, [name])))
            used.update(equation.name for equation in seed.equations)


def as_tree(seed: Seed, pset: SignalSet) -> Individual:
    """Its equation, with the others written into it."""
    exprs = {equation.name: equation.expr for equation in seed.equations}
    known = {(n.expr, n.arity): n for n in pset.mapping.values() if hasattr(n, "expr")}
    nodes: list[Node] = []
    pending = [_inlined(seed.name, exprs, ())]
    while pending:
        expr = pending.pop()
        # A recurrence reads its own past from inside its branches, so it stays in one piece.
        args = () if expr.op == "loop" else expr.args
        shape = Expr(expr.op, tuple(map(channel, range(len(args)))), expr.params) if args else expr
        if (shape, len(args)) not in known:
            known[shape, len(args)] = _new_node(shape, len(args), pset)
        nodes.append(known[shape, len(args)])
        pending += reversed(args)
        if len(nodes) > _MOST_NODES:
            raise ValueError(f"A seed equation has over {_MOST_NODES:,} nodes: use a shorter one.")
    return Individual(nodes)


def _new_node(shape: Expr, arity: int, pset: SignalSet) -> Node:
    if shape.op == "call":
        return pset.evolvable(shape.params[0])
    # The number is the node's name in checkpoints. Trees print what it is.
    name = f"seed{len(pset.mapping)}"
    node = pset.mapping[name] = make_node(name, arity, shape)
    if arity and (record := record_of(shape)):
        settings = "".join(f"[{value}]" for value in shape.params if type(value) is int)
        node.seq = node.seq.replace(name, record.spelling + settings)
    elif shape.op in ("const", "input", "ref"):
        node.value = number(*shape.params) if shape.op == "const" else _leaf_name(*shape.params)
    return node


def _leaf_name(source: int | str, lag: int) -> str:
    return f"x{source + 1}_{lag}" if isinstance(source, int) else f"{source}{lag}"


def _inlined(name: str, exprs: dict[str, Expr], enclosing: tuple[str, ...]) -> Expr:
    path = (*enclosing, name)

    def rule(expr: Expr) -> Expr:
        if expr.op != "ref":
            return expr
        used, lag = expr.params
        if used in path:
            return reference(OUTPUT if used == path[0] else f"#{used}", lag)
        return delayed(_inlined(used, exprs, path), lag)

    body = rewrite([exprs[name]], rule)[0]
    is_recurrent = any(e.op == "ref" and e.params[0] == f"#{name}" for e in walk([body]))
    return Expr("loop", (body,), (f"#{name}",)) if is_recurrent else body
