import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

from emilab.core.errors import Cancelled
from emilab.core.progress import Progress
from emilab.learn.methods.papers.forest import EMI_FOREST, LINE_FOREST, Grower, fit_forest
from emilab.learn.methods.votes import TrainingRows


def table_of(rows, classes, weights=None):
    return TrainingRows(
        np.array(rows, np.float32), np.array(classes), np.ones(len(rows)) if weights is None else weights
    )


def entropy_left(classes, goes_right):
    """Equation 13's sum over the two children."""
    return sum(side.sum() * entropy(np.bincount(classes[side])) for side in (goes_right, ~goes_right))


@given(st.integers(0, 999), st.integers(2, 20), st.sampled_from([2, 5, 1000]))
def test_every_node_takes_the_split_of_largest_gain(seed, count, levels):
    random = np.random.default_rng(seed)
    rows, classes = (
        random.integers(0, levels, (count, 3)).astype(np.float32),
        random.integers(0, 3, count) * 2,
    )
    drawn = random.integers(0, count, (2, count))
    grower = Grower(rows, classes, LINE_FOREST, random, Progress())
    grower.grow(drawn)
    seen, roots, nodes = grower.forest()
    waiting = list(zip(roots, drawn, strict=True))
    for node, inside in waiting:
        here, cuts = classes[inside], [(f, v) for f in range(3) for v in np.unique(rows[inside, f])[:-1]]
        if nodes.left[node] == node:
            assert len(set(here)) == 1 or not cuts
            assert (here == seen[nodes.vote[node]]).sum() == np.bincount(here).max()
            continue
        values = rows[inside, nodes.feature[node]]
        right = values > nodes.threshold[node]
        assert nodes.threshold[node] == (values[right].min() + values[~right].max()) / 2
        best = min(entropy_left(here, rows[inside, feature] > value) for feature, value in cuts)
        assert entropy_left(here, right) == pytest.approx(best, abs=1e-6)
        waiting += [(nodes.left[node], inside[~right]), (nodes.left[node] + 1, inside[right])]


@pytest.mark.parametrize(
    ("recipe", "settings"), [(EMI_FOREST, {"max_depth": 5}), (LINE_FOREST, {"max_features": None})]
)
def test_votes_are_those_of_scikit_learns_forest_but_for_chance(recipe, settings):
    rows, classes = make_classification(400, 16, n_informative=6, n_classes=4, random_state=0)
    table, unseen = table_of(rows[:200], classes[:200]), rows[200:].astype(np.float32)
    peer = RandomForestClassifier(200, criterion="entropy", random_state=0, **settings).fit(*table[:2])
    expected = np.mean([np.eye(4)[tree.predict(unseen).astype(int)] for tree in peer], axis=0)
    forest = fit_forest(*table, recipe, Progress())
    assert len(forest.roots) == recipe.trees
    # Chance alone leaves about 0.03 between two forests of 200 trees.
    assert np.abs(forest.predict_proba(unseen) - expected).mean() < 0.035


def test_an_emi_tree_has_at_most_32_leaves():
    random = np.random.default_rng(0)
    table = table_of(random.normal(size=(600, 9)), random.integers(0, 9, 600))
    leaves = fit_forest(*table, EMI_FOREST._replace(trees=40), Progress()).leaves(table.rows)
    assert max(len(set(tree)) for tree in leaves.T) == 32


def test_weights_decide_between_rows_that_cannot_be_told_apart():
    classes = np.array([1] * 40 + [4] * 10)
    for weights, shares in ((np.ones(50), [1, 0]), (np.where(classes == 4, 20.0, 1), [0, 1])):
        forest = fit_forest(*table_of(np.zeros((50, 3)), classes, weights), LINE_FOREST, Progress())
        assert forest.classes_.tolist() == [1, 4]
        assert forest.predict_proba(np.zeros((1, 3))).tolist() == [shares]


def test_neighbouring_floats_are_told_apart():
    rows = np.repeat([[np.nextafter(np.float32(1), 0)], [1]], 20, axis=0).astype(np.float32)
    forest = fit_forest(*table_of(rows, np.repeat([0, 1], 20)), LINE_FOREST, Progress())
    assert forest.predict_proba(rows[[0, -1]]).tolist() == [[1, 0], [0, 1]]


def test_a_fit_is_seeded_and_can_be_cancelled():
    table = table_of(*make_classification(60, random_state=1))
    first, second = (fit_forest(*table, EMI_FOREST, Progress()).predict_proba(table.rows) for _ in range(2))
    np.testing.assert_array_equal(first, second)
    progress = Progress()
    grower = Grower(*table[:2], EMI_FOREST, np.random.default_rng(0), progress)
    progress.cancel()
    with pytest.raises(Cancelled):
        grower.grow(np.arange(60)[np.newaxis])
