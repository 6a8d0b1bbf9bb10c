"""Draw the README's picture: python scripts/draw_readme.py"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from evots import SerialGPClassifier, load_dataset

if __name__ == "__main__":
    train, test = load_dataset("psd-1")
    model = SerialGPClassifier(random_state=0).fit(train.X, train.y).model_
    outputs = np.array(model.signals(test.X, "y"))

    figure = Figure(figsize=(9, 3.2), layout="constrained")
    panels = figure.subplot_mosaic([["0", "y"], ["1", "y"]], sharex=True, width_ratios=(2, 3))
    for label, colour in enumerate(("tab:blue", "tab:orange")):
        series, output = test.X[test.y == label][0], outputs[test.y == label]
        panels[str(label)].plot(series, color=colour, lw=1.2)
        panels[str(label)].set_title(f"Input x[n]: a series of class {label}", loc="left", size=10)
        panels["y"].plot(output.T, color=colour, lw=0.6, alpha=0.4)
        side = 0.08 + 0.8 * label
        panels["y"].text(0.03, side, f"class {label}", c=colour, transform=panels["y"].transAxes)
    panels["y"].axhline(0, color="0.2", lw=0.8, ls="--")
    panels["y"].set_title("Output y[n]: all test series", loc="left", size=10)
    panels["0"].sharey(panels["1"])
    for name in ("1", "y"):
        panels[name].set(xlabel="sample n", xlim=(0, outputs.shape[1] - 1))
    figure.savefig(Path(__file__).parents[1] / "docs" / "psd.png", dpi=110)
