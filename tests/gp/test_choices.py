import pickle
import random

import numpy as np
import pytest
from deap import gp

import evots
from evots.gp import mutate_parameter
from evots.language import Lag, Real, lowpass

X, Y = np.random.default_rng(0).normal(size=(12, 30)), np.arange(12) % 2


@evots.primitive
def echo(a, lag=Lag(1, 30), gain=Real(0.1, 0.9)):
    return a + gain * a.delay(lag)


@evots.primitive
def ramp(slope=Real(-1, 1)):
    return slope * evots.language.time


def make():
    return evots.deap_toolbox(X, Y, 1, 0, primitives=[echo, ramp])


def parse(text, pset):
    return gp.PrimitiveTree.from_string(text, pset)


WAYS = {
    "generate": lambda pset: gp.PrimitiveTree(gp.genHalfAndHalf(pset, 1, 2)),
    "insert": lambda pset: gp.mutInsert(parse("x0", pset), pset)[0],
    "replace": lambda pset: gp.mutNodeReplacement(parse("add(echo(x0), x1)", pset), pset)[0],
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("is_pickled", [False, True])
def test_deaps_own_functions_draw_parameters_and_repeat(way, is_pickled):
    def trees():
        toolbox = pickle.loads(pickle.dumps(make())) if is_pickled else make()
        random.seed(1)
        return toolbox, [WAYS[way](toolbox.pset) for _ in range(120)]

    toolbox, first = trees()
    names = {node.name for tree in first for node in tree}
    assert all(sum(name.startswith(f"{word}[") for name in names) > 9 for word in ("echo", "ramp"))
    assert list(map(str, first)) == list(map(str, trees()[1]))
    fresh = make()
    scores = [fresh.evaluate(parse(str(tree), fresh.pset)) for tree in first[:20]]
    assert toolbox.map(toolbox.evaluate, pickle.loads(pickle.dumps(first[:20]))) == scores


def test_a_set_is_listed_and_filtered_by_name_without_a_draw():
    pset, before = make().pset, random.getstate()
    for node in list(pset.terminals[object]):
        if node.name == "ramp":
            pset.terminals[object].remove(node)
    pset.primitives[object] = [p for p in pset.primitives[object] if p.name == "echo"]
    assert [node.name for node in pset.terminals[object]] == ["x0", "x1"]
    assert random.getstate() == before
    random.seed(0)
    assert len({gp.genFull(pset, 1, 1)[0].name for _ in range(20)}) > 10


def test_a_users_own_pick_from_a_listing_is_a_whole_node():
    toolbox = make()
    random.seed(0)
    trees = [evots.gp.Individual([list(toolbox.pset.terminals[object])[-1]]) for _ in range(9)]
    assert len({tree[0].shares[0] for tree in trees[:4]}) == 4
    assert len(set(map(str, trees))) > 6


def test_a_node_with_parameters_parses_before_any_tree_has_had_it():
    toolbox = make()
    tree = parse("echo[gain=0.250;lag=7](x0)", toolbox.pset)
    assert str(tree) == "echo[lag=7;gain=0.25](x0)"
    assert toolbox.model(tree).transform(X)[:, 0] == pytest.approx(X[:, -1] + X[:, -8] / 4, 1e-4)
    rng = random.Random(0)
    assert len({str(mutate_parameter(tree, rng)[0]) for _ in range(9)}) > 3


@pytest.mark.parametrize("primitives", [[lowpass], []])
def test_a_standard_word_parses(primitives):
    toolbox = evots.deap_toolbox(X, Y, primitives=primitives)
    assert "lowpass(x[n], " in str(toolbox.model(parse("lowpass[cutoff=0.05](x0)", toolbox.pset)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("echo[lag=3](x0)", r"write echo\[lag=NUMBER;gain=NUMBER\]"),
        ("echo[lag=2.5;gain=1](x0)", "lag must be a whole number"),
        ("lowpass[cutoff=5](x0)", "half the sampling rate"),
    ],
)
def test_wrong_parameters_are_named(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse(text, make().pset)
