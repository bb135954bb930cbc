"""Calibration, "unlike anything labelled" and suspect labels, with the default methods."""

import numpy as np

from benchmarks.labelled_sets import Hidden, measured, simulated
from benchmarks.timing import show
from emilab.learn.advice import suspect_labels

_DRAWS = 12
_SEED = 200


def show_calibration(work: str, outcomes: np.ndarray, wants_reach: bool = False) -> None:
    confident = outcomes[outcomes[:, 0] >= 0.9]
    reach, right = len(confident) / len(outcomes), confident[:, 1].mean() if len(confident) else 1
    figure = f"{outcomes[:, 1].mean():.0%} right; {reach:.0%} reach 90%"
    figure += f", and {right:.1%} of those {len(confident)} are right" if len(confident) else ""
    figure += f"; {outcomes[:, 2].mean():.1%} called unlike"
    target = "90% right" + ", 80% reach" * wants_reach
    show(work, figure, target, right >= 0.9 and (reach >= 0.8 or not wants_reach))


def draw(data: Hidden, random: np.random.Generator, per_class: int, one_asset: bool) -> tuple:
    """Some recordings of each class, and the recordings of all other assets."""
    kept_back = random.choice(np.unique(data.assets), len(set(data.assets)) // 5, replace=False)
    labelled = []
    for name in np.unique(data.classes):
        pool = random.permutation(np.flatnonzero((data.classes == name) & ~np.isin(data.assets, kept_back)))
        labelled += list((pool[data.assets[pool] == data.assets[pool[0]]] if one_asset else pool)[:per_class])
    return labelled, np.flatnonzero(~np.isin(data.assets, data.assets[labelled]))


def calibration(data: Hidden) -> None:
    everything = range(len(data.ids))
    outcomes = data.outcome(data.train(everything)[1], everything)
    show_calibration(f"{data.name}, all labels", outcomes, data.name in ("acoustic", "defects"))
    random = np.random.default_rng(_SEED)
    cases = [(1, False), (2, False), (3, False), (5, False), (10, False)]
    for per_class, one_asset in [*cases[:4], (4, True)] if data.name == "bearings" else cases:
        draws = [draw(data, random, per_class, one_asset) for _ in range(_DRAWS)]
        outcomes = np.vstack([data.outcome(data.train(labelled)[1], tested) for labelled, tested in draws])
        show_calibration(f"{data.name}, {per_class} a class{', each on one asset' * one_asset}", outcomes)


def left_out_class(data: Hidden) -> None:
    outcomes = np.vstack(
        [
            data.outcome(
                data.train(np.flatnonzero(data.classes != name))[1], np.flatnonzero(data.classes == name)
            )
            for name in np.unique(data.classes)
        ]
    )
    unlike, confident = outcomes[:, 2].mean(), (outcomes[:, 0] >= 0.9).mean()
    show(
        f"{data.name}, each class left out", f"{unlike:.0%} called unlike, {confident:.0%} given 90% or more"
    )


def suspects(data: Hidden) -> None:
    random, names, shares = np.random.default_rng(_SEED), np.unique(data.classes), []
    for _ in range(_DRAWS):
        wrong = random.choice(len(data.ids), round(len(data.ids) / 10), replace=False)
        given = data.classes.copy()
        given[wrong] = [random.choice(names[names != name]) for name in given[wrong]]
        listed = suspect_labels(data.train(range(len(given)), given)[1])
        is_wrong = np.isin([data.index[suspect.place.recording_id] for suspect in listed], wrong)
        shares.append(is_wrong[: round(0.15 * len(listed))].sum() / is_wrong.sum())
    show(
        f"{data.name}, 10% of labels wrong",
        f"{np.mean(shares):.1%} of them in the top 15%",
        "90%",
        np.mean(shares) >= 0.9,
    )


def main() -> None:
    for data in (*map(measured, ("acoustic", "defects", "bearings")), simulated(270, _SEED)):
        calibration(data)
        left_out_class(data)
        suspects(data)
    calibration(measured("antenna"))


if __name__ == "__main__":
    main()
