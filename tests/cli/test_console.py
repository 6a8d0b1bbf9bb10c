"""Signals, and consoles that are not UTF-8."""

import io
import signal
import sys

import pytest

from evots import SerialGPClassifier, load_model
from evots.classifiers.control import SearchControl
from evots.cli import main
from evots.model.typed import typed_model
from tests.commands import SMALL, evots, succeeds, waves, write_problem, write_series


@pytest.fixture(autouse=True)
def handlers():
    """As in a shell's background job, which ignores Ctrl-C."""
    numbers = {signal.SIGINT: signal.SIG_IGN, signal.SIGTERM: signal.SIG_DFL}
    before = {number: signal.signal(number, handler) for number, handler in numbers.items()}
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


def terminate(*_):
    assert signal.getsignal(signal.SIGTERM) is not signal.SIG_DFL  # that would end the tests
    signal.raise_signal(signal.SIGTERM)


def test_sigterm_saves_the_best_model_even_if_it_comes_twice(tmp_path, monkeypatch):
    data, path = write_series(tmp_path / "d.tsv", *waves([1, 2])), tmp_path / "m.json"
    monkeypatch.setattr(SearchControl, "report", lambda *_: [terminate(), terminate()])
    status, out, err = evots("fit", data, *SMALL, "--set", "stop_at=none", "-o", path)
    assert (status, err.splitlines()[-1]) == (143, "evots: terminated.")
    assert "best model so far" in out
    assert load_model(path).classes_.tolist() == [1, 2]
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


def test_sigterm_leaves_an_experiment_that_goes_on(tmp_path, monkeypatch):
    command = ("run", write_problem(tmp_path), "--out", tmp_path / "out", "--jobs", 1)
    first = tmp_path / "out/runs/001.json"
    with monkeypatch.context() as patch:
        patch.setattr(SearchControl, "report", lambda _, __, text: first.exists() and terminate())
        status, _, err = evots(*command)
    assert (status, "1 of 3 runs are in" in err) == (143, True)
    succeeds(*command)
    assert len(list(first.parent.iterdir())) == 3


@pytest.mark.parametrize("handler", [signal.SIG_DFL, signal.SIG_IGN, lambda *_: None])
def test_a_fit_leaves_a_programs_handler_in_place(monkeypatch, handler):
    signal.signal(signal.SIGTERM, handler)
    seen = set()
    monkeypatch.setattr(
        SearchControl, "report", lambda *_: seen.add(signal.getsignal(signal.SIGTERM))
    )
    SerialGPClassifier(population_size=20, generations=2).fit(*waves([1, 2]))
    assert seen == {handler}


def test_a_program_can_have_sigterm_end_a_fit(monkeypatch):
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    monkeypatch.setattr(SearchControl, "report", terminate)
    classifier = SerialGPClassifier(population_size=20, stop_at=None)
    with pytest.raises(KeyboardInterrupt):
        classifier.fit(*waves([1, 2]))
    assert classifier.stopped_early_
    assert signal.getsignal(signal.SIGTERM) is signal.default_int_handler


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "utf-16"])
def test_text_is_utf8_whatever_the_console(tmp_path, monkeypatch, encoding):
    typed_model("x[n]", ["défaut", "正常"]).save(tmp_path / "m.json")
    for name in ("stdout", "stderr"):
        monkeypatch.setattr(sys, name, io.TextIOWrapper(io.BytesIO(), encoding))
    assert main(["export", str(tmp_path / "m.json")]) == 0
    assert main(["export", "正常\udcff.json"]) == 1
    assert sys.stdout.buffer.getvalue().decode() == load_model(tmp_path / "m.json").export()
    assert "正常\\udcff.json" in sys.stderr.buffer.getvalue().decode()
