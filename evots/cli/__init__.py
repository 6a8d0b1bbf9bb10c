"""The `evots` command. Each subcommand is a function, whose module is imported only to run it."""

import os
import sys
import time
import warnings
from collections.abc import Sequence
from importlib import import_module

from evots.classifiers.control import Termination
from evots.cli.arguments import parse
from evots.cli.output import say, write_utf8
from evots.engine.process import set_up_own_process

_BAD_INPUT = 1
_INTERRUPTED = 130
_CLOSED_PIPE = 141
_TERMINATED = 143


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    began = time.monotonic()
    write_utf8()
    arguments = parse(sys.argv[1:] if argv is None else argv)
    arguments.began = began
    set_up_own_process()
    termination = Termination()
    try:
        with termination, warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"evots: warning: {message}")
            module = import_module(f"evots.cli.{arguments.module}")
            getattr(module, arguments.command)(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes stdout once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _CLOSED_PIPE
    except KeyboardInterrupt as interrupt:
        say(f"evots: {'terminated' if termination.came else 'interrupted'}. {interrupt}".strip())
        return _TERMINATED if termination.came else _INTERRUPTED
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        if os.environ.get("EVOTS_TRACEBACK"):
            raise
        say(f"evots: error: {_cause(error)}")
        return _BAD_INPUT
    return 0


def _cause(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "Out of memory: use a part of the data, or fewer --jobs."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return " ".join(str(error).splitlines())
