"""The right-hand side of one typed equation."""

import operator
from collections.abc import Callable
from typing import Any

from evots.language import expression
from evots.language.expression import Expr
from evots.language.notation.cursor import Cursor
from evots.language.notation.parse_calls import call
from evots.language.notation.scope import Taps
from evots.language.notation.tokens import MAX_NESTING, Token, too_deep
from evots.language.signal import Signal

MAX_SAMPLE = 2**31 - 1

# Each operator with how tightly it binds.
_INFIX: dict[str, tuple[int, Callable[[Any, Any], Signal]]] = {
    "<=": (1, operator.le),
    "<": (1, operator.lt),
    ">=": (1, operator.ge),
    ">": (1, operator.gt),
    "+": (2, operator.add),
    "-": (2, operator.sub),
    "*": (3, operator.mul),
    "/": (3, operator.truediv),
}


class ExpressionParser(Cursor):
    """Recursive descent over the tokens of one right-hand side."""

    _nesting = 0

    def equation(self) -> tuple[Expr, int]:
        """The expression, and the sample at which it starts."""
        expr, start = self._expression().expr, 0
        if self.accept("for"):
            self.expect(f"{self._step()} >=", "as in: for n >= 9")
            start = self.whole("a start", MAX_SAMPLE)
        self.finish()
        return expr, start

    def abbreviation(self) -> Signal | Taps:
        value = self.taps() if self.next.kind == "list" else self._expression()
        self.finish()
        return value

    def _step(self) -> str:
        return "m" if self.next.text == "m" else "n"

    def _expression(self, weakest: int = 1) -> Signal:
        left, has_compared = self._operand(), False
        while self.next.text in _INFIX and _INFIX[self.next.text][0] >= weakest:
            token = self.take()
            strength, apply = _INFIX[token.text]
            if has_compared:
                token.fail("comparisons do not chain: write (a < b)*(b < c).")
            left, has_compared = apply(left, self._expression(strength + 1)), strength == 1
        return left

    def _operand(self) -> Signal:
        self._nesting += 1
        if self._nesting > MAX_NESTING:
            too_deep(self.next)
        if self.accept("-"):
            is_number = self.next.kind == "number" and self.after_next.text != "^"
            value = self._number(-1) if is_number else -self._operand()
        elif self.accept("+"):
            value = self._operand()
        else:
            value = self._primary()
            if self.accept("^"):
                sign = -1 if self.accept("-") else 1
                power = self.whole("a power", 16)
                self.scope.spend(max(power - 2, 0))
                value = value ** (sign * power)
        self._nesting -= 1
        return value

    def _primary(self) -> Signal:
        if self.next.kind == "number":
            return self._number(1)
        if self.accept("("):
            inner = self._expression()
            self.expect(")", "so an operator such as * may be missing")
            return inner
        if self.next.kind not in ("name", "quoted"):
            hint = ' Put an unusual name in double quotes, as in "a-b"[n].'
            self.next.fail(
                f"expected a signal or a number but found {self.next.shown()}."
                + hint * (self.next.text in ("'", '"'))
                + " For |a| write abs(a)." * (self.next.text == "|")
            )
        token = self.take()
        if self.next.text.startswith("["):
            return self._signal(token)
        if token.kind == "name" and self.next.text == "(":
            return call(self, token, self._expression)
        if token.text == "n":
            return Signal(expression.TIME)
        value = self.scope.abbreviations.get(token.text)
        if value is None:
            token.fail(self.scope.unknown(token, has_sample=False))
        if not isinstance(value, Signal):
            token.fail(f"{token.text} is a shapelet: use it as in distance(x[n], {token.text}).")
        return value

    def _number(self, sign: int) -> Signal:
        token = self.take()
        return Signal(token.build(expression.constant, sign * float(token.text)))

    def _signal(self, token: Token) -> Signal:
        name = token.name()
        is_equation = token.kind == "name" and name in self.scope.equations
        if not is_equation and name not in self.scope.channels:
            token.fail(self.scope.unknown(token, has_sample=True))
        advice = f"as in {token.shown()}[n] or {token.shown()}[n-1]"
        if self.next.kind == "list":
            self.next.fail(f"count samples back from n, {advice}.")
        self.expect("[", advice)
        self.expect(self._step(), advice)
        if self.next.text == "+":
            self.next.fail(f"an equation cannot read the future: use the past, {advice}.")
        lag = self.whole("a lag") if self.accept("-") else 0
        self.expect("]", advice)
        if is_equation:
            return Signal(expression.reference(name, lag))
        return Signal(expression.channel(self.scope.channels[name], lag))
