import numpy as np
import pytest

from emilab.learn.methods.ranges import class_extremes, fit_ranges

CLASSES = np.repeat([0, 2, 3], [30, 30, 1])
POINTS = (np.random.default_rng(0).normal(0, 0.2, (61, 50)) + CLASSES[:, None]).astype(np.float32)
SIZES = np.bincount(CLASSES, minlength=5).astype(float)
RANGES = fit_ranges([class_extremes(POINTS, CLASSES)], SIZES)


def test_only_a_point_outside_its_own_classs_range_is_strange():
    assert (RANGES.strangeness(POINTS, CLASSES) == 1).all()
    odd = POINTS[[0, 30]].copy()
    odd[:, 7] = 2
    for_class_0, for_class_2 = RANGES.strangeness(odd, CLASSES[[0, 30]])
    assert for_class_0 > 2 and for_class_2 == 1


def test_a_class_with_one_label_borrows_the_ranges_of_the_others():
    assert (RANGES.strangeness(POINTS[:30] + 3, np.full(30, 3)) == 1).all()


def test_parts_add_up_though_they_lack_classes():
    parts = [
        class_extremes(POINTS[part], CLASSES[part]) for part in (slice(20), slice(20, 45), slice(45, None))
    ]
    for joined, whole in zip(fit_ranges(parts, SIZES), RANGES, strict=True):
        assert joined == pytest.approx(whole)
