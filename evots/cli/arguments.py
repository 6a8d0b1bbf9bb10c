"""The command line's grammar. It imports nothing heavy, so that help is instant."""

import argparse
import ast
import math
import re
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from evots.experiments.spelling import suggestion

READ_OPTIONS = (
    "label", "id", "time", "group", "channels", "window", "step", "names", "rate", "units",
    "epochs", "offset",
)  # fmt: skip
_WORDS = {"none": None, "null": None, "true": True, "false": False}
_DATA = "files, a folder, a zip, or a dataset's name such as psd-3 or GunPoint"
_NEW_DATA = "files, a folder or a zip; of a dataset, its test set"
_MODEL = "a model file, as written by 'evots fit -o'"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"evots: error: {message.rstrip('.')}. See '{self.prog} --help'.\n")


class _Joined(argparse.Action):
    """An option that is given twice adds to its list."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        before = getattr(namespace, self.dest)
        setattr(namespace, self.dest, values if before is None else f"{before},{values}")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """The arguments, with the `module` of `evots.cli` that holds the function `command`."""
    parser = _Parser(
        prog="evots",
        description="Evolve time series classifiers that a person can read and a "
        "microcontroller can run.",
        epilog="Try 'evots fit psd-3'. 'evots COMMAND --help' lists a command's options.",
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")
    for name, (module, summary, add_arguments) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.set_defaults(module=module)
        add_arguments(command)
    arguments, unknown = parser.parse_known_args(_with_signed_offset(argv))
    if unknown:
        chosen = commands.choices.get(arguments.command, parser)
        options = re.findall("--[a-z-]+", chosen.format_usage())
        hint = suggestion(unknown[0], options, otherwise="leave it out")
        chosen.error(f"Unexpected argument {unknown[0]!r}: {hint}")
    if getattr(arguments, "data", None) == []:
        if len(arguments.test or ()) != 2:
            commands.choices[arguments.command].error("give DATA, before any --test")
        arguments.data = [arguments.test.pop()]  # As in: --test TEST DATA
    if arguments.version:
        from importlib.metadata import version

        print("evots", version("evots"))
        parser.exit()
    if arguments.command is None:
        parser.print_help()
        parser.exit()
    return arguments


def _with_signed_offset(argv: Sequence[str]) -> list[str]:
    """argparse would take the time in `--offset -200ms` for an option."""
    joined: list[str] = []
    for word in argv:
        if joined[-1:] == ["--offset"] and re.match(r"-[\d.]", word):
            word = f"{joined.pop()}={word}"
        joined.append(word)
    return joined


def _fit(parser: argparse.ArgumentParser) -> None:
    _data(parser)
    add = parser.add_argument
    add("--method", choices=("equations", "serial", "shapelets"), help="default: equations")
    add("-o", "--output", metavar="MODEL", help="save the model, as JSON")
    add("--time-limit", type=_seconds, metavar="S", help="end with the best model after S seconds")
    add("--primitives", action="append", default=[], metavar="FILE",
        help="a Python file of extra primitives; may be repeated")  # fmt: skip
    add("--set", action="append", default=[], type=_setting, metavar="NAME=VALUE", dest="settings",
        help="a parameter of the classifier, such as n_equations=8; may be repeated")  # fmt: skip
    add("--checkpoint", metavar="FILE", help="keep the search's state here, and resume from it")
    add("--equation", metavar="TEXT", help="score this equation as it is, with no search")
    about = "Report each rare, short thing once. It needs --window, about twice an event's length."
    add = parser.add_argument_group("events", about).add_argument
    add("--events", action=_Joined, metavar="LABEL,...",
        help="the labels of events; all else is background")  # fmt: skip
    add("--false-alarms", type=_hourly, metavar="PER_HOUR", help="at most (default: the best F1)")
    add("--tolerance", type=_length, metavar="N",
        help="rows or time from a hit to its true event (default: 15%% of the window)")  # fmt: skip
    about = "The model is the most accurate that fits. What is left out is unlimited."
    add = parser.add_argument_group("budget", about).add_argument
    add("--target", choices=("cortex-m4f", "cortex-m0", "avr"), help="default: cortex-m4f")
    add("--flash", type=_bytes, metavar="SIZE", help="for its code and tables, as 8000 or 8kB")
    add("--ram", type=_bytes, metavar="SIZE", help="for its state and stack")
    add("--instructions", type=_count, metavar="N", help="for each sample; cycles on an AVR")
    _seed(parser)
    _jobs_and_json(parser)


def _predict(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=_MODEL)
    parser.add_argument("data", metavar="DATA", nargs="+", help=_NEW_DATA)
    parser.add_argument(
        "--explain", action="store_true", help="add the few features that decided each label"
    )
    _jobs(parser)


def _export(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help=_MODEL)
    add(
        "--to",
        choices=("text", "latex", "python", "c", "c-fixed"),
        default="text",
        help="default: text",
    )
    add("--name", default="model", help="the prefix of the names in C (default: model)")
    add("-o", "--output", metavar="FILE", help="write here, not to stdout")


def _stream(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help=_MODEL)
    add("--window", type=_length, metavar="N",
        help="samples or time in a decision (default: the model's window, or all)")  # fmt: skip
    add("--step", type=_length, metavar="N", help="decide once every N samples, or every 250ms")


def _run(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("problems", metavar="PROBLEM.toml", nargs="+", help="problem files; see 'evots init'")
    add("--runs", type=_count, metavar="N", help="default: as the problem says")
    add("--out", metavar="DIR", help="the results folder (default: results/PROBLEM)")
    _scheduler(parser)
    _jobs_and_json(parser)


def _init(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", nargs="?", default=".", help="default: here")


def _compare(parser: argparse.ArgumentParser) -> None:
    _data(parser)
    parser.add_argument("--time-limit", type=_seconds, metavar="S", help="seconds for each fit")
    _seed(parser)
    _scheduler(parser)
    _jobs_and_json(parser)


def _report(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a model file, or a results folder of 'evots run'")
    add("data", metavar="DATA", nargs="+", help=f"labelled {_NEW_DATA}")
    add("-o", "--output", default="report.html", metavar="FILE", help="default: report.html")


def _data(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", nargs="*", help=_DATA)
    add("--test", metavar="DATA", nargs="+", action="extend", help="labelled data to score on")
    add = parser.add_argument_group("recordings").add_argument
    add("--names", metavar="PATTERN",
        help="what the files' paths say, as in '{label}/{}-{group}.txt'; also {id}")  # fmt: skip
    add("--rate", type=_hertz, metavar="HZ", help="samples a second, if the data does not say")
    add("--units", metavar="U,...", help="a unit for each channel, or one for all")
    add("--window", type=_length, metavar="N", help="cut windows of N rows, or of a time: 2s")
    add(
        "--step",
        type=_length,
        metavar="N",
        help="rows or time between windows (default: the window)",
    )
    add("--epochs", action=_Joined, metavar="LABEL,...",
        help="cut a window only at each marker with these labels")  # fmt: skip
    add("--offset", metavar="N", help="rows or time from a marker to its window, as -200ms")
    about = "What is left out is inferred. 'none' says that there is no such column."
    add = parser.add_argument_group("tables", about).add_argument
    add("--label", metavar="COLUMN", help="the class")
    add("--id", metavar="COLUMN", help="which series a row belongs to")
    add("--time", metavar="COLUMN", help="when a row was sampled")
    add("--group", metavar="COLUMN", help="a subject or machine, kept on one side of a split")
    add("--channels", metavar="A,B|N", help="the signal columns, or how many lie end to end")


def _seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=_natural, default=0, metavar="N", help="default: 0")


def _scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler")


def _jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--jobs", type=_cores, default=-1, metavar="N", help="default: every core")


def _jobs_and_json(parser: argparse.ArgumentParser) -> None:
    _jobs(parser)
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")


def _number(kind: type, is_valid: Callable[[Any], bool], expected: str) -> Callable[[str], Any]:
    def convert(text: str) -> Any:
        try:
            if is_valid(value := kind(text)):
                return value
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"give {expected}, not {text!r}")

    return convert


_count = _number(int, lambda n: n > 0, "a whole number from 1")
_natural = _number(int, lambda n: 0 <= n < 2**63, "a whole number from 0")
_cores = _number(int, lambda n: 0 < abs(n) <= 4096, "from 1 to 4096 cores, or -1 for all")
_seconds = _number(float, lambda s: 0 < s < math.inf, "a number of seconds above 0")
_hourly = _number(float, lambda n: 1e-6 <= n <= 1e9, "a number above 0, such as 10 or 0.5")
_hertz = _number(float, lambda hz: 0 < hz < math.inf, "the samples a second, such as 50")


def _bytes(text: str) -> int:
    if not (size := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(k|ki|m|mi|)b?", text.lower())):
        raise argparse.ArgumentTypeError(f"give bytes, such as 8000, 8kB or 8KiB, not {text!r}")
    return int(float(size[1]) * {"": 1, "k": 1e3, "ki": 2**10, "m": 1e6, "mi": 2**20}[size[2]])


def _length(text: str) -> int | str:
    """Rows; or a time, which is checked where the rate is known."""
    return text if text[-1:].isalpha() else int(_count(text))


def _setting(text: str) -> tuple[str, Any]:
    """The value is a Python literal, or else text."""
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise argparse.ArgumentTypeError(f"write NAME=VALUE, as in n_equations=8, not {text!r}")
    try:
        parsed = ast.literal_eval(value)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        parsed = _WORDS.get(value.lower(), value)
    return name.replace("-", "_"), parsed


_COMMANDS = {
    "fit": ("fit", "find a classifier, and print its equations and accuracy", _fit),
    "predict": ("apply", "print a label for each series or window, or each event", _predict),
    "export": ("export", "print a model as text, LaTeX, Python or C", _export),
    "stream": ("apply", "read samples on stdin, and print decisions as they come", _stream),
    "run": ("experiment", "repeat a problem's runs, and summarise them", _run),
    "init": ("template", "write a template problem and primitive pack", _init),
    "compare": ("experiment", "try the three classifiers and 1NN on the same data", _compare),
    "report": ("report", "draw a model and its results as one HTML page", _report),
}
