"""A process that runs the benchmark's measures on the evots of a given checkout."""

import compileall
import os
import pickle
import subprocess
import sys
import traceback
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parent.parent
_measures = {}


class Worker:
    def __init__(self, checkout):
        self.checkout = Path(checkout).resolve()
        if not (self.checkout / "evots" / "__init__.py").is_file():
            raise SystemExit(f"{checkout} is not a checkout of evots.")
        compileall.compile_dir(self.checkout / "evots", quiet=1)  # as an install does
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__}; {__name__}.serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": f"{self.checkout}{os.pathsep}{SCRIPTS}"},
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.communicate()

    def call(self, function, *args):
        pickle.dump((function, args), self._process.stdin)
        self._process.stdin.flush()
        failure, result = pickle.load(self._process.stdout)
        if failure:
            raise SystemExit(f"In {self.checkout}:\n{failure}")
        return result

    def prepare(self, make_measures, *args):
        """The names of the measures, which stay in the worker with their data and models."""
        return self.call(_prepare, make_measures, args)

    def measure(self, name):
        return self.call(_measure, name)


def _prepare(make_measures, args):
    _measures.clear()
    _measures.update(make_measures(*args))
    return list(_measures)


def _measure(name):
    return _measures[name]()


def serve():
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a measure prints must not get among the replies
    while sys.stdin.buffer.peek():
        try:
            function, args = pickle.load(sys.stdin.buffer)
            reply = None, function(*args)
        except Exception:
            reply = traceback.format_exc(), None
        pickle.dump(reply, replies)
        replies.flush()
