"""How many labels the most-useful order needs for the accuracy that a random order reaches."""

import numpy as np

from benchmarks.labelled_sets import Hidden, measured, simulated
from benchmarks.timing import show
from emilab.learn.advice import most_useful_first

_DRAWS = 8
_SEED = 200


def curve(
    data: Hidden, pool: np.ndarray, tested: np.ndarray, budget: int, step: int, useful: bool
) -> np.ndarray:
    """Mean recall over the classes after every `step` labels. Until there is a model, the order is random."""
    labelled, figures = list(pool[:step]), []
    while len(labelled) <= budget:
        _, suggestions = data.train(labelled)
        by_class = [
            data.outcome(suggestions, tested[data.classes[tested] == name]) for name in set(data.classes)
        ]
        figures.append(np.mean([outcomes[:, 1].mean() if len(outcomes) else 0 for outcomes in by_class]))
        open_ones = dict.fromkeys(index for index in pool if index not in labelled)
        ranked = [data.index[key] for key in most_useful_first(suggestions, {data.ids[i] for i in open_ones})]
        labelled += list(dict.fromkeys([*ranked * useful, *open_ones]))[:step]
    return np.array(figures)


def compare(data: Hidden, skewed: bool, budget: int, step: int) -> None:
    """Skewed: each class is about half as common as the one before, down to a few recordings."""
    random, curves = np.random.default_rng(_SEED), []
    for _ in range(_DRAWS):
        tested = np.zeros(len(data.ids), bool)
        while len(set(data.classes[tested])) < len(set(data.classes)):
            tested = np.isin(
                data.assets, random.choice(np.unique(data.assets), len(set(data.assets)) // 4, False)
            )
        members = [
            random.permutation(np.flatnonzero((data.classes == name) & ~tested))
            for name in np.unique(data.classes)
        ]
        members = [members[index] for index in random.permutation(len(members))]
        sizes = [
            max(round(len(each) * (0.5 if len(members) > 4 else 0.35) ** rank), 2)
            for rank, each in enumerate(members)
        ]
        pool = random.permutation(
            np.concatenate(
                [each[: size if skewed else None] for each, size in zip(members, sizes, strict=True)]
            )
        )
        curves.append(
            [curve(data, pool, np.flatnonzero(tested), budget, step, useful) for useful in (False, True)]
        )
    by_chance, by_order = np.mean(curves, axis=0)
    labels = step * np.arange(1, len(by_order) + 1)
    goal = by_chance[-1] - 0.02
    needed = [
        np.interp(goal, np.maximum.accumulate(each), labels, right=np.inf) for each in (by_chance, by_order)
    ]
    saving, target = needed[0] / needed[1], 1.5 if skewed else 1.0
    show(
        f"{data.name}, {'skewed' if skewed else 'balanced'}, to a mean recall of {goal:.0%}",
        f"{needed[1]:.0f} labels against {needed[0]:.0f}: {saving:.2f}× fewer",
        f"{target}×",
        saving >= target,
    )


def main() -> None:
    for data, budget, step in (
        (measured("acoustic"), 18, 1),
        (measured("defects"), 18, 1),
        (simulated(720, _SEED), 75, 3),
    ):
        for skewed in (True, False):
            compare(data, skewed, budget, step)


if __name__ == "__main__":
    main()
