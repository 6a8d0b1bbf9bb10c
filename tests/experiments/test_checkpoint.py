import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evots import SerialGPClassifier, primitive
from evots.language import Integer, Real, recurrence

FIXTURE = Path(__file__).parent / "fixtures" / "checkpoint.json"
DECAY, LAG = Real(-0.9, 0.9), Integer(1, 5)


@primitive
def echo(a, decay=DECAY, lag=LAG):
    return recurrence(lambda s: a + decay * s.delay(lag))


def data(n_classes=2):
    X = (np.arange(24 * 20).reshape(24, 20) ** 2 % 23 - 11) / 8
    return X, np.arange(24) % n_classes


class Fitness:
    """Hits, with a Ctrl-C at the given call."""

    def __init__(self, interrupt_at=None):
        self.calls, self.interrupt_at = 0, interrupt_at

    def __call__(self, outputs, labels):
        self.calls += 1
        if self.calls == self.interrupt_at:
            signal.raise_signal(signal.SIGINT)
        return np.mean((outputs > 0) == labels) if np.isfinite(outputs).all() else np.nan


def classifier(**changes):
    usual = {
        "population_size": 20,
        "generations": 8,
        "stop_at": None,
        "input_delays": 3,
        "random_state": 1,
    }
    return SerialGPClassifier(tournament_size=2, **usual | changes)


def outcome(clf):
    famous = [[str(tree) for tree in hall] for hall in clf.halls_of_fame_]
    return str(clf.model_), [list(logbook) for logbook in clf.logbooks_], famous


@settings(max_examples=10, deadline=None, derandomize=True)
@given(moment=st.floats(0.01, 1), n_classes=st.sampled_from([2, 3]), seed=st.integers(0, 99))
def test_a_resumed_search_ends_as_an_unbroken_one(tmp_path_factory, moment, n_classes, seed):
    path, counter = tmp_path_factory.mktemp("resume") / "c.json", Fitness()
    shared = {"primitives": [echo], "random_state": seed, "crossover": 0.3, "mutation": 0.3}
    unbroken = classifier(fitness=counter, **shared).fit(*data(n_classes))
    breaking = Fitness(max(int(moment * counter.calls), 1))
    with pytest.raises(KeyboardInterrupt):
        classifier(fitness=breaking, checkpoint=path, **shared).fit(*data(n_classes))
    resumed = classifier(fitness=Fitness(), checkpoint=path, **shared).fit(*data(n_classes))
    assert outcome(resumed) == outcome(unbroken)


def test_a_finished_search_is_not_repeated_even_without_a_seed(tmp_path):
    shared, counter = {"checkpoint": tmp_path / "c.json", "random_state": None}, Fitness()
    first = classifier(fitness=Fitness(), **shared).fit(*data())
    assert outcome(classifier(fitness=counter, n_jobs=2, **shared).fit(*data())) == outcome(first)
    assert counter.calls == 0


def test_changes_are_refused_and_leave_the_file_alone(tmp_path):
    path, (X, y) = tmp_path / "c.json", data()
    classifier(checkpoint=path, primitives=[echo]).fit(X, y)
    before = path.read_bytes()

    def other(a, decay=DECAY, lag=LAG):
        return a * decay

    other.__name__ = "echo"
    for changes, args, cause in [
        ({}, (X + 1e-3, y), "other data"),
        ({}, (X, 1 - y), "other data"),
        ({"mutation": 0.2}, (X, y), "mutation=0.1, not 0.2"),
        ({"random_state": 2}, (X, y), "random_state=1"),
        ({"primitives": [other]}, (X, y), "primitives=echo"),
    ]:
        with pytest.raises(ValueError, match=cause):
            classifier(**{"checkpoint": path, "primitives": [echo]} | changes).fit(*args)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: text.replace("add", "sub", 1), "damaged"),
        (lambda text: "my notes", "no checkpoint"),
        (lambda text: text.replace('"format":1', '"format":3'), "newer"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, damage, cause):
    path = tmp_path / "c.json"
    path.write_text(damage(FIXTURE.read_text()))
    with pytest.raises(ValueError, match=cause):
        classifier(checkpoint=path).fit(*data())


def test_format_1_still_resumes(tmp_path):
    path = shutil.copy(FIXTURE, tmp_path)
    clf = classifier(fitness=Fitness(), primitives=[echo], checkpoint=path).fit(*data())
    assert clf.logbook_.select("gen") == list(range(8))
    # The file holds the first generations, so fewer trees than the logbook counts were scored.
    assert 0 < clf.fitness.calls <= sum(clf.logbook_.select("nevals")[3:])
