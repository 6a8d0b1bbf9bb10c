"""A detector whose events a test can foresee."""

from dataclasses import replace

from evots.data.layout import Layout
from evots.language.definition import Channel
from evots.language.events import EventRule
from evots.language.pools import Feature
from evots.language.readouts import Linear
from evots.model import Model
from evots.model.typed import typed_model


def spike_detector(label, channel="x"):
    """It reports a value above 1 V in the middle of a window, at 50 Hz."""
    definition = replace(
        typed_model("y[n] = x[n]", rate=50).definition,
        channels=(Channel(channel, unit="V"),),
        features=(Feature("y", "max", 8, 13),),
        readout=Linear((1,), (1,), ((1,),), (0,), labels=("background", label)),
        events=EventRule(tolerance=6),
    )
    return Model(definition, Layout(window=20, step=5, length=20, rate=50, is_whole=True))
