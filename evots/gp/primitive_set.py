"""The DEAP primitive set of a problem, and the expression that each tree on it stands for."""

import functools
import itertools
import numbers
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np
from deap import gp

from evots.engine.templates import OUTPUT
from evots.gp.choices import ChoicesByType, NodesByName
from evots.gp.nodes import Family, Node, Operator, Terminal, make_node
from evots.language.expression import Expr, channel, constant, delayed, rewrite, walk
from evots.language.functions import Function
from evots.language.notation.writing import double
from evots.language.operations import ARITY, calculate
from evots.language.primitives import RESERVED, Primitive, as_function, as_node, primitive, trace
from evots.language.signal import Signal
from evots.language.standard import SERIAL, VOCABULARY

_SHARES = [step / 200 for step in range(201)]


class SignalSet(gp.PrimitiveSet):  # type: ignore[misc]
    """A `deap.gp.PrimitiveSet` whose nodes work on signals. DEAP's own methods add to it."""

    def __init__(self, n_channels: int | None = None) -> None:
        super().__init__("MAIN", 0)
        self.primitives, self.terminals = ChoicesByType(), ChoicesByType()
        self.primitives[object], self.terminals[object] = [], []
        self.mapping = NodesByName(self._spelt)
        self.n_channels = n_channels
        self._families: list[tuple[Node, Family, list[float]]] = []
        self.family_names: dict[Family, str] = {}  # whether they are on offer or not
        self.named: dict[str, Primitive] = {}  # what a typed equation may call

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state
        # A pickled node leaves its family behind, so that a tree does not drag the set along.
        for typical, family, shares in self._families:
            typical.family, typical.shares = family, shares

    def add(self, item: Primitive, weight: int = 1) -> None:
        self._refuse_twin(item.name)
        self.named[item.name] = item
        make = functools.partial(self._bind, item)
        if item.parameters:
            self.context[item.name] = item
            self.add_family(item.name, make, len(item.parameters), weight)
        else:
            self.offer(make(), weight)

    def add_family(self, name: str, make: Callable[..., Node], n_shares: int, weight: int) -> None:
        """Offer the nodes that `make` gives for `n_shares` numbers from 0 to 1."""
        family, middle = Family(make), [0.5] * n_shares
        member = family.member(middle)
        # The bare name stands for the middle values.
        typical = make_node(name, member.arity, member.expr)
        typical.family, typical.shares = family, middle
        self._families.append((typical, family, middle))
        self.family_names[family] = name
        self.offer(typical, weight)

    def add_all(self, functions: Any, weight: int = 1) -> None:
        """Add primitives or plain functions, but not again one that the set has."""
        for function in as_functions(functions):
            if function not in self.context.values():
                item = primitive(function)
                if not item.parameters and function not in SERIAL:
                    expr = trace(item, item.name, item.arity, {})
                    _check_against_numbers(item, item.name, item.arity, expr)
                self.add(item, weight)
                self.context[item.name] = function

    def add_signal(self, name: str, expr: Expr) -> None:
        self._refuse_twin(name)
        self.arguments.append(name)
        self.offer(Terminal(name, expr))

    def offer(self, node: Node, weight: int = 1) -> None:
        """Have `node` drawn `weight` times as often as a plain one. At 0 it is only known."""
        self.mapping[node.name] = node
        (self.primitives if node.arity else self.terminals)[object].extend([node] * weight)
        self.prims_count += weight * bool(node.arity)
        self.terms_count += weight * (not node.arity)

    def _bind(self, item: Primitive, *shares: float) -> Node:
        spans = zip(item.parameters.values(), shares, strict=True)
        return self.node_for(item.settled(item.arity, *(span.at(share) for span, share in spans)))

    def node_for(self, function: Function) -> Node:
        """Its name is one word to DEAP's parser, as in `echo[lag=3;decay=0.5]`."""
        settings = ";".join(f"{name}={double(value)}" for name, value, _ in function.settings)
        name = function.name.removesuffix("_") if function.name[:-1] in RESERVED else function.name
        name += f"[{settings}]" * bool(settings)
        while (node := self.mapping.get(name)) and getattr(node, "expr", None) is not as_node(
            function
        ):
            name += "'"
        if node is None:
            node = self.mapping[name] = make_node(name, function.arity, as_node(function))
        found: Node = node
        return found

    def evolvable(self, function: Function) -> Node:
        """The node for `function`, in its primitive's family if the set has that."""
        node, item = self.node_for(function), self.named.get(function.name)
        if item and node.family is None and len(item.parameters) == len(function.settings) > 0:
            pairs = zip(item.parameters.values(), function.settings, strict=True)
            node.shares = [
                min(_SHARES, key=lambda s: abs(span.at(s) - one.value)) for span, one in pairs
            ]
            node.family = self.mapping[item.name].family
        return node

    def _spelt(self, name: str) -> Node | None:
        """The node that `node_for` would call `name`, of a primitive or a standard word."""
        parts = re.fullmatch(r"(\w+)\[(.*)\]", name)
        if not parts or not (item := self.named.get(parts[1]) or VOCABULARY.get(parts[1])):
            return None
        given = dict(setting.partition("=")[::2] for setting in parts[2].split(";"))
        try:
            if given.keys() != item.parameters.keys():
                form = ";".join(f"{key}=NUMBER" for key in item.parameters)
                raise ValueError(f"write {item.name}{f'[{form}]' * bool(form)}.")
            values = [float(given[key]) for key in item.parameters]
            return self.evolvable(item.settled(item.arity, *values))
        except (ValueError, OverflowError) as error:
            raise ValueError(f"Cannot read {name}: {error}") from None

    def _refuse_twin(self, name: str) -> None:
        if name in self.mapping:
            raise ValueError(f"The primitive set already has a node called {name}: rename yours.")

    def addPrimitive(
        self, primitive: Callable[..., Any], arity: int, name: str | None = None
    ) -> None:
        if isinstance(primitive, Primitive) and primitive.parameters:
            self.add(Primitive(primitive.function, name))
            return
        name = name or primitive.__name__
        self._refuse_twin(name)
        expr = trace(primitive, name, arity, {})
        _check_against_numbers(primitive, name, arity, expr)
        self.context[name] = primitive
        self.offer(make_node(name, arity, as_node(as_function(name, arity, (), expr))))

    def addTerminal(self, terminal: Any, name: str | None = None) -> None:
        if isinstance(terminal, Signal) and name:
            self.add_signal(name, terminal.expr)
        else:
            _as_constant(terminal, f"Terminal {name or terminal!r}")
            super().addTerminal(terminal, name)

    def addEphemeralConstant(self, name: str, ephemeral: Callable[[], float]) -> None:
        _as_constant(ephemeral(), f"The value of {name}")
        super().addEphemeralConstant(name, ephemeral)

    def addADF(self, adfset: Any) -> None:
        raise TypeError("ADFs are not supported: define the function with @evots.primitive.")

    def own(self, node: Any) -> Node:
        """Our form of any DEAP node: one of ours, a number, or a namesake of ours."""
        if isinstance(node, Operator | Terminal):
            return node
        if not node.arity and not isinstance(node.value, str):
            return Terminal(node.name, _as_constant(node.value, f"Terminal {node.name}"))
        name = node.name if node.arity else node.value
        ours = self.mapping.get(name)
        if isinstance(ours, Operator | Terminal) and ours.arity == node.arity:
            return ours
        if not node.arity and name in self.context:
            return Terminal(name, _as_constant(self.context[name], f"Terminal {name}"))
        raise ValueError(f"The tree uses {name}, which is not in toolbox.pset: add it there first.")

    def check_channels(self, node: Node) -> None:
        """Refuse a terminal made for other data, as the engine would read past its samples."""
        if node.arity or self.n_channels is None:
            return
        if any(e.op == "input" and e.params[0] >= self.n_channels for e in walk([node.expr])):
            raise ValueError(
                f"The tree uses {node.name}, but X has only {self.n_channels} channel(s): "
                "use data with the channels that the tree was evolved on."
            )

    def expression(self, tree: Sequence[Any], output: str = OUTPUT) -> Expr:
        """What `tree` computes. `output` is the name by which it reads its own past."""
        stack: list[Expr] = []
        for position in reversed(range(len(tree))):
            node = self.own(tree[position])
            self.check_channels(node)
            arguments = [stack.pop() for _ in range(node.arity)]
            stack.append(_instantiate(node.expr, arguments, output, position))
        return stack[0]


def as_functions(functions: Any) -> list[Callable[..., Any]]:
    """A user's `primitives`: None, one function or several."""
    if isinstance(functions, Iterator):
        raise TypeError("primitives are read more than once: give a list, not an iterator.")
    is_lone = callable(functions) or isinstance(functions, str | PurePath)
    listed = [functions] if is_lone else list(functions or ())
    for function in listed:
        if not callable(function):
            raise TypeError(
                f"primitives must be functions, not {function!r}: for a file of them, "
                "pass evots.language.load_pack(path)."
            )
    return listed


def _instantiate(expr: Expr, arguments: list[Expr], output: str, position: int) -> Expr:
    def rule(part: Expr) -> Expr:
        if part.op == "input" and arguments:
            return delayed(arguments[part.params[0]], part.params[1])
        if part.op in ("ref", "loop"):
            # Each use of a primitive has a past of its own.
            name, *rest = part.params
            name = output if name == OUTPUT else f"{name}:{output}:{position}"
            return Expr(part.op, part.args, (name, *rest))
        return part

    return rewrite([expr], rule)[0]


def _as_constant(value: Any, what: str) -> Expr:
    if not isinstance(value, numbers.Real):
        raise TypeError(
            f"{what} is a {type(value).__name__}, but must be a number. For a random one use "
            "addEphemeralConstant; for a signal, define a function with @evots.primitive."
        )
    return constant(float(value))


def _check_against_numbers(function: Callable[..., Any], name: str, arity: int, expr: Expr) -> None:
    """Tracing cannot see `except ZeroDivisionError` or a random draw, but plain numbers do."""
    parts = list(walk([expr]))
    if any(p.op not in (*ARITY, "const") and p not in map(channel, range(arity)) for p in parts):
        return
    for point in itertools.islice(itertools.product((0.0, 0.75, -2.0), repeat=arity), 81):
        values: dict[Expr, Any] = {channel(index): value for index, value in enumerate(point)}
        for part in parts:
            if part.op == "const":
                values[part] = part.params[0]
            elif part.args:
                values[part] = calculate(part.op, *(values[arg] for arg in part.args))
        try:
            with np.errstate(all="ignore"):
                expected = float(function(*point))
        except (ArithmeticError, AttributeError, TypeError, ValueError):
            continue  # it is undefined here, or takes only signals
        if np.isfinite(expected) and not np.isclose(expected, values[expr], 1e-4, 1e-6):
            raise ValueError(
                f"{name}{point} is {expected:g} on numbers but {values[expr]:g} on signals, where "
                "division by 0 gives 0 and raises nothing. Spell out each case with "
                "evots.language.select, as in select(b == 0, 1, a / b)."
            )
