"""The serial GP paper's Table 2 and Figure 5: EEG from BCI Competition II."""

import paper

from evots.experiments.plots import plot_convergence
from evots.experiments.tables import summary

if __name__ == "__main__":
    experiment = paper.run("eeg", paper.parser(__doc__).parse_args())
    figure = experiment.results.folder / "convergence.png"
    plot_convergence([run.best for run in experiment.runs]).savefig(figure)
    print(*summary(experiment), f"The percentile curves are drawn in {figure}.", sep="\n")
