"""What the papers' scripts share: their options, and running a file of `problems/` by name."""

import argparse
from pathlib import Path

from evots.experiments.runs import run_problem

PROBLEMS = Path(__file__).resolve().parent.parent / "problems"


def parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--runs", type=int, help="default: as the problem file says")
    parser.add_argument("--jobs", type=int, default=-1, help="default: every core")
    parser.add_argument("--scheduler", help="a Dask scheduler's address")
    parser.add_argument("--out", type=Path, default=Path("results"), help="default: results")
    return parser


def run(name, options, folder=None, data=None):
    """The experiment, whose finished runs are kept in `options.out` and never repeated."""
    try:
        return run_problem(
            PROBLEMS / f"{name}.toml",
            options.out / (folder or name),
            runs=options.runs,
            n_jobs=options.jobs,
            scheduler=options.scheduler,
            verbose=True,
            data=data,
        )
    except (ValueError, OSError) as error:
        raise SystemExit(f"{name}: {error}") from None
