"""The default models.

Every test is on assets, days or recordings that the model did not learn from, and training labels name one class
each. `acoustic` and `defects` name no assets, so their figures are optimistic. The EMI paper's `gaf-lbp` gets the
same signals and splits.
"""

import csv
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

from benchmarks import antenna
from benchmarks.timing import SHARED, Figure
from emilab.core.profile import class_id
from emilab.core.progress import Progress
from emilab.core.recording import Recording, Signal
from emilab.dsp.pulses.detector import recording_pulses
from emilab.formats.reading import ReadOptions, read_each
from emilab.learn.results import Request
from emilab.simulate.emi import Circumstances, simulate_emi
from emilab.simulate.line import LINE_CLASSES, simulate_line
from emilab.simulate.survey import FAULTS, HARMLESS, simulate_mixed, simulate_survey
from emilab.workflows.analysis.source_suggestions import suggest_sources
from tests.learn.surveys import new_trainer, snapshot_of, train
from tests.projects import make_project

METHODS = ("fingerprint", "gaf-lbp")
LINE_METHODS = ("pulse-pattern", "pulse-forest")
READING = {
    "gis": ReadOptions(prps_hz=60),
    "acoustic": ReadOptions(),
    "defects": ReadOptions(rate_hz=1e6),
    "bearings": ReadOptions(rate_hz=12e3),
}
NO_FAULT = (*HARMLESS, "noise", "no_discharge", "an0")
SEED = 100  # The models were developed on other seeds.


def measured(name, shared=SHARED):
    """Return the set's recordings, each with its class."""
    folder, rows = shared / "data" / name, []
    for row in csv.DictReader((folder / "labels.csv").read_text("utf-8").splitlines()):
        (one,) = read_each(folder / row["file"], READING[name])
        details = one.details._replace(asset=row.get("asset", ""))
        rows.append((replace(one, name=row["file"], details=details), row["label"]))
    return rows


def fitted(rows, method, trainer=None):
    snapshot = snapshot_of(rows, harmless=NO_FAULT)
    return (trainer or new_trainer()).start(snapshot, Request(method), Progress()).model()


def judged(model, recordings):
    return [answer for one in recordings for answer in model.judge(one).values()]


def share(flags):
    return f"{np.mean(list(flags)):.1%}"


def ids(*names):
    return {class_id("emi", name) for name in names}


def beside_paper(what, ours, theirs):
    return Figure(what, ours, f"`gaf-lbp`: {theirs}")


def with_values(recording, values):
    return replace(recording, signals=(Signal("", values),))


def two_classes(rows, count, random):
    pairs = [pair for pair in combinations(rows, 2) if pair[0][1] != pair[1][1]]
    return [pairs[index] for index in random.permutation(len(pairs))[:count]]


def drawn(rows, count, seed):
    """Return `count` rows of each class, by lot."""
    order = [rows[index] for index in np.random.default_rng(seed).permutation(len(rows))]
    return [
        row
        for kind in sorted({kind for _, kind in rows})
        for row in [r for r in order if r[1] == kind][:count]
    ]


def gis():
    """Five folds by day. Nearly all noise is of one day, so half of it is learned and half laid over defects."""
    rows, random = measured("gis"), np.random.default_rng(SEED)
    noise, defects = [row for row in rows if row[1] == "noise"], [row for row in rows if row[1] != "noise"]
    days = sorted({one.details.asset for one, _ in defects})
    figures = {}
    for method in METHODS:
        trainer, (alone, under, both, right) = new_trainer(), ([], [], [], [])
        for fold in range(5):
            tested = [row for row in defects if row[0].details.asset in days[fold::5]]
            model = fitted([row for row in defects if row not in tested] + noise[::2], method, trainer)

            def named(one, other, model=model):
                values = np.maximum(one.signals[0].stored, other.signals[0].stored)
                return set(model.judge(with_values(one, values))[0].class_ids)

            alone += [{model.judge(one)[0].class_id} == ids(name) for one, name in tested]
            if method != "fingerprint":
                continue
            under += [ids(name) <= named(one, noise[1::2][n % 25][0]) for n, (one, name) in enumerate(tested)]
            for (one, name), (other, other_name) in two_classes(tested, len(tested), random):
                found = named(one, other) - ids("noise")
                both += [each <= found for each in (ids(name), ids(other_name))]
                right += [each in ids(name, other_name) for each in found]
        figures[method] = [share(each) for each in (alone, under, both, right) if each]
    alone, under, both, right = figures["fingerprint"]
    commonest = max(np.unique([name for _, name in defects], return_counts=True)[1]) / len(defects)
    theirs = f"{figures['gaf-lbp'][0]}; always the commonest: {commonest:.1%}"
    yield beside_paper(
        f"Measured `gis`: five defects named rightly on other days ({len(defects)})", alone, theirs
    )
    yield Figure("`gis`: a defect named under measured noise", under, f"Without noise: {alone}")
    yield Figure(
        "`gis`: each of two defects named; named ones right", f"{both}; {right}", "One answer: 50% at most"
    )


def waveforms(name):
    rows, random, errors, exact = measured(name), np.random.default_rng(SEED), [], []
    for method in METHODS:
        trainer, wrong = new_trainer(), []
        for draw in range(6):
            order = [rows[index] for index in np.random.default_rng(draw).permutation(len(rows))]
            few = drawn(rows, 3, draw)
            model, others = fitted(few, method, trainer), [row for row in order if row not in few][:40]
            wrong += [{each.class_id} != ids(kind) for one, kind in others for each in judged(model, [one])]
        errors.append(share(wrong))
    yield beside_paper(f"Measured `{name}`: errors with three recordings a class", *errors)
    trainer = new_trainer()
    for fold in range(5):
        model = fitted([row for row in rows if row not in rows[fold::5]], "fingerprint", trainer)
        for (one, kind), (other, other_kind) in two_classes(rows[fold::5], 60, random):
            first, second = (each.signals[0].values[: min(one.length, other.length)] for each in (one, other))
            second *= first.std() / second.std() * 10 ** (random.uniform(-6, 6) / 20)
            (answer,) = judged(model, [with_values(one, first + second)])
            exact.append(set(answer.class_ids) == ids(kind, other_kind))
    yield Figure(f"`{name}`: two added within ±6 dB, exactly both named", share(exact), "One answer: 0%")


def simulated():
    rows = [(one, name) for one, (name,) in simulate_survey("emi", 180, SEED, duration_s=3)]
    ours, theirs = (fitted(rows, method) for method in METHODS)

    def made(names, count, duration_s, unders=("",), brief=False):
        for number in range(count):
            during_s = (number * 0.37 % 9, number * 0.37 % 9 + 1) if brief else (0, np.inf)
            how = Circumstances(unders[number // len(names) % len(unders)], during_s)
            name, asset = names[number % len(names)], f"tested {number}"
            yield simulate_emi(name, SEED, asset=asset, duration_s=duration_s, circumstances=how)

    loud = ("Exciter", "Data modulation", "Process noise")
    tests = {
        "faults alone": list(made(FAULTS, 75, 3)),
        "faults under exciter, modulation or process noise": list(made(FAULTS, 150, 3, loud)),
        "faults for 1 s in 10": list(made(FAULTS, 75, 10, brief=True)),
        "faults for 1 s in 10, under any harmless source": list(made(FAULTS, 100, 10, HARMLESS, brief=True)),
        "harmless sources, alone and in pairs": list(made(HARMLESS, 100, 10, ("", *HARMLESS))),
    }
    harm = []
    for what, recordings in tests.items():
        answers, papers = judged(ours, recordings), judged(theirs, recordings[:40])
        harm += [each.harmful_probability for each in answers] * what.startswith("faults")
        figures = (share(each.is_harmful for each in found) for found in (answers, papers))
        yield beside_paper(f"Simulated {what}: called harmful", *figures)
    yield Figure("Those faults given 10% or less of harm", share(np.array(harm) <= 0.1))
    yield from sources(ours)
    yield from left_out(rows)


def sources(model):
    """A source's class is right if it is one of the recording's two."""
    single, right, hidden = [], [], []
    for recording, truths in simulate_mixed(60, SEED + 1, duration_s=5):
        answers = suggest_sources(model, recording, 0, recording_pulses(recording)[0], Progress()).values()
        accepted = [each.class_id for each in answers if len(each.found) == 1 and not each.unlike]
        single += [len(each.found) == 1 and not each.unlike for each in answers]
        right += [each in ids(*(truth.class_name for truth in truths)) for each in accepted]
        hidden += [all(each.is_cleared for each in answers)] * bool(answers)
    what = "Sources of simulated mixtures: given one class; that class is in the recording; all of a fault's cleared"
    yield Figure(what, "; ".join(map(share, (single, right, hidden))))


def left_out(rows):
    trainer = new_trainer()
    for count in (3, 20):
        answers = []
        for name in FAULTS:
            model = fitted([row for row in drawn(rows, count, 0) if row[1] != name], "fingerprint", trainer)
            answers += judged(model, [one for one, kind in rows if kind == name])
        figures = f"{share(each.is_cleared for each in answers)}; {share(each.unlike for each in answers)}"
        yield Figure(
            f"A simulated fault class left out, {count} labels of each other: cleared; unlike", figures
        )


def single_sources():
    """Each of five simulated draws is tested on another fifth of the assets. The rest are emilab's own scores."""
    rows = [(one, name) for one, (name,) in simulate_survey("emi", 270, SEED, duration_s=3)]
    assets = sorted({one.details.asset for one, _ in rows})
    captures = [
        (Recording((Signal("", each.counts),), antenna.RATE_HZ, each.name), "fault" if each.faulty else "an0")
        for each in antenna.captures()
    ]
    figures = []
    for method, line_method in zip(METHODS, LINE_METHODS, strict=True):
        trainer, errors = new_trainer(), []
        for count in (1, 3, 10):
            wrong = []
            for draw in range(5):
                tested = [row for row in rows if row[0].details.asset in assets[draw::5]]
                model = fitted(
                    drawn([row for row in rows if row not in tested], count, draw), method, trainer
                )
                wrong += [{model.judge(one)[0].class_id} != ids(name) for one, name in tested]
            errors.append(share(wrong))
        bearings = snapshot_of(measured("bearings"))
        stations = snapshot_of(captures, harmless=NO_FAULT, profile="line")
        errors += [
            f"{1 - train(*each)[0].accuracy:.1%}" for each in ((bearings, method), (stations, line_method))
        ]
        figures.append("; ".join(errors))
    what = "Errors on single sources: simulated with 1, 3 and 10 labels a class; `bearings`; `antenna`"
    yield Figure(what, figures[0], f"`gaf-lbp` and `pulse-forest`: {figures[1]}")


def lines():
    """Each measured background is an asset, and so stays in one fold."""
    backgrounds, rows = [capture for capture in antenna.captures() if not capture.faulty], []
    for number in range(2 * len(backgrounds)):
        capture, name = backgrounds[number // 2], LINE_CLASSES[number % len(LINE_CLASSES)]
        line = simulate_line(
            name, number, asset=capture.name, rate_hz=antenna.RATE_HZ, background=capture.counts
        )
        rows.append((line.recording, line.classes))
    with tempfile.TemporaryDirectory() as folder, make_project(Path(folder) / "project", rows) as project:
        scores = (train(project.snapshot, method)[0] for method in LINE_METHODS)
        ours, theirs = (
            f"{each.detection.missed}; {each.detection.false_alarms}; {1 - each.accuracy:.1%}"
            for each in scores
        )
    what = (
        f"{3 * len(rows)} simulated line phases on measured backgrounds: faults missed; false alarms; errors"
    )
    yield Figure(what, ours, f"`pulse-forest`: {theirs}")


def figures() -> Iterator[Figure]:
    yield from gis()
    yield from waveforms("acoustic")
    yield from waveforms("defects")
    yield from simulated()
    yield from lines()
    yield from single_sources()
