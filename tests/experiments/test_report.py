import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from evots import FastShapeletClassifier
from evots.data import Dataset
from evots.experiments import plots
from evots.experiments.report import report
from evots.experiments.runs import run_problem
from evots.experiments.scoring import confusion, count_nodes
from evots.experiments.sizes import accuracy_by_size, fronts
from evots.language.definition import Channel, Size
from evots.language.pools import Feature, Pair
from evots.language.readouts import Linear
from evots.model import Model, load_model
from evots.model.typed import typed_model
from tests.commands import refusal, succeeds, waves, write_problem, write_series
from tests.pages import Page

LABELS = ["<script>alert(1)</script>", "=1+1", r"$\frac{$"]


@pytest.fixture(scope="module")
def tree():
    X, y = waves(LABELS)
    classifier = FastShapeletClassifier(random_state=0).fit(X, y, channel_names=["<b>温度 $"])
    return classifier, Dataset(X, y)


def test_labels_stay_text_in_the_page_and_its_pictures(tree):
    page = Page(report(tree[0].model_, tree[1], title="<i>"))
    assert not page.tags & {"script", "link", "i"}
    assert set(LABELS) <= set(page.texts)
    assert set(LABELS[1:]) <= set(page.pictures["The confusion matrix"])
    assert "A shapelet of f1 on its series" in page.pictures


def test_a_shapelet_is_drawn_where_it_was_cut(tree):
    classifier, data = tree
    shapelet = classifier.shapelets_[0]
    left, right = plots.plot_shapelets(classifier.model_, data.X, data.y).axes[:2]
    series, shape = left.lines
    assert shape.get_xdata()[0] == shapelet.position
    under = np.interp(shape.get_xdata(), *series.get_data())
    assert np.allclose(shape.get_ydata(), under, atol=1e-4)
    ticks = np.concatenate([line.get_xdata() for line in right.lines[:-1]])
    assert np.allclose(np.sort(ticks), np.sort(classifier.transform(data.X)[:, 0]))
    assert right.lines[-1].get_xdata()[0] == pytest.approx(shapelet.threshold)


def test_sizes_are_the_saved_front_or_else_the_model_alone(tree):
    classifier, data = tree
    model = classifier.model_
    assert accuracy_by_size(model, data) == [(0, pytest.approx(1 / 3)), (count_nodes(model), 1)]
    front = (Size(1, 1, 3, 0.6), Size(2, 5, 8, 0.9))
    with_front = Model(replace(model.definition, front=front))
    assert accuracy_by_size(with_front, data)[1:] == [(3, 0.6), (8, 0.9)]
    assert not fronts(model)


def test_the_front_marks_the_model_itself(slow):
    front = (Size(1, 1, 3, 0.6), Size(3, 3, 8, 0.9), Size(4, 9, 20, 0.91))
    model = Model(replace(slow.definition, front=front))
    assert fronts(model)["features"] == ([(1, 0.6), (3, 0.9), (9, 0.91)], (3, 0.9))
    pictures = Page(report(model, Dataset(*waves([0, 1])))).pictures
    assert "this model" in pictures["Accuracy against features"]


def test_an_orderline_has_the_value_that_the_model_uses(slow):
    features = (*slow.definition.features[:2], Feature("d", "mean", 2))
    model, (X, y) = Model(replace(slow.definition, features=features)), waves([0, 1])
    lines = plots.plot_shapelets(model, X, y).axes[1].lines
    ticks = np.concatenate([line.get_xdata() for line in lines])
    assert np.sort(ticks) == pytest.approx(np.sort(model.transform(X)[:, 2]))


@pytest.mark.parametrize("name", ["linear", "sign", "tree", "vote"])
def test_a_format_1_model_has_a_report(name):
    model = load_model(Path(__file__).parents[1] / f"model/fixtures/{name}.json")
    X = np.random.default_rng(0).normal(size=(12, len(model.channel_names), 60))
    y = np.resize(model.classes_, len(X))
    page = Page(report(model, Dataset(X, y, model.channel_names)))
    assert f"{model.score(X, y):.1%} accuracy on 12 series" in page.text
    assert f"f{len(model.definition.features)}: " in page.text


def test_signals_are_medians_by_class_with_unequal_lengths():
    X = [[1, 1, 1], [3, 3], [8, 8], [-1, -1]]
    lines = plots.plot_signals(typed_model("2*x[n]"), X, [1, 1, 1, 0]).axes[0].lines
    assert [line.get_ydata().tolist() for line in lines[:2]] == [[-2, -2], [6, 6, 2]]


@pytest.fixture(scope="module")
def slow():
    text = "p[m] = frame_mean(x[n], 4); d[m] = distance(p[m], [1, 0, -1]); half(a) = a[n]/2"
    typed = typed_model(f"{text}; h[n] = half(x[n])", rate=100).definition
    features = (
        Feature("p", "share_above", 2, 6, 0.5),
        Pair("sub", Feature("p", "max"), Feature("h", "mean")),
        Feature("d", "min", 2),
    )
    readout = Linear((0,) * 3, (1,) * 3, ((1, -1, 2),), (0,))
    channels = (Channel("x", 4, 1, "A"),)
    return Model(replace(typed, channels=channels, features=features, readout=readout))


def test_a_slow_signal_is_drawn_in_seconds_and_the_users_units(slow):
    X = [np.arange(32.0), np.arange(32.0)[::-1]]
    axes, *others = plots.plot_signals(slow, X, [0, 1]).axes
    rising, _, threshold = axes.lines
    assert rising.get_ydata() == pytest.approx(np.arange(1.5, 32, 4))
    assert rising.get_xdata() == pytest.approx(rising.get_ydata() / 100)
    assert (threshold.get_ydata()[0], axes.get_ylabel(), len(others)) == (5, "A", 2)
    assert axes.get_title("left") == "p[m], in f1, f2: the 40 ms frame means of x"
    series, shape = plots.plot_shapelets(slow, X, [0, 1]).axes[0].lines
    assert np.diff(shape.get_xdata()) == pytest.approx([0.04, 0.04])
    assert series.get_ydata()[0] == 29.5


def test_the_page_reads_out_each_feature(slow):
    X, y = waves([0, 1])
    page = Page(report(slow, Dataset(X, y)))
    assert any(text.endswith("is above 5 A, between 80 ms and 240 ms") for text in page.texts)
    assert {"h[n] = half(x[n])", "half(a) = a[n]/2", "rate = 100 Hz"} <= set(page.pictures)
    assert r"\mathrm{half}(a) = " in slow._repr_latex_()
    assert r"f_{3} \quad \mathrm{distance\ at\ the\ closest" in slow._repr_latex_()


def test_confusion_has_true_classes_in_rows():
    counts = confusion(typed_model("x[n]"), [[1], [1], [-1], [1]], [0, 0, 0, 7])
    assert counts.tolist() == [[1, 2], [0, 0]]


def test_a_series_with_no_class_is_a_miss(tree):
    classifier, data = tree
    X = data.X.copy()
    X[:6] *= 1000
    text = " ".join(Page(report(classifier.model_, Dataset(X, data.y))).texts)
    assert "6 of 24 got no class" in text
    assert "75.0% balanced accuracy" in text


def test_a_results_folder_brings_its_convergence(tmp_path):
    run_problem(write_problem(tmp_path), tmp_path / "out")
    succeeds("report", tmp_path / "out", tmp_path / "test.tsv", "-o", tmp_path / "r.html")
    pictures = Page((tmp_path / "r.html").read_text("utf-8")).pictures
    assert "median of 3 runs" in pictures["The best fitness as the search went on"]
    assert any(re.match(r"\w+\[n\] =", alt) for alt in pictures)


def test_the_default_model_has_a_report(tmp_path):
    data, model = write_series(tmp_path / "d.tsv", *waves([1, 2, 3])), tmp_path / "m.json"
    succeeds("fit", data, "--test", data, "--set", "n_equations=3", "-o", model)
    succeeds("report", model, data, "-o", tmp_path / "r.html")
    page, saved = Page((tmp_path / "r.html").read_text("utf-8")), load_model(model)
    assert "weight" in page.text
    assert "this model" in page.pictures["Accuracy against bytes of flash on cortex-m4f"]
    assert fronts(saved)["instructions a sample on cortex-m4f"][1][0] == saved.cost().instructions
    assert "would be lost" in refusal("report", model, data, "-o", model)


def test_a_notebook_shows_the_equations():
    latex = typed_model("y[n] = x[n]/x[n-1]")._repr_latex_()
    assert latex == r"$$\begin{aligned} & y[n] = \frac{x[n]}{x[n-1]} \end{aligned}$$"
