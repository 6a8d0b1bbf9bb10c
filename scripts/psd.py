"""The serial GP paper's Table 1: three problems of filtered noise."""

import paper

from evots.data.psd import generate_psd
from evots.engine.process import set_up_own_process
from evots.experiments.tables import accuracy_table

if __name__ == "__main__":
    set_up_own_process()
    parser = paper.parser(__doc__)
    parser.add_argument(
        "--shares-of",
        choices=("nyquist", "sampling"),
        default="nyquist",
        help="the frequency that the bands are shares of: the paper's words say sampling, "
        "and its results fit nyquist (the default)",
    )
    options = parser.parse_args()
    experiments = []
    for name in ("psd-1", "psd-2", "psd-3"):
        folder = name if options.shares_of == "nyquist" else f"{name}-sampling"
        data = generate_psd(name, shares_of=options.shares_of)
        experiments.append(paper.run(name, options, folder, data))
    print(*accuracy_table(experiments), sep="\n")
