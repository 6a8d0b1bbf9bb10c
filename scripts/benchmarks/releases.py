"""This tree against release 0.1, in one run. Each has a process, and they take turns."""

import argparse
import re
import tempfile
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from benchmarks import interfaces, measures
from benchmarks.common import count_cpu_time, duration, print_head, print_row, short, timed
from benchmarks.equations import SUITE, THREADS
from benchmarks.workers import SCRIPTS, Worker

# A quick measure's turn takes 0.05 s, so half a second of calls comes before the turns that count.
TURNS, COUNTED = 15, 5
# The seconds after which a slow measure gets no third turn, and no second one.
PATIENCE, LONG = 2, 10
TITLES = "0.1", "this tree", "speed-up"


def against_old(*arguments):
    """This tree against release 0.1. For its options: releases --help"""
    parser = argparse.ArgumentParser("benchmark.py releases", description=__doc__)
    parser.add_argument("old", metavar="OLD", help="a checkout of commit bb28d2e")
    parser.add_argument("parts", metavar="PART", nargs="*", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--models", type=Path, help="a folder to keep the fitted models in")
    parser.add_argument("--only", default="", help="a regular expression for the rows to time")
    parser.add_argument("--data", default="", help="the same for the datasets and the shapes")
    parser.add_argument("--threads", type=int, default=THREADS, help="for the part `predict`")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, on a busy machine")
    options = parser.parse_intermixed_args(arguments)
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}: choose from {', '.join(PARTS)}")
    with ExitStack() as stack:
        old, new = (stack.enter_context(Worker(root)) for root in (options.old, SCRIPTS.parent))
        race = Race(old, new, Path(stack.enter_context(tempfile.TemporaryDirectory())), options)
        for part in options.parts or PARTS:
            print(f"\n`{part}`\n")
            PARTS[part](race)
    print("\nOver 10% slower:", *race.slower or ["nothing"], sep="\n- ")


class Race:
    def __init__(self, old, new, scratch, options):
        self.old, self.new, self.scratch, self.slower = old, new, scratch, []
        self.threads, self.wants = options.threads, re.compile(options.only).search
        self.wants_data = re.compile(options.data).search
        self._models = (options.models or scratch).resolve()
        for worker in (old, new):
            if options.cpu:
                worker.call(count_cpu_time)
            worker.call(measures.load_kernels)

    def model(self, worker, data, method="equations"):
        """The file of the model that `worker` fits, which it does only once."""
        name = data if method == "equations" else f"{data}, {method}"
        path = self._models / ("old" if worker is self.old else "new") / f"{name}.json"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            worker.call(measures.fit_and_save, data, method, path)
        return path

    def models(self, data, methods=tuple(interfaces.CLASSIFIERS)):
        """Pairs of files for 0.1 and this tree: their own defaults, and then the same ones."""
        yield "own default", [self.model(worker, data) for worker in (self.old, self.new)]
        for method in methods:
            yield f"0.1's {method}", [self.model(self.old, data, method)] * 2

    def prepare(self, make_measures, *args, each=None):
        """The measures' names. `each` has a last argument for each release."""
        for index, worker in enumerate((self.old, self.new)):
            names = worker.prepare(make_measures, *args, *([each[index]] if each else []))
        return names

    def seconds(self, name):
        """The median of a measure in each release. The first turns warm up."""
        turns, quickest = [], np.inf  # a turn in which a model compiles itself must not end them
        while len(turns) < TURNS:
            turn, spent = timed(lambda: [self.old.measure(name), self.new.measure(name)])
            turns.append(turn)
            quickest = min(quickest, spent / 2)
            if len(turns) * quickest > (PATIENCE if turns[1:] else LONG):
                break
        return np.median(turns[1:][-COUNTED:] or turns, axis=0)

    def run(self, title, make_measures, *args, each=None):
        for name in self.prepare(make_measures, *args, each=each):
            if self.wants(row := title + name):
                old, new = self.seconds(name)
                print_row(row, duration(old), duration(new), f"{short(old / new)}x")
                if new > 1.1 * old:
                    self.slower.append(f"{row}: {duration(new)} against {duration(old)}")


def _head():
    print_head("Measure", *TITLES)


def predict(race):
    """A series' share of one call on a whole test split. The last row has the suite's medians."""
    kinds = ["own default", "its first call", "0.1's model", "its first call"]
    has_peer = find_spec("aeon") is not None
    columns = [f"{kind}: {title}" for kind in kinds for title in TITLES]
    print_head("Dataset", *columns, *["MiniRocket", "Speed-up"] * has_peer)
    table = []
    for name in filter(race.wants_data, SUITE):
        pairs = []
        for _, paths in race.models(name, ["equations"]):
            names = race.prepare(measures.prediction, name, race.threads, each=paths)
            pairs += map(race.seconds, names)
        cells = [cell for old, new in pairs for cell in (old, new, old / new)]
        if has_peer:
            peer = race.new.call(measures.minirocket, name, race.threads)
            cells += [peer, peer / pairs[0][1]]
        table.append(cells)
        _print_predictions(name, cells)
    if table:
        _print_predictions("Median", np.median(table, axis=0))


def _print_predictions(name, cells):
    ratios = {*range(2, len(cells), 3), len(cells) - 1}
    print_row(name, *(f"{short(c)}x" if i in ratios else duration(c) for i, c in enumerate(cells)))


def toolbox(race):
    _head()
    race.run("`toolbox.map` at FordA's size, a node and sample, ", measures.toolbox)


def psd(race):
    _head()
    race.run("", measures.psd_runs, each=(race.old.checkout, race.new.checkout))


def searches(race):
    _head()
    for shape in filter(race.wants_data, interfaces.SHAPES):
        race.run(f"{shape}: ", measures.searches, shape)


def shapes(race):
    _head()
    for shape in filter(race.wants_data, interfaces.SHAPES):
        for title, paths in race.models(shape):
            race.run(f"{shape}, {title}: ", measures.batches, shape, each=paths)


def latency(race):
    _head()
    for title, paths in race.models(measures.LATENCY):
        race.run(f"{title}: ", interfaces.call_measures, race.scratch, each=paths)


def command(race):
    _head()
    interfaces.write_inputs(race.scratch)
    race.run("", interfaces.command_measures, race.scratch)
    for title, paths in race.models(measures.COMMAND, ["equations"]):
        race.run(f"{title}: ", interfaces.model_commands, race.scratch, each=paths)


def reading(race):
    _head()
    race.run("", interfaces.read_measures, interfaces.write_large(race.scratch))


def shapelets(race):
    _head()
    race.run("Fast Shapelets' fit, ", measures.shapelet_fits)


PARTS = {
    part.__name__: part
    for part in (predict, toolbox, psd, searches, shapes, latency, command, reading, shapelets)
}
