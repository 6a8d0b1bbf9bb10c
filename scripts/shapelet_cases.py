"""The shapelet paper's cases: ECGFiveDays, Wafer, activity recognition and StarLightCurves."""

import paper

from evots.experiments.tables import accuracy_table

CASES = ("ecg-five-days", "wafer", "activity", "starlight")

if __name__ == "__main__":
    parser = paper.parser(__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES, help="default: all")
    options = parser.parse_args()
    experiments, failures = [], []
    for name in options.cases:
        try:
            experiments.append(paper.run(name, options))
        except SystemExit as failure:  # one case's missing data must not hide the others
            failures.append(f"Not run: {failure}")
    print(*accuracy_table(experiments), sep="\n")
    raise SystemExit("\n".join(failures) or 0)
