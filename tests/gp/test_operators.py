import pickle
from collections import Counter
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evots
from evots import gp
from evots.gp.encoding import Encoder
from evots.gp.nodes import Terminal
from evots.gp.serial.evolution import Breeding, Population, breed, crossed, mutated
from evots.gp.variation import pick_branch

PSET = evots.deap_toolbox(np.eye(12), np.arange(12) % 2).pset
seeded = settings(max_examples=60, deadline=None, derandomize=True)


def is_complete(tree):
    return tree.searchSubtree(0) == slice(0, len(tree))


def scored(scores):
    trees = gp.ramped_half_and_half(PSET, len(scores), rng=Random(0))
    for tree, score in zip(trees, scores, strict=True):
        tree.fitness.values = (score,)
    return trees


def test_the_ramp_has_equal_shares_and_no_repeats():
    trees = gp.ramped_half_and_half(PSET, 1000, rng=Random(0))
    depths = Counter(tree.height + 1 for tree in trees)
    assert set(depths) == {2, 3, 4, 5, 6}
    assert min(depths.values()) >= 100  # the full half
    assert len(set(map(str, trees))) == 1000


@seeded
@given(st.integers())
def test_depth_equals_deaps_height(seed):
    for tree in gp.ramped_half_and_half(PSET, 12, 1, 6, Random(seed)):
        assert gp.depth(tree) == tree.height + 1


@seeded
@given(st.integers())
def test_variation_keeps_trees_complete_and_within_the_limit(seed):
    rng = Random(seed)
    a, b = gp.ramped_half_and_half(PSET, 2, rng=rng)
    for _ in range(20):
        gp.crossover(a, b, 6, rng)
        gp.mutate(a, PSET, max_depth=6, rng=rng)
        assert all(is_complete(tree) and tree.height < 6 for tree in (a, b))


@seeded
@given(st.integers())
def test_prune_and_plant_splits_a_tree_in_two(seed):
    rng = Random(seed)
    tree = gp.Individual(gp.full(PSET, 4, rng))
    tree.fitness.values, size, text = (1.0,), len(tree), str(tree)
    pruned, planted = gp.prune_and_plant(tree, PSET, rng)
    assert len(pruned) + len(planted) == size + 1
    assert planted[0].arity and str(planted) in text and str(planted) != text
    assert all(is_complete(part) and not part.fitness.valid for part in (pruned, planted))


def test_nine_in_ten_points_are_functions():
    rng = Random(0)
    tree = gp.full(PSET, 4, rng)
    arities = bytes(node.arity for node in tree)
    at_function = [arities[pick_branch(arities, rng).start] > 0 for _ in range(5000)]
    assert np.mean(at_function) == pytest.approx(0.9, abs=0.02)


def test_tournaments_equal_real_ones_in_distribution():
    trees, rng = scored([0, 1, 1, 1, 2, 3, 3, 4]), Random(0)
    real = Counter(id(max(rng.choices(trees, k=3), key=lambda t: t.fitness)) for _ in range(20000))
    ours = Counter(map(id, gp.tournament(trees, 20000, 3, rng)))
    assert all(abs(real[id(tree)] - ours[id(tree)]) < 300 for tree in trees)


@pytest.mark.parametrize("size", [1, 2, 7, 200])
@pytest.mark.parametrize("rates", [(0.4, 0.4, 0.1), (1, 0, 0), (0, 1, 0), (0, 0, 1), (0.5, 0.5, 0)])
def test_breeding_keeps_the_size_the_elite_and_the_parents(size, rates):
    trees = scored(range(size))
    parents = Population.of(Encoder(PSET), trees)
    kept, children = breed(parents, size, PSET, Breeding(*rates), Random(0))
    assert len(kept.genomes) + len(children) == size
    assert next(iter(kept)) == trees[-1] and kept.scores[0] == size - 1
    assert list(parents) == trees


@seeded
@given(st.integers())
def test_genomes_vary_as_trees_do(seed):
    encoder, trees = Encoder(PSET), gp.ramped_half_and_half(PSET, 2, 1, 6, Random(seed))
    genomes = list(map(encoder.spelling, trees))
    for step in range(10):
        trees = gp.crossover(*trees, 6, Random(seed + step))
        genomes = crossed(*genomes, 6, Random(seed + step))
        assert tuple(map(encoder.tree, genomes)) == trees
        mutant = mutated(genomes[0], encoder, PSET, 6, Random(seed + step))
        assert (encoder.tree(mutant),) == gp.mutate(
            gp.clone(trees[0]), PSET, 5, 6, Random(seed + step)
        )


def test_a_spelling_keeps_equal_nodes_apart():
    encoder, x0 = Encoder(PSET), PSET.mapping["x0"]
    tree = [PSET.mapping["add"], x0, Terminal("now", x0.expr)]
    assert str(encoder.tree(encoder.spelling(tree))) == "add(x0, now)"
    assert encoder.genome(tree) == encoder.genome([tree[0], x0, x0])


def test_individuals_pickle_and_clone_with_their_fitness():
    tree = scored([0.5])[0]
    for copy in (pickle.loads(pickle.dumps(tree)), gp.clone(tree)):
        assert str(copy) == str(tree) and copy.fitness.values == (0.5,)
        assert copy.fitness is not tree.fitness


def test_selection_takes_any_collection():
    trees = scored(range(5))
    assert [tree.fitness.values for tree in gp.elite(iter(trees), 2)] == [(4,), (3,)]
    (winner,) = gp.tournament(dict(enumerate(trees)).values(), 1, 1000, Random(0))
    assert winner is trees[4]
