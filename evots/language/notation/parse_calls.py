"""Typed calls of base operations and of named ones, and the head of a function's definition."""

from collections.abc import Callable
from typing import Any

from evots.language import expression
from evots.language.expression import Expr
from evots.language.functions import SAMPLES, Setting
from evots.language.notation.cursor import Cursor
from evots.language.notation.scope import Scope, nearest
from evots.language.notation.tokens import Token
from evots.language.notation.writing import argument_names
from evots.language.operations import ARITY, OPERATIONS, SPAN, STEP, TAPS, Operation
from evots.language.signal import Signal, select
from evots.language.stages import periods_of

_RECORDS = {op: OPERATIONS[op] for op in ARITY} | {r.spelling: r for r in OPERATIONS.values()}
_OPS = {record.spelling: op for op, record in OPERATIONS.items()}
_EXAMPLES = {SPAN: "8", TAPS: "[1, 0, -1]", STEP: "2"}
_USAGE = {
    name: f"{name}({', '.join([*'abcd'[: r.arity], *map(_EXAMPLES.__getitem__, r.parameters)])})"
    for name, r in _RECORDS.items()
} | {"if": "if(a <= b, c, d)"}
_OTHER_NAMES = {"mean": "moving_mean", "ln": "log", "select": "if", "where": "if"}


def function_head(cursor: Cursor) -> tuple[str, list[str], tuple[Setting, ...]]:
    """The name, the arguments and the settings in `echo(a, lag=3 samples)`."""
    advice = "as in echo(a, lag=3) = a[n] + a[n-3]"
    arguments, settings = list[str](), list[Setting]()
    name = cursor.take()
    if name.text in _RECORDS:
        name.fail(f"{name.shown()} has a meaning already: choose another name.")
    cursor.expect("(", advice)
    while not cursor.accept(")"):
        cursor.expect("," * bool(arguments or settings), advice)
        if (word := cursor.take()).kind != "name" or word.text in arguments:
            word.fail(f"expected a new name but found {word.shown()}, {advice}.")
        if cursor.accept("="):
            settings.append(Setting(word.text, *cursor.measure(None, 1)))
        else:
            arguments.append(word.text)
    cursor.finish()
    return name.text, arguments, tuple(settings)


def call(cursor: Cursor, token: Token, argument: Callable[[], Signal]) -> Signal:
    """The call that follows the name `token`. `argument` reads one expression."""
    name, scope = token.text, cursor.scope
    if name in scope.functions or (name in scope.primitives and name not in _RECORDS):
        return Signal(_named(cursor, token, argument))
    if name not in _USAGE:
        if name in scope.channels or name in scope.equations:
            token.fail(f"a signal takes square brackets, as in {name}[n-1].")
        known = {other: other for other in (*scope.functions, *scope.primitives)} | _USAGE
        near = _OTHER_NAMES.get(name) or nearest(name, known)
        advice = f"Did you mean {known[near]}?" if near else f"Use {', '.join(known)}."
        token.fail(f"there is no function {token.shown()}. {advice}")
    record, advice = _RECORDS[name], f"as in {_USAGE[name]}"
    cursor.expect("(", advice)
    args = [argument()]
    for _ in range(1, 3 if name == "if" else record.arity):
        cursor.expect(",", advice)
        args.append(argument())
    if name == "if":
        expr = select(*args).expr
    elif record.build is None:
        expr = Expr(_OPS[record.spelling], tuple([arg.expr for arg in args]))
    else:
        values = _parameters(cursor, record, token, args[0].expr, advice)
        expr = token.build(record.build, args[0].expr, *values)
        scope.spend(0 if TAPS in record.parameters else 4 * int(values[0]).bit_length())
    cursor.expect(")", advice)
    return Signal(expr)


def _parameters(
    cursor: Cursor, record: Operation, token: Token, source: Expr, advice: str
) -> list[Any]:
    values: list[Any] = []
    for kind in record.parameters:
        if kind == STEP and cursor.next.text != ",":
            break
        cursor.expect(",", advice)
        if kind == TAPS:
            taps = cursor.taps()
            cursor.scope.spend(shapelet_values=len(taps))
            values.append(cursor.scope.prepare_taps(taps) if token.text == "distance" else taps)
        else:
            values.append(cursor.measure(SAMPLES, _period(cursor.scope, token, [source]))[0])
    return values


def _named(cursor: Cursor, token: Token, argument: Callable[[], Signal]) -> Expr:
    """A call to a function that the text defines, or else to a primitive."""
    name, scope = token.text, cursor.scope
    defined, item = scope.functions.get(name, {}), scope.primitives.get(name)
    if defined:
        arities = [function.arity for function in defined.values()]
        kinds = {setting.name: setting.kind for setting in next(iter(defined.values())).settings}
    elif item is not None:
        arities = [item.arity, item.most_arguments]
        kinds = {key: span.kind for key, span in item.parameters.items()}
    advice = f"as in {name}({', '.join([*argument_names(min(arities)), *kinds])})"
    cursor.expect("(", advice)
    args: list[Expr] = []
    while len(args) < min(arities) or (
        len(args) < max(arities) and cursor.next.text == "," and not kinds
    ):
        cursor.expect("," * bool(args), advice)
        args.append(argument().expr)
    values, period = list[float](), _period(cursor.scope, token, args)
    for key, kind in kinds.items():
        cursor.expect("," * bool(args or values), advice)
        if cursor.next.kind == "name":
            cursor.expect(f"{key} =", advice)
        values.append(cursor.measure(kind, period)[0])
    cursor.expect(")", advice)
    function = defined.get((len(args), *values))
    if function is None and item is not None:
        function = token.build(item.settled, len(args), *values)
    if function is None:
        token.fail(f"{name} is not defined for these settings: add a line, or pass the primitive.")
    scope.spend(len(list(expression.walk(equation.expr for equation in function.equations))))
    return function.of(args)


def _period(scope: Scope, token: Token, args: list[Expr]) -> int:
    """The samples in a step of `args`, where that bears on what a time or a frequency means."""
    if not scope.rate:
        return 1
    periods = token.build(periods_of, args, scope.periods)
    return max([periods[arg] or 1 for arg in args], default=1)
