"""Learning: how far scores and aids can be trusted.

The default method on measured sets and on two-second simulated recordings. The interval's coverage is of the
accuracy that the model of a drawn project reaches on all the other simulated assets.
"""

import csv
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.timing import SHARED, Figure
from emilab.core.recording import Details
from emilab.formats.reading import read
from emilab.learn import ranking
from emilab.simulate.survey import simulate_survey
from tests.learn.surveys import describe, label, new_trainer, relabelled, snapshot_of, train

CLASSES = 3


def measured(name: str, rate_hz: float | None = None) -> list:
    """Return the first signal of each labelled file, with its asset as a site that has one machine, G1."""
    folder, rows = SHARED / "data" / name, []
    for row in csv.DictReader((folder / "labels.csv").read_text("utf-8").splitlines()):
        (one,) = read(folder / row["file"], rate_hz)
        details = Details(site=row["asset"], asset="G1") if row.get("asset") else Details()
        rows.append((replace(one, name=row["file"], signals=one.signals[:1], details=details), row["label"]))
    return rows


def right_share(found, rows) -> float:
    names = {item.id: item.name for item in found.classes}
    return np.mean([names[found.of(describe(one).id, 0).class_id] == name for one, name in rows])


def accepting(rows: list) -> Figure:
    lots = np.random.default_rng(0).permutation(len(rows))
    names = ["abc"[turn % CLASSES] if turn < 18 else None for turn in lots]
    snapshot, trainer = (
        snapshot_of([(one, name) for (one, _), name in zip(rows, names, strict=True)]),
        new_trainer(),
    )
    before, found = train(snapshot, trainer=trainer)
    infos = [info for info in snapshot.recordings.values() if info.id not in snapshot.labels][:90]
    taken = {
        one.id: [label(one, snapshot.classes[found.of(one.id, 0).class_id].name, origin="accepted")]
        for one in infos
    }
    after, _ = train(relabelled(snapshot, taken), trainer=trainer)
    return Figure(
        "`acoustic`: 18 labels drawn by lot, then after accepting 90 suggestions",
        f"{before.accuracy:.0%}, then {after.accuracy:.0%}",
        f"{after.confusion.trace() / after.confusion.sum():.0%} counting every label",
    )


def coverage(rows: list, draws: int = 20) -> Figure:
    random, trainer, covered, widths, papers = np.random.default_rng(0), new_trainer(), [], [], []
    assets = np.array([f"{one.details.site}/{one.details.asset}" for one, _ in rows])
    for _ in range(draws):
        seen = np.isin(assets, random.choice(np.unique(assets), len(np.unique(assets)) // 6, replace=False))
        snapshot = snapshot_of(
            [(one, name if own else None) for (one, name), own in zip(rows, seen, strict=True)]
        )
        scores, found = train(snapshot, trainer=trainer)
        truth = right_share(found, [row for row, own in zip(rows, seen, strict=True) if not own])
        covered.append(scores.interval[0] <= truth <= scores.interval[1])
        widths.append(np.ptp(scores.interval))
        papers.append(
            abs(scores.accuracy - truth) <= 1.96 * (scores.variance / len(scores.fold_accuracies)) ** 0.5
        )
    return Figure(
        f"Simulated: the 95% interval holds the true accuracy, in {draws} projects",
        f"{np.mean(covered):.0%}, {100 * np.mean(widths):.0f} points wide",
        f"{np.mean(papers):.0%} by the paper's formula",
    )


def suspects(name: str, rows: list) -> Figure:
    random, names = np.random.default_rng(0), sorted({name for _, name in rows})
    wrong = set(random.choice(len(rows), len(rows) // 10, replace=False).tolist())
    given = [(one, names[names.index(its) - 1] if n in wrong else its) for n, (one, its) in enumerate(rows)]
    first = ranking.suspect_labels(train(snapshot_of(given))[1])[: round(0.15 * len(rows))]
    share = np.mean([describe(rows[n][0]).id in {place.recording_id for place in first} for n in wrong])
    return Figure(
        f"{name}: of a tenth of wrong labels, those in the first 15% of suspects",
        f"{share:.0%}",
        "15% by lot",
    )


def ordering(rows: list, draws: int = 3, labels: int = 10) -> Figure:
    """All of one class and eight of each other, so that most labels by lot teach nothing new."""
    names = np.array([name for _, name in rows])
    rows = [row for n, row in enumerate(rows) if names[n] == names[0] or (names[:n] == names[n]).sum() < 8]
    blank, trainer, met = snapshot_of([(one, None) for one, _ in rows], sorted(set(names))), new_trainer(), []
    truth = dict(zip(blank.recordings, (name for _, name in rows), strict=True))
    for seed in range(draws):
        by_lot = np.random.default_rng(seed).permutation(list(truth)).tolist()
        chosen = by_lot[:1]
        while len(chosen) < labels:
            chosen.append(
                train(relabelled(blank, {key: truth[key] for key in chosen}), trainer=trainer)[1].most_useful[
                    0
                ]
            )
        found = [
            train(relabelled(blank, {key: truth[key] for key in keys}), trainer=trainer)[1]
            for keys in (chosen, by_lot[:labels])
        ]
        met.append(
            [
                right_share(each, [row for row, key in zip(rows, truth, strict=True) if key not in keys])
                if each.model
                else 0
                for each, keys in zip(found, (chosen, by_lot[:labels]), strict=True)
            ]
        )
    useful, random = np.mean(met, axis=0)
    return Figure(
        f"`acoustic`, skewed: right after {labels} labels, most useful first",
        f"{useful:.1%}",
        f"{random:.1%} by lot",
    )


def figures() -> Iterator[Figure]:
    bearings, acoustic = snapshot_of(measured("bearings", 12000)), measured("acoustic")
    for method in ("fingerprint", "gaf-lbp"):
        honest, shuffled = (train(bearings, method, split)[0] for split in ("auto", "segment"))
        beside = f"{honest.baseline:.0%} by the commonest class; {shuffled.accuracy:.0%} on shuffled segments"
        yield Figure(
            f"`bearings`, a G1 at each of nine sites: `{method}` by asset", f"{honest.accuracy:.0%}", beside
        )
    yield accepting(acoustic)
    yield suspects("`acoustic`", acoustic)
    yield ordering(acoustic)
    simulated = [(one, names[0]) for one, names in simulate_survey("emi", 450, 1, duration_s=2)]
    yield suspects("Simulated", simulated)
    yield coverage(simulated)
