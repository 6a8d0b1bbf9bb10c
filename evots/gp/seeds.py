"""A user's equations as trees, to start a population from."""

from collections.abc import Sequence

from evots.engine.templates import OUTPUT
from evots.gp.nodes import Individual, Node, make_node
from evots.gp.primitive_set import SignalSet
from evots.gp.training import Training
from evots.language.expression import Expr, channel, delayed, reference, rewrite, walk
from evots.language.functions import Equation
from evots.language.notation.writing import number
from evots.language.operations import record_of

_MOST_NODES = 10_000


def parsed_seeds(
    texts: str | Sequence[str] | None, training: Training, pset: SignalSet
) -> list[list[Equation]]:
    """A user's `seed_equations`, which may call the set's primitives."""
    if texts is None:
        return []
    from evots.language.notation.parse import parse_equations

    names = [channel.name for channel in training.channels]
    return [
        parse_equations(text, names, primitives=pset.named.values(), rate=training.rate)
        for text in ([texts] if isinstance(texts, str) else texts)
    ]


def as_tree(equations: Sequence[Equation], pset: SignalSet) -> Individual:
    """The equation called y, or else the last, with the others written into it."""
    exprs = {equation.name: equation.expr for equation in equations}
    output = OUTPUT if OUTPUT in exprs else equations[-1].name
    known = {(n.expr, n.arity): n for n in pset.mapping.values() if hasattr(n, "expr")}
    nodes: list[Node] = []
    pending = [_inlined(output, exprs, ())]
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
