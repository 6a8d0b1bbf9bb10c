"""Draw the README's picture: python scripts/draw_readme.py"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from evots import EquationClassifier, load_dataset

if __name__ == "__main__":
    train, test = load_dataset("psd-1")
    model = EquationClassifier(random_state=0).fit(train).model_
    crossings, rates = np.array(model.signals(test.X, "e1")), model.transform(test.X)[:, 0]
    bins = np.linspace(rates.min(), rates.max(), 16)

    figure = Figure(figsize=(9, 3.2), layout="constrained")
    panels = figure.subplot_mosaic([["0", "f1"], ["1", "f1"]], width_ratios=(3, 2))
    for label, colour in enumerate(("tab:blue", "tab:orange")):
        is_own, panel = test.y == label, panels[str(label)]
        marks = np.flatnonzero(crossings[is_own][0][1:]) + 0.5
        panel.axhline(0, color="0.8", lw=0.8)
        panel.plot(test.X[is_own][0], color=colour, lw=1.2)
        panel.plot(marks, np.zeros_like(marks), ".", color="0.2", ms=4)
        panel.set_title(f"A series of class {label}, and its zero crossings", loc="left", size=10)
        panels["f1"].hist(rates[is_own], bins, color=colour, label=f"class {label}")
    panels["0"].sharey(panels["1"])
    panels["1"].set_xlabel("sample n")
    panels["f1"].set_title("The feature f1 in all test series", loc="left", size=10)
    panels["f1"].set(xlabel="zero crossings a sample", ylabel="series")
    panels["f1"].legend(frameon=False)
    figure.savefig(Path(__file__).parents[1] / "docs" / "psd.png", dpi=110)
