"""Every figure in docs/benchmarks.md: python scripts/benchmark.py [TABLE [DATASET ...]]

Real datasets are read from $EVOTS_DATA, or downloaded. Run nothing else meanwhile.
"""

import inspect
import sys

from benchmarks import (
    budgets,
    c_export,
    engine,
    equations,
    events,
    folders,
    interfaces,
    prices,
    releases,
    serial,
    shapelets,
)

TABLES = {
    "engine": engine.rates,
    "serial-runs": serial.runs,
    "bloat": serial.bloat,
    "shapelet-terminals": serial.shapelet_terminals,
    "suite": equations.suite,
    "sensors": equations.sensors,
    "speed": equations.speed,
    "planted": equations.planted_causes,
    "cases": equations.cases,
    "robustness": equations.robustness,
    "shapelet-timings": shapelets.timings,
    "shapelet-accuracy": shapelets.accuracy,
    "shapelet-exact": shapelets.exact,
    "shapelet-growth": shapelets.growth,
    "starlight": shapelets.starlight,
    "shapes": interfaces.shapes,
    "latency": interfaces.latency,
    "command": interfaces.command,
    "reading": interfaces.reading,
    "scaling": interfaces.scaling,
    "releases": releases.against_old,
    "folders": folders.many_files,
    "events": events.beats,
    "events-growth": events.growth,
    "false-alarms": events.false_alarms,
    "c": c_export.footprints,
    "cost": c_export.costs,
    "integers": c_export.integers,
    "forest": budgets.against_forest,
    "budgets": budgets.goals,
    "cost-errors": prices.errors,
    "prices": prices.refit,
}

if __name__ == "__main__":
    name, *arguments = sys.argv[1:] or ["engine"]
    if name not in TABLES:
        print(__doc__)
        for name, table in TABLES.items():
            print(f"  {name:20}{inspect.getdoc(table).splitlines()[0]}")
        sys.exit(2)
    TABLES[name](*arguments)
