import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from emilab.learn.splits import NO_FOLD, deal, plan_folds, shuffled_folds

CODES = np.random.default_rng(0).integers(2**56, size=3000)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 7), st.integers(0, 2)), min_size=2, max_size=60))
def test_every_example_is_held_out_with_its_whole_group_and_its_class_is_left_to_train_on(examples):
    classes, assets, visits = np.array(examples).T
    codes = np.column_stack([CODES[assets], CODES[assets], CODES[10 + 3 * assets + visits]])
    plan = plan_folds("auto", classes, codes)
    for asset in set(assets):
        assert len(set(plan.folds[assets == asset])) == 1
    for index in set(classes):
        mine = classes == index
        assert plan.rare[mine].all() == (len(set(assets[mine])) == 1) == (index in plan.optimistic)
        folds = plan.rare_folds if plan.rare[mine].all() else plan.folds
        if not plan.single[mine].all():
            assert NO_FOLD not in folds[mine]
            assert len(set(folds[mine])) > 1


def test_among_many_groups_a_new_one_moves_no_other_and_folds_are_even():
    classes = np.arange(3000) % 3
    before, after = (deal(classes[:size], CODES[:size], np.ones(size, bool)) for size in (2999, 3000))
    assert np.array_equal(before, after[:-1])
    assert np.ptp(np.bincount(after)) < 120


def test_a_rare_class_moves_no_fold():
    classes, assets = np.repeat([1, 2, 3], 12), CODES[np.arange(36) // 4]
    codes = np.column_stack([assets, assets, CODES[100:136]])
    assert np.array_equal(
        plan_folds("auto", classes, codes).folds, plan_folds("auto", np.r_[0, classes[1:]], codes).folds
    )


def test_shuffled_folds_spread_each_class():
    classes = np.repeat([0, 1], [80, 20])
    folds = shuffled_folds(classes, 10)
    assert np.bincount(folds[classes == 1]).tolist() == [2] * 10
    assert np.bincount(folds).tolist() == [10] * 10
