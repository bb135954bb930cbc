"""Calibration, "unlike anything labelled" and suspect labels, with the default methods."""

from dataclasses import replace

import numpy as np

from benchmarks.labelled_sets import Hidden, measured, simulated
from benchmarks.timing import show
from emilab.core.profile import LabelClass, class_id
from emilab.core.progress import Progress
from emilab.learn.advice import suspect_labels
from emilab.learn.results import Request
from tests.learn.surveys import relabelled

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


def one_small_class(data: Hidden) -> None:
    """Each class in turn has few labels, beside all those of the others."""
    random = np.random.default_rng(_SEED)
    for count in (1, 3):
        outcomes = []
        for name in np.unique(data.classes):
            members = random.permutation(np.flatnonzero(data.classes == name))
            labelled = [*members[:count], *np.flatnonzero(data.classes != name)]
            outcomes.append(data.outcome(data.train(labelled)[1], members[count:]))
        probability, right, unlike = np.vstack(outcomes).T
        figure = f"{right.mean():.0%} right; {unlike.mean():.0%} called unlike; "
        figure += f"{np.mean((probability >= 0.9) & (right == 0)):.0%} given 90% or more for a wrong class"
        show(f"{data.name}, a class with {count} beside all of the others", figure)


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


def one_recording_in_a_new_class(data: Hidden, method: str) -> None:
    """Each recording in turn, beside the score with that recording merely unlabelled."""
    new = LabelClass(class_id("emi", "new"), "emi", "new")
    snapshot = relabelled(data.blank, dict(zip(data.ids, data.classes.tolist(), strict=True)))
    snapshot = replace(snapshot, classes={**snapshot.classes, new.id: new})

    def accuracy(changes: dict) -> float:
        run = data.trainer.start(relabelled(snapshot, changes), Request(method), Progress())
        return list(run.test(count_segments=False))[-1].accuracy

    show(f"{data.name}, {method}, all labels", f"{accuracy({}):.0%}")
    for what, change in (("in a new class", "new"), ("unlabelled", [])):
        scores = [accuracy({key: change}) for key in data.ids]
        figure = f"{np.mean(scores):.0%} ({min(scores):.0%} to {max(scores):.0%})"
        show(f"{data.name}, {method}, one recording {what}", figure)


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
        one_small_class(data)
        left_out_class(data)
        suspects(data)
    calibration(measured("antenna"))
    for method in ("fingerprint", "gaf-lbp"):
        one_recording_in_a_new_class(measured("bearings"), method)


if __name__ == "__main__":
    main()
