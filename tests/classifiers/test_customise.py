"""The default search in a researcher's hands: its toolbox, seeds, logbook and checkpoints."""

import functools
import operator
import random

import numpy as np
import pytest
from deap import gp, tools

from evots import EquationClassifier, SerialGPClassifier, deap_toolbox, load_model, primitive
from evots.classifiers.control import SearchControl
from evots.gp import Individual, SignalSet
from evots.gp.nodes import tree_length
from evots.gp.pooled.search import PooledSearch
from evots.language import Lag


def tones(count=40, length=48, channels=2):
    """One class has a tone of 20 Hz in the first channel, at 100 samples a second."""
    rng, y = np.random.default_rng(0), np.arange(count) % 2
    X = rng.normal(size=(count, channels, length))
    X[:, 0] += y[:, None] * np.sin(0.4 * np.pi * np.arange(length) + rng.uniform(0, 7, (count, 1)))
    return X, y


def fitted(data=None, groups=None, **settings):
    small = {"n_equations": 3, "population_size": 8, "generations": 6, "random_state": 0}
    return EquationClassifier(**small | settings).fit(*data or tones(), groups=groups, rate=100)


def totals(classifier, chapter):
    rows = classifier.logbook_.chapters[chapter]
    return {name: sum(rows.select(name)) for name in rows[0]}


def kinds(classifier):
    return {
        node.name.partition("[")[0] for tree in classifier.trees_ for node in tree if node.arity
    }


@primitive
def echo(a, lag=Lag(1, 9)):
    return a + a.delay(lag)


def all_of_deap(toolbox):
    pset = toolbox.pset
    pset.addPrimitive(operator.neg, 1)
    pset.addEphemeralConstant("gain", GAIN)
    toolbox.register("individual", gp.genHalfAndHalf, pset, 0, 2)
    toolbox.register("select", tools.selTournament, tournsize=3)
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register("mutate", gp.mutNodeReplacement, pset=pset)


GAIN = functools.partial(random.uniform, -1, 1)


@pytest.mark.parametrize("length", [48, 192], ids=["one rate", "slow signals too"])
def test_deaps_own_operators_run_repeatably_and_leave_the_global_generator_alone(length):
    before = random.getstate()
    first = fitted(tones(length=length), customise=all_of_deap, population_size=24)
    assert random.getstate() == before
    random.random()
    again = fitted(tones(length=length), customise=all_of_deap, population_size=24)
    assert again.model_.definition == first.model_.definition
    assert set(totals(first, "tried")) - {"guess"} == {"random", "cxOnePoint", "mutNodeReplacement"}


@pytest.mark.parametrize(
    "select", [tools.selBest, tools.selRoulette, tools.selLexicase, tools.selNSGA2]
)
def test_any_of_deaps_selections_breeds_a_whole_population(select):
    calls = []

    def customise(toolbox):
        toolbox.register("select", select)
        toolbox.register("mutate", lambda tree: calls.append(tree) or (tree,))
        toolbox.register("mate", lambda a, b: calls.append(a) or (a, b))

    fitted(customise=customise, population_size=64, generations=1)
    assert len(calls) == 64


def test_a_selection_in_order_does_not_mate_each_tree_with_itself():
    pairs = []

    def customise(toolbox):
        toolbox.register("select", tools.selBest)
        toolbox.register("mate", lambda a, b: pairs.append((str(a), str(b))) or (b,))

    fitted(customise=customise, population_size=32)
    assert sum(a == b for a, b in pairs) < len(pairs) / 2


def wrapping(*names):
    def wrap(tree, pset):
        return ([pset.mapping[random.choice(names)], *tree],)

    return lambda toolbox: toolbox.register("mutate", lambda tree: wrap(tree, toolbox.pset))


def test_an_operator_finds_each_function_by_name_among_slow_signals_too(tmp_path):
    (X, y), periods = tones(length=192), []

    def customise(toolbox):
        periods.append(toolbox.period)
        wrapping("echo", "bandpass", "envelope", "crossings")(toolbox)

    classifier = fitted((X, y), customise=customise, primitives=[echo]).pick(-1)
    assert periods == [1, 4] and totals(classifier, "tried")["mutate"] > 0
    classifier.model_.save(tmp_path / "m.json")
    assert (load_model(tmp_path / "m.json").predict(X) == classifier.predict(X)).all()


def test_a_customise_that_does_nothing_changes_nothing():
    data = tones(length=192)
    idle, plain = (fitted(data, customise=f, primitives=[echo]) for f in (id, None))
    assert idle.pick(-1).model_.definition == plain.pick(-1).model_.definition


def test_the_logbook_counts_what_led_to_each_chosen_equation():
    classifier = fitted(population_size=32, generations=12)
    tried, chosen = totals(classifier, "tried"), totals(classifier, "operators")
    assert {"random", "crossover", "mutate_parameter", "new_root"} <= set(tried)
    assert sum(chosen.values()) >= max(classifier.logbook_.select("equations"))
    assert kinds(classifier) <= set(totals(classifier, "primitives"))
    assert len(str(classifier.logbook_).splitlines()) == 14


def test_a_search_can_have_only_the_users_primitives():
    classifier = fitted(
        tones(length=192), primitives=[echo], standard_primitives=False, shapelets=0
    )
    assert kinds(classifier) == {"echo"}
    assert "band_level" not in classifier.pick(-1).model_.export()


def test_a_whole_set_can_take_the_place_of_the_default():
    theirs = deap_toolbox(*tones()).pset
    classifier = fitted(customise=lambda toolbox: setattr(toolbox, "pset", theirs))
    assert kinds(classifier) and kinds(classifier) <= {"add", "sub", "mul", "div", "if4"}


@pytest.mark.parametrize("most", [1, 3])
def test_no_tree_passes_the_limit(most):
    trees = fitted(max_length=most, generations=12).pick(-1).trees_
    assert max(map(tree_length, trees)) == most


def test_a_seed_is_in_the_users_units_and_can_be_tuned():
    X, y = tones()
    seed = "max(bandpass(x1[n], 20 Hz, width=3 Hz), 300)"
    only_seed = {"max_length": 4, "shapelets": 0, "generations": 0, "n_equations": 1}
    classifier = fitted((1000 * X, y), seed_equations=seed, population_size=1, **only_seed)
    assert seed in classifier.model_.export()
    assert totals(classifier, "operators")["seed"] == 1
    assert classifier.trees_[0][1].family is not None


def test_each_equation_of_a_printed_model_is_a_seed_whose_numbers_evolve():
    parents = []

    def customise(toolbox):
        toolbox.register("individual", lambda: [toolbox.pset.mapping["x2[n]"]])
        toolbox.register("select", lambda trees, k: parents.extend(trees) or trees)

    printed = """
      s1[n] = change(x1[n], 10 ms)
      e1[n] = moving_mean(x1[n-3]*x1[n], 50 ms)
      e2[n] = abs(s1[n])
      e3[n] = distance(x1[n], S1)
      rate = 100 Hz
      S1 = [1.41, 0, -1.41, 0]"""
    classifier = fitted(seed_equations=printed, customise=customise, generations=1)
    assert totals(classifier, "tried")["seed"] == 3
    product = next(tree for tree in parents if len(tree) == 4)
    assert str(product) == "moving_mean[width=5](mul(x1[n-3], x1[n]))"
    assert [node.family is not None for node in product] == [True, False, True, True]


def no_tuple(toolbox):
    toolbox.register("mutate", lambda tree: tree)


def others_trees(toolbox):
    toolbox.register("individual", deap_toolbox(*tones()).individual)


def third_channel(toolbox):
    toolbox.pset = deap_toolbox(*tones(channels=3)).pset


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"customise": "mutate"}, "must be a function"),
        ({"customise": no_tuple}, "must return a tuple of trees"),
        ({"customise": lambda t: t.register("select", lambda trees, k: [])}, "must return a list"),
        ({"customise": lambda t: setattr(t, "pset", gp.PrimitiveSet("", 1))}, "SignalSet"),
        ({"customise": lambda t: setattr(t, "pset", SignalSet())}, "a function and a terminal"),
        ({"customise": third_channel}, "only 2 channel"),
        ({"customise": lambda t: t.register("evaluate", len)}, "never calls toolbox.evaluate"),
        ({"customise": lambda t: deap_toolbox(*tones())}, "not return another"),
        ({"customise": others_trees, "generations": 10**6}, "from another primitive set"),
        ({"primitives": iter([echo])}, "give a list"),
        ({"standard_primitives": "no"}, "True or False"),
        ({"seed_equations": 3}, "text or a list"),
        ({"standard_primitives": False}, "give primitives"),
        ({"max_length": 0}, "max_length must be"),
        ({"seed_equations": "x1[n] - x2[n]", "max_length": 2}, "has length 3"),
        ({"seed_equations": "e1[n] = x1[n]; e2[m] = frame_mean(x1[n], 4)"}, "slow.*leave out e2"),
    ],
)
def test_a_mistake_is_named(settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fitted(**settings)


def redrawing_constants(toolbox):
    pset = toolbox.pset
    pset.addEphemeralConstant("gain", GAIN)
    larger, gain, leaves = pset.mapping["max"], pset.mapping["gain"], pset.terminals[object][:3]
    toolbox.register("individual", lambda: [larger, gain(), random.choice(leaves)])
    toolbox.register("mutate", gp.mutEphemeral, mode="all")


def filters_by_mutation_only(toolbox):
    names, offered = ("bandpass", "moving_mean"), toolbox.pset.primitives
    offered[object] = [node for node in offered[object] if node.name not in names]
    usual = toolbox.mutate
    wrapping(*names)(toolbox)
    toolbox.decorate("mutate", lambda wrap: lambda tree: usual(Individual(*wrap(tree))))


RESUMED = {
    "ephemerals": (tones(), None, {"customise": redrawing_constants}),
    "off offer": (tones(), None, {"customise": filters_by_mutation_only}),
    "taught, with a plain search": (tones(60), None, {}),
    "slow signals": (tones(length=192), None, {"primitives": [echo]}),
    "a budget": (tones(), None, {"budget": {"instructions": 90}, "n_equations": None}),
    "labels alone, with a trial": (tones(1300, 16), np.arange(1300) // 260, {}),
    "customised": (tones(), None, {"customise": all_of_deap, "seed_equations": "x1[n] + 2"}),
}


@pytest.mark.parametrize("case", RESUMED)
def test_a_search_that_is_stopped_again_and_again_ends_as_an_unbroken_one(
    case, tmp_path, monkeypatch
):
    data, groups, settings = RESUMED[case]
    settings = {**settings, "generations": 10}
    whole, steps, step = fitted(data, groups, **settings), [], PooledSearch.step

    def should_stop(control):
        control.timed_out = control.timed_out or len(steps) >= 4
        return control.timed_out

    monkeypatch.setattr(PooledSearch, "step", lambda *given: steps.append(step(*given)))
    monkeypatch.setattr(SearchControl, "should_stop", should_stop)
    stops = 0
    while (last := fitted(data, groups, checkpoint=tmp_path / "c", **settings)).stopped_early_:
        steps.clear()
        stops += 1
        assert stops < 6
    assert stops >= 2
    assert last.model_.definition == whole.model_.definition
    assert last.pick(-1).model_.definition == whole.pick(-1).model_.definition
    assert (last.logbook_, last.logbook_.chapters) == (whole.logbook_, whole.logbook_.chapters)


def test_a_checkpoint_refuses_another_search(tmp_path):
    X, y = tones()
    path = tmp_path / "c"
    fitted(checkpoint=path, budget={"ram": 900})
    before = path.read_bytes()
    for data, groups, ram, message in (
        ((X, y), None, 800, "with budget="),
        ((X, y), np.arange(40) // 8, 900, "other groups"),
        ((X + 1, y), None, 900, "other data"),
    ):
        with pytest.raises(ValueError, match=message):
            fitted(data, groups, checkpoint=path, budget={"ram": ram})
    with pytest.raises(ValueError, match="another method"):
        SerialGPClassifier(checkpoint=path).fit(X, y)
    assert path.read_bytes() == before


OPERATORS = """
import functools
from deap import tools
SIZE, calls = 3, 0

def select(trees, k, extra=0):
    global calls
    calls += 1
    return tools.selTournament(trees, k, SIZE + extra)

def register(toolbox, name):
    toolbox.register(name, lambda trees, k: select(trees, k))

customise = functools.partial(register, name="select")
"""


def test_a_checkpoint_knows_customise_by_all_that_it_uses(tmp_path):
    def customise_in(code):
        exec(code, scope := {"__name__": "theirs"})
        return scope["customise"]

    same = customise_in(OPERATORS)
    for customise in (same, same, customise_in(f"{OPERATORS}\nUNUSED = 1")):
        fitted(customise=customise, checkpoint=tmp_path / "c", generations=1)
    for change in (("= 3", "= 4"), ("=0", "=1"), ("+ extra", "- extra"), ('"select"', '"other"')):
        changed = customise_in(OPERATORS.replace(*change))
        with pytest.raises(ValueError, match="other code for customise"):
            fitted(customise=changed, checkpoint=tmp_path / "c", generations=1)
