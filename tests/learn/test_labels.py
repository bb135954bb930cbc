"""Which labels train and which are scored, and what folds keep together."""

from dataclasses import replace

import numpy as np
import pytest

from emilab.core.profile import class_id
from emilab.core.progress import Progress
from emilab.core.recording import Recording, Signal
from emilab.learn.dataset import Mixture
from emilab.learn.examples import LabelIndex
from emilab.learn.results import Predictions, Request
from tests.learn.spy import tone, tones
from tests.learn.surveys import MemoryCache, describe, label, new_trainer, relabelled, snapshot_of, train

NAMES = ["low", "mid", "high"]


def examples_of(labels_for, recording=None, profile="emi"):
    """Each example's span, its targets for NAMES, and those for a method of one class."""
    recording = recording or tone("one", "low")
    snapshot, info = snapshot_of([(recording, None)], NAMES, ["low"], profile), describe(recording, profile)
    index = LabelIndex(profile, MemoryCache())
    index.update(relabelled(snapshot, {info.id: labels_for(info)}))
    return [
        (one.place.span, *(np.frombuffer(row, np.int8).tolist() for row in (one.targets, one.only_class)))
        for one in index.own[0].examples
    ]


@pytest.mark.parametrize(
    ("labels_for", "targets"),
    [
        (lambda info: [label(info, name, span=(0, info.length)) for name in ("low", "mid")], [1, 1, 0]),
        (
            lambda info: [
                *(label(info, name, span=(0, info.length)) for name in ("low", "mid")),
                label(info, "mid", expert="bob", id="bob's"),
            ],
            [-1, 1, 0],
        ),
        (lambda info: [label(info, "mid", source_id="s")], [-1, 1, -1]),
    ],
    ids=["mixed", "disputed in one class", "one source"],
)
def test_agreed_classes_train_and_undecided_ones_are_unknown(labels_for, targets):
    assert examples_of(labels_for) == [(None, targets, [])]


@pytest.mark.parametrize(("brief", "targets"), [("high", [0, 1, 1]), ("low", [0, 1, 0])])
def test_a_brief_span_leaves_a_line_phase_in_training(brief, targets):
    capture = Recording((Signal("", np.zeros(400_000, np.int8)),), 20e6, "capture")
    found = examples_of(
        lambda info: [label(info, "mid"), label(info, brief, span=(9000, 17_000))], capture, "line"
    )
    assert found == [(None, targets, [0, 1, 0])]


def test_the_default_learns_from_mixed_labels_and_a_papers_method_says_that_it_cannot():
    def both(name):
        low, high = (tone(f"{name} {pitch}", pitch, rows=10) for pitch in ("low", "high"))
        return replace(low, signals=(Signal("", low.signals[0].stored + high.signals[0].stored),))

    mixed, fresh = [both(str(number)) for number in range(5)], both("new")
    snapshot = snapshot_of(
        [*tones(5, ["low", "mid"], rows=10), *((one, None) for one in (*mixed, fresh))], NAMES
    )
    changes = {
        info.id: [label(info, name, span=(0, info.length)) for name in ("low", "high")]
        for info in map(describe, mixed)
    }
    scores, found = train(relabelled(snapshot, changes))
    assert set(found.of(describe(fresh).id, 0).class_ids) == {class_id("emi", "low"), class_id("emi", "high")}
    assert scores.confusion.sum(axis=1).tolist() == [10, 5, 5]
    notes = train(relabelled(snapshot, changes), "gaf-lbp")[0].notes
    assert (
        "5 labels could not be used. gaf-lbp learns only from signals that have exactly one class." in notes
    )


def test_a_g1_at_each_site_is_an_asset_of_its_own(spy):
    # Each machine has a pitch of its own, so only a leak can score.
    pitches = np.random.default_rng(0).permutation(np.arange(300, 3800, 400)).tolist()
    rows = [
        (tone(f"{pitch} {n}", pitch, site=f"Site {pitch}", asset="G1"), "abc"[k % 3])
        for k, pitch in enumerate(pitches)
        for n in range(3)
    ]
    scores, _ = train(snapshot_of(rows), "spy")
    assert (scores.headline_optimistic, len(set(scores.headline.groups)), scores.accuracy < 0.5) == (
        False,
        9,
        True,
    )


def test_a_computed_recording_shares_its_parents_fold(spy):
    rows = tones(6)
    children = [(tone(f"of {one.name}", name, parent=describe(one).id), name) for one, name in rows]
    tests = train(snapshot_of([*rows, *children]), "spy")[0].held_out
    fold = {place.recording_id: number for place, number in zip(tests.places, tests.folds, strict=True)}
    assert all(fold[describe(child).id] == fold[child.details.parent] for child, _ in children)


@pytest.mark.parametrize("how", [{"origin": "accepted"}, {"suggestion_seen": True}])
def test_accepting_the_models_own_suggestions_cannot_move_the_headline(spy, how):
    random = np.random.default_rng(0)
    recordings = [tone(str(n), int(pitch)) for n, pitch in enumerate(random.uniform(200, 3800, 108))]
    by_lot = snapshot_of([(one, "abc"[n % 3] if n < 18 else None) for n, one in enumerate(recordings)])
    before, found = train(by_lot, "spy")
    names = {item.id: item.name for item in found.classes}
    accepted = {
        info.id: [label(info, names[found.of(info.id, 0).class_id], **how)]
        for info in map(describe, recordings[18:])
    }
    after, found = train(relabelled(by_lot, accepted), "spy")
    assert (after.accuracy, after.tested, len(found.independent.places)) == (before.accuracy, 18, 18)
    assert after.confusion.sum() == 108 and after.confusion.trace() / 108 > after.accuracy + 0.15
    assert after.notes[0].startswith("90 of the 108 labels were given with a suggestion in view.")


def test_the_matrix_counts_what_the_list_suggests():
    snapshot = snapshot_of([*tones(6), (tone("odd", "mid"), "low")], harmless=["low"])
    scores, found = train(snapshot)
    counts = np.zeros((3, 3), int)
    for key, (given,) in snapshot.labels.items():
        counts[scores.class_ids.index(given.class_id), scores.class_ids.index(found.of(key, 0).class_id)] += 1
    assert counts.tolist() == scores.confusion.tolist()
    assert scores.unlike_counts.sum() == sum(found.of(key, 0).unlike for key in snapshot.labels)


def test_mixtures_catch_up_behind_the_first_scores_and_stay_in_their_training_fold(spy, monkeypatch):
    def plan(_, data):
        return [Mixture((index, (index + 1) % len(data)), "") for index in range(len(data))]

    monkeypatch.setattr(spy.Spy, "plan_mixtures", plan)
    monkeypatch.setattr(spy.Spy, "mix", lambda _, parents, recipe: parents[1])
    snapshot, trainer = snapshot_of(tones()), new_trainer()
    first = list(trainer.run(snapshot, Request("spy"), Progress(), superseded=lambda: True))
    assert isinstance(first[-1], Predictions) and not any(data.mixtures for data in spy.fitted)
    train(snapshot, "spy", trainer=trainer)
    assert max(len(data.mixtures) for data in spy.fitted) == 15 == len(spy.extracted) - 15
    for data in spy.fitted:
        assert all(np.array_equal(bag.rows, data.bags[one.parents[1]].rows) for one, bag in data.mixtures)
