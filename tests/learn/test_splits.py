import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from emilab.learn.splits import deal, paper_folds, plan_folds

CODES = np.random.default_rng(0).integers(2**56, size=3000)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 7), st.integers(0, 2)), min_size=2, max_size=60))
def test_every_example_is_held_out_with_its_whole_group_and_its_class_is_left_to_train_on(examples):
    classes, assets, visits = np.array(examples).T
    codes = np.column_stack([CODES[assets], CODES[assets], CODES[10 + 3 * assets + visits]])
    plan = plan_folds("auto", np.eye(4, dtype=bool)[classes], codes)
    assert len(set(zip(assets, plan.numbers, strict=True))) == len(set(assets))
    tested = np.concatenate([np.zeros(0, int), *(fold.test for fold in plan.folds)])
    assert sorted(tested[~plan.single[tested]]) == np.flatnonzero(~plan.single).tolist()
    for index in set(classes):
        assert plan.rare[classes == index].all() == (len(set(assets[classes == index])) == 1)
    for train, test in plan.folds:
        for one in test[~plan.single[test]]:
            assert codes[one, 2 if plan.rare[one] else 1] not in codes[train, 2 if plan.rare[one] else 1]
            assert classes[one] in classes[train]


def test_among_many_groups_a_new_one_moves_no_other_and_folds_are_even():
    classes = np.arange(3000) % 3
    before, after = (deal(classes[:size], CODES[:size], np.ones(size, bool)) for size in (2999, 3000))
    assert np.array_equal(before, after[:-1])
    assert np.ptp(np.bincount(after)) < 120


def test_a_rare_class_moves_no_fold():
    classes, assets = np.repeat([1, 2, 3], 12), CODES[np.arange(36) // 4]
    codes = np.column_stack([assets, assets, CODES[100:136]])
    before, after = (
        plan_folds("auto", np.eye(4, dtype=bool)[one], codes) for one in (classes, np.r_[0, classes[1:]])
    )
    assert np.array_equal(before.numbers, after.numbers)


def test_a_seed_deals_whole_groups_anew():
    present, codes = np.eye(2, dtype=bool)[np.arange(40) // 20], CODES[np.arange(40)[:, None] // [2, 2, 1]]
    first, second = (plan_folds("auto", present, codes, seed).numbers for seed in (1, 2))
    assert np.array_equal(first[::2], first[1::2]) and not np.array_equal(first, second)


def test_the_papers_folds_spread_each_class():
    classes = np.repeat([0, 1], [80, 20])
    folds = paper_folds("segment", classes, np.ones(100, bool))
    assert [np.bincount(classes[fold.test]).tolist() for fold in folds] == [[8, 2]] * 10
    (holdout,) = paper_folds("holdout", classes, np.ones(100, bool))
    assert (len(holdout.train), np.bincount(classes[holdout.test]).tolist()) == (75, [20, 5])
