"""The serial GP paper's Table 4: FordA as published, and without the ties that leak its label."""

import numpy as np
import paper

from evots.experiments.problem import load_problem_data
from evots.experiments.tables import accuracy_table


def accuracy_of_ties(data):
    """How well "some sample equals one of the nine before it" tells the two classes apart."""
    has_tie = np.any([(data.X[:, k:] == data.X[:, :-k]).any(axis=1) for k in range(1, 10)], axis=0)
    agreement = np.mean(has_tie == (data.y == data.y.max()))
    return max(agreement, 1 - agreement)


if __name__ == "__main__":
    options = paper.parser(__doc__).parse_args()
    experiments = [paper.run(name, options) for name in ("ford", "ford-no-ties")]
    print(*accuracy_table(experiments), sep="\n")
    for experiment in experiments:
        _, test = load_problem_data(experiment.problem)
        each = ", ".join(f"{run.test_accuracy:.1%}" for run in experiment.runs)
        ties = accuracy_of_ties(test)
        print(f"{experiment.problem.title}: {each}. Ties alone score {ties:.1%}.")
