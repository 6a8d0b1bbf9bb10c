"""Every export of a detector gives the library's events."""

from dataclasses import replace

import numpy as np
import pytest

from evots.export.code.c import MARGIN_SHIFT
from evots.language.fixed.lowering import in_integers
from evots.model.events import Margins
from evots.model.integers import fixed_scores
from tests.events import random_detector
from tests.export.test_c_push import pushed


def reports(scan):
    """When each comes, counted from 1, and its class."""
    track, late = scan.track, scan.rule.wait * scan.track.step
    return [
        (track.starts[at] + track.window + late * (k > 0), k) for at, k in scan.reports().tolist()
    ]


@pytest.mark.parametrize("seed", range(8))
def test_push_and_python_give_the_same_events(seed, tmp_path):
    model, signal = random_detector(np.random.default_rng(seed))
    scan, header, module = model.scan(signal), model.export("c"), {}
    assert len(reports(scan)) > 3
    assert pushed(header, signal, tmp_path) == reports(scan)
    assert f"#define MODEL_DELAY {model.delay}\n" in header

    exec(model.export("python"), module)
    signal[::11] = np.nan
    expected = [(event.label, event.start, event.stop) for event in model.events(signal)]
    assert list(module["events"](signal)) == expected


@pytest.mark.parametrize("seed", range(8))
def test_integers_follow_the_same_rule(seed, tmp_path):
    model, signal = random_detector(np.random.default_rng(seed))
    scan, unit = model.scan(signal), in_integers(model.definition).score_unit * 2**MARGIN_SHIFT
    found = pushed(model.export("c-fixed"), signal, tmp_path)
    assert len(set(found) ^ set(reports(scan))) <= 0.05 * len(found)

    scores = fixed_scores(model.definition, scan.track.windows(scan.track.starts))
    classes = Margins.of(scores.astype(float), scan.found.reasons).classes
    margins = Margins.of((scores >> MARGIN_SHIFT).astype(float), {}).margins
    numbers = {name: round(value / unit) for name, value in scan.rule.in_scores().items()}
    level, over = numbers["level"], []
    for margin, index in zip(margins, classes, strict=True):
        over.append(margin - level)
        level += (numbers["rise"] if over[-1] > 0 else -numbers["drift"]) * (index > 0)
    whole = Margins(np.array(over, np.float32), classes, {})
    rule = replace(scan.rule, threshold=numbers["threshold"])
    assert found == reports(replace(scan, found=whole, rule=rule))
