"""What all three classifiers promise."""

import hashlib
import multiprocessing
import os
import pickle
import random
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import check_is_fitted, validate_data

import evots
from evots import EquationClassifier, FastShapeletClassifier, SerialGPClassifier, load_dataset
from evots.classifiers.base import Classifier
from evots.classifiers.control import SearchControl

TRAIN, TEST = load_dataset("psd-1")
QUICK = [
    EquationClassifier(6, population_size=48, generations=3, random_state=0),
    SerialGPClassifier(population_size=300, generations=8, random_state=0),
    FastShapeletClassifier(max_length=30, random_state=0),
]
each = pytest.mark.parametrize("template", QUICK, ids=lambda clf: type(clf).__name__)


def fitted(template, X=TRAIN.X, y=TRAIN.y, **settings):
    return clone(template).set_params(**settings).fit(X, y)


def fingerprint(template, **settings):
    return hashlib.sha256(fitted(template, **settings).model_.export("c").encode()).hexdigest()


FOR_SHORT_ROWS = [
    EquationClassifier(4, population_size=16, generations=2),
    SerialGPClassifier(input_delays=0, output_delays=2, population_size=200, generations=6),
    FastShapeletClassifier(min_length=1),
]
EXPECTED_FAILURES = dict.fromkeys(
    ["check_n_features_in_after_fitting", "check_classifiers_train", "check_transformer_general"],
    "series to predict may have another length than those of the fit",
)


@parametrize_with_checks(FOR_SHORT_ROWS, expected_failed_checks=lambda _: EXPECTED_FAILURES)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("template", FOR_SHORT_ROWS, ids=lambda clf: type(clf).__name__)
@pytest.mark.parametrize("check", EXPECTED_FAILURES)
def test_the_expected_failures_pass_if_other_lengths_are_refused(template, check, monkeypatch):
    def refusing_other_lengths(method):
        def checked(self, X):
            check_is_fitted(self)
            validate_data(self, X, reset=False)
            return method(self, X)

        return checked

    for name in ("predict", "predict_proba", "transform"):
        monkeypatch.setattr(type(template), name, refusing_other_lengths(getattr(Classifier, name)))
    getattr(estimator_checks, check)(type(template).__name__, clone(template))


@each
def test_it_works_in_pipelines_and_searches(template):
    pipeline = make_pipeline(FunctionTransformer(np.negative), template)
    assert cross_val_score(pipeline, TRAIN.X[:, None], TRAIN.y, cv=2).mean() > 0.8
    search = GridSearchCV(template, {"random_state": [0, 1]}, cv=2, n_jobs=2)
    assert search.fit(TRAIN.X, TRAIN.y).score(TEST.X, TEST.y) > 0.8


@each
@pytest.mark.parametrize("labels", [[False, True], [-1.0, 1.0], ["01A", "b"], np.int8([3, 7])])
def test_labels_come_back_in_their_own_type(template, labels):
    y = np.asarray(labels)[TRAIN.y - TRAIN.y.min()]
    clf = fitted(template, pd.DataFrame(TRAIN.X), y)
    assert clf.predict(TRAIN.X).dtype == y.dtype and clf.score(TRAIN.X, y) > 0.8
    assert np.array_equal(
        pickle.loads(pickle.dumps(clf)).predict(TEST.X), clf.model_.predict(TEST.X)
    )


@each
def test_unequal_lengths_channels_gaps_and_padding(template):
    rng = np.random.default_rng(0)
    X = [np.stack([x, rng.normal(size=100)])[:, : rng.integers(60, 100)] for x in TRAIN.X]
    for series in X:
        series[0, rng.integers(50)] = np.nan
    padded = np.array(
        [np.pad(x, ((0, 0), (0, 100 - x.shape[1])), constant_values=np.nan) for x in X]
    )
    clf = fitted(template, X)
    assert clf.score(X, TRAIN.y) > 0.8
    assert np.array_equal(
        clf.transform(X), fitted(template, padded).transform(padded), equal_nan=True
    )


@each
@pytest.mark.parametrize(("factor", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e6)])
def test_units_do_not_matter(template, factor, offset):
    clf = fitted(template, TRAIN.X * factor + offset)
    assert clf.score(TEST.X * factor + offset, TEST.y) > 0.85


@each
def test_flat_data_gives_a_model_that_saves(template, tmp_path):
    clf = fitted(template, np.ones((8, 40)), [0, 1, 1, 1] * 2)
    clf.model_.save(tmp_path / "m.json")
    assert evots.load_model(tmp_path / "m.json").definition == clf.model_.definition
    assert clf.predict_proba(np.ones((1, 40))).sum() == pytest.approx(1)


@each
def test_the_order_of_named_channels_does_not_matter(template):
    X, names = np.stack([TRAIN.X[:, :50], TRAIN.X[:, 50:]], axis=1), ["left", "Right"]
    one = clone(template).fit(X, TRAIN.y, channel_names=names)
    other = clone(template).fit(X[:, ::-1], TRAIN.y, channel_names=names[::-1])
    assert one.transform(X) == pytest.approx(other.transform(X[:, ::-1]), rel=1e-4, abs=1e-5)


@each
@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        (np.ones((4, 30)), [1, 1, 1, 1], "one class"),
        (np.ones((0, 30)), [], "empty"),
        (np.ones((4, 30)), [0, 1, 0], "4 series but 3 labels"),
        (np.full((4, 30), np.inf), [0, 1, 0, 1], "infinity"),
        (np.ones((4, 30)), [0.5, 1.2, 3, 4], "regression"),
        (np.ones((4, 30)), [0, 1, np.nan, 1], "NaN"),
        ([np.ones((2, 30)), np.ones((3, 30))], [0, 1], "number of channels"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_cause(template, X, y, cause):
    with pytest.raises(ValueError, match=cause) as raised:
        fitted(template, X, y)
    assert "\n" not in str(raised.value)


@each
def test_threads_change_nothing_and_global_generators_are_left_alone(template):
    states = random.getstate(), np.random.get_bit_generator().state["state"]["key"].tolist()
    expected = fingerprint(template)
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(lambda n: fingerprint(template, n_jobs=n), [1, 2, 4])) == {expected}
    fitted(template, random_state=None)
    assert states == (
        random.getstate(),
        np.random.get_bit_generator().state["state"]["key"].tolist(),
    )


@pytest.mark.parametrize("hash_seed", ["1", "2"])
def test_a_fresh_process_finds_the_same_models(hash_seed):
    code = "from tests.classifiers.test_contract import *; print(*map(fingerprint, QUICK))"
    environment = os.environ | {"PYTHONHASHSEED": hash_seed}
    root = Path(__file__).parents[2]
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, cwd=root)
    assert printed.decode().split() == list(map(fingerprint, QUICK))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_fitting_works_in_child_processes(method):
    templates = [clone(template).set_params(n_jobs=2) for template in QUICK]
    expected = [fitted(template).predict(TEST.X) for template in templates]
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        children = [pool.submit(template.fit, TRAIN.X, TRAIN.y).result() for template in templates]
    assert np.array_equal([child.predict(TEST.X) for child in children], expected)


@each
def test_four_threads_predict_at_once(template):
    model = fitted(template).model_
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(model.scores, [TEST.X] * 40))
    assert all(np.array_equal(scores, model.scores(TEST.X), equal_nan=True) for scores in results)


def test_it_works_with_nowhere_to_write(tmp_path):
    # Files in the folders' places stop even root from making them.
    copy = tmp_path / "evots"
    shutil.copytree(Path(evots.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    for folder in [path.parent for path in copy.rglob("__init__.py")]:
        (folder / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("XDG", "NUMBA_CACHE"))}
    leaf = "gp.nodes.Terminal('x', gp.nodes.Expr('time'))"
    code = f"import evots.gp as gp; print(gp.__file__, gp.depth([{leaf}]))"
    printed = subprocess.check_output(
        [sys.executable, "-c", code], env=environment | {"HOME": str(home)}, cwd=tmp_path, text=True
    )
    assert printed.split() == [str(copy / "gp" / "__init__.py"), "1"]


@each
def test_no_time_still_gives_a_model(template):
    clf = fitted(template, time_limit=0)
    assert clf.stopped_early_ and clf.score(TRAIN.X, TRAIN.y) > 0.65


@each
def test_ctrl_c_leaves_the_best_model_so_far(template, monkeypatch):
    should_stop = SearchControl.should_stop

    def interrupt_once(control):
        if not control.interrupted:
            signal.raise_signal(signal.SIGINT)
        return should_stop(control)

    monkeypatch.setattr(SearchControl, "should_stop", interrupt_once)
    clf = clone(template)
    with pytest.raises(KeyboardInterrupt):
        clf.fit(TRAIN.X, TRAIN.y)
    assert clf.stopped_early_ and clf.score(TRAIN.X, TRAIN.y) > 0.65


@each
def test_masked_samples_are_gaps_and_a_huge_sample_does_no_harm(template):
    masked = np.ma.masked_greater(TRAIN.X, 0.8)
    masked.data[masked.mask] = 9e36
    clf = fitted(template)
    assert np.array_equal(clf.transform(masked), clf.transform(masked.filled(np.nan)))
    spoilt = TRAIN.X.copy()
    spoilt[:20, 5] = 1e200
    assert fitted(template, spoilt).score(TEST.X, TEST.y) > 0.8


@each
@pytest.mark.parametrize("n_jobs", [0, 1.5, "2"])
def test_n_jobs_is_checked(template, n_jobs):
    with pytest.raises(ValueError, match="number of threads"):
        fitted(template, n_jobs=n_jobs)
