"""The Python export, compiled by numba."""

import inspect
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from evots.export.python import SYNTAX, as_namespace
from evots.export.statements.program import Program
from evots.language.definition import Definition

_public = numba.njit(nogil=True, no_cfunc_wrapper=True)
_private = numba.njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


def to_numba(definition: Definition) -> Callable[[Any], int]:
    """A numba function from one series to its class index. It compiles when first called."""
    functions = _compiled(definition)
    run, best_class = functions["run"], functions["best_class"]

    def classify(series: Any) -> Any:
        return best_class(run(np.atleast_2d(series))[1])

    compiled: Callable[[Any], int] = _public(classify)
    return compiled


def to_numba_output(definition: Definition) -> Callable[[Any], float]:
    """A numba function from one series to the first feature, such as a serial model's last y."""
    run = _compiled(definition)["run"]

    def output(series: Any) -> Any:
        return run(np.atleast_2d(series))[0][0]

    compiled: Callable[[Any], float] = _public(output)
    return compiled


def _compiled(definition: Definition) -> dict[str, Any]:
    namespace = as_namespace(definition, Program(definition, SYNTAX))
    namespace |= {name: _private(f) for name, f in namespace.items() if inspect.isfunction(f)}
    return namespace
