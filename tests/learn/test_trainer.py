from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from emilab.core.errors import Cancelled, EmilabError
from emilab.core.profile import class_id
from emilab.core.progress import Progress
from emilab.learn.examples import Earlier
from emilab.learn.results import NotEnoughLabels, Predictions, Request
from emilab.learn.scores import Scores
from emilab.learn.training import trainer as trainer_module
from tests.learn.spy import ROW, tone, tones
from tests.learn.surveys import MemoryCache, describe, label, new_trainer, relabelled, snapshot_of, train

pytestmark = pytest.mark.usefixtures("spy")


def on_assets(assets=4, classes=("low", "mid", "high")):
    return [row for asset in range(assets) for row in tones(2, classes, f"{asset} ", asset=f"T{asset}")]


def suggested(suggestions, recording):
    return suggestions.of(describe(recording).id, 0)


def names(snapshot, scores):
    return [snapshot.classes[key].name for key in scores.class_ids]


def test_the_matrix_fills_fold_by_fold_and_suggestions_follow():
    fresh = tone("new", "mid")
    snapshot = snapshot_of([*tones(), (fresh, None)])
    *folds, suggestions = new_trainer().run(snapshot, Request("spy"), Progress())
    assert [scores.confusion.sum() for scores in folds] == [3, 6, 9, 12, 15]
    assert folds[-1].confusion.tolist() == [[5, 0, 0], [0, 5, 0], [0, 0, 5]]
    assert (folds[-1].split, folds[-1].finished, suggestions.revision) == (
        "recording",
        True,
        snapshot.revision,
    )
    assert suggested(suggestions, fresh).class_id == class_id("emi", "mid")
    assert suggestions.labelled.sum() == 15 == len(suggestions.signals) - 1


def test_no_model_judges_a_recording_or_an_asset_that_it_has_seen(spy):
    rows = [*on_assets(), (tone("mixed", ["low", "mid"], asset="t 1"), None)]
    snapshot, info = snapshot_of(rows), describe(rows[-1][0])
    scores, suggestions = train(
        relabelled(snapshot, {info.id: [label(info, "low", span=(0, 4 * ROW))]}), "spy"
    )
    assert (scores.split, scores.fold_count, len(suggestions.signals)) == ("asset", 4, len(rows))
    assert len(spy.judged) > 4
    for sides in spy.judged:
        seen, tested = (
            {snapshot.recordings[bag.recording_id].details.asset[-1] for bag in side} for side in sides
        )
        assert not seen & tested


def test_a_label_cannot_sway_the_probabilities_of_its_own_fold(spy, monkeypatch):
    monkeypatch.setattr(spy.Spy, "multi_label", True)
    rows = on_assets(classes=("low", "mid"))
    rows += [(tone(f"extra {number}", "low", asset="T0"), "low") for number in range(3)]
    wrong = [(recording, "mid" if "extra" in recording.name else name) for recording, name in rows]
    before, after = (train(snapshot_of(each), "spy")[1] for each in (rows, wrong))
    assert suggested(before, rows[0][0]) == suggested(after, rows[0][0])
    assert suggested(before, rows[4][0]) != suggested(after, rows[4][0])


def test_a_changed_label_recomputes_no_feature_and_equals_a_fresh_start(spy):
    cache, snapshot = MemoryCache(), snapshot_of(on_assets())
    trainer = new_trainer(cache)
    train(snapshot, "spy", trainer=trainer)
    assert len(spy.extracted) == 24
    changed = relabelled(snapshot, {next(iter(snapshot.recordings)): "high"})
    backwards = replace(changed, recordings=dict(reversed(changed.recordings.items())))
    updated, fresh = (
        train(changed, "spy", trainer=trainer),
        train(backwards, "spy", trainer=new_trainer(cache)),
    )
    assert len(spy.extracted) == 24
    assert updated[0].accuracy == fresh[0].accuracy == 23 / 24
    for key in changed.recordings:
        assert updated[1].of(key, 0).probability == pytest.approx(fresh[1].of(key, 0).probability)


def test_rare_classes_are_tested_optimistically_and_leave_the_headline_alone():
    # Each asset has a pitch of its own, so only a leak can score.
    pitches = np.random.default_rng(0).permutation(np.arange(300, 3800, 400)).tolist()
    rows = [
        (tone(f"{pitch} {n}", pitch, asset=str(pitch)), "abc"[k % 3])
        for k, pitch in enumerate(pitches)
        for n in range(3)
    ]
    assert train(snapshot_of(rows), "spy", "segment")[0].accuracy == 1
    rare = [(tone(f"rare {n}", 3900, asset="X"), "one asset") for n in range(2)]
    snapshot = snapshot_of([*rows, *rare, (tone("lone", 100, asset="Y"), "one recording")])
    scores, _ = train(snapshot, "spy")
    assert (scores.split, scores.headline_optimistic, scores.tested) == ("asset", False, 27)
    assert scores.accuracy <= train(snapshot_of(rows), "spy")[0].accuracy < 0.5
    by_name = dict(zip(names(snapshot, scores), scores.by_class, strict=True))
    assert (by_name["one asset"].recall, by_name["one recording"].recall, by_name["a"].optimistic) == (
        1,
        1,
        "",
    )
    assert "by recording" in by_name["one asset"].optimistic
    assert "later stretch" in by_name["one recording"].optimistic


def test_a_lone_recording_that_cannot_be_halved_is_not_said_to_be_tested():
    snapshot = snapshot_of([*on_assets(), (tone("lone", 100, rows=0.5, asset="Y"), "brief")])
    scores, _ = train(snapshot, "spy")
    row = dict(zip(names(snapshot, scores), scores.by_class, strict=True))["brief"]
    assert not row.tested and "too short to test" in row.optimistic
    assert "Not tested yet: brief. Label another recording of each." in scores.notes


def test_with_each_class_on_one_asset_the_headline_is_marked_and_other_assets_get_no_confidence():
    here, elsewhere = tone("here", "low", asset="low"), tone("elsewhere", "low", asset="new")
    rows = [row for name in ("low", "mid") for row in tones(25, [name], asset=name)]
    scores, suggestions = train(snapshot_of([*rows, (here, None), (elsewhere, None)]), "spy")
    assert (scores.split, scores.headline_optimistic, scores.accuracy) == ("recording", True, 1)
    assert (
        suggested(suggestions, elsewhere).probability <= 0.75 < 0.9 < suggested(suggestions, here).probability
    )


def test_a_site_split_keeps_sites_whole(spy):
    rows = [
        (replace(one, details=one.details._replace(site="NS"[int(one.name[0]) % 2])), name)
        for one, name in on_assets()
    ]
    snapshot = snapshot_of(rows)
    *_, scores = new_trainer().start(snapshot, Request("spy", "site"), Progress()).test()
    assert (scores.split, scores.fold_count) == ("site", 2)
    for sides in spy.judged:
        seen, tested = (
            {snapshot.recordings[item.recording_id].details.site for item in side} for side in sides
        )
        assert not seen & tested


def test_the_papers_protocols_are_marked_and_suggestions_stay_honest():
    snapshot = snapshot_of(on_assets())
    (shuffled, suggestions), (holdout, _) = (
        train(snapshot, "spy", split) for split in ("segment", "holdout")
    )
    assert (shuffled.fold_count, shuffled.confusion.sum(), shuffled.headline_optimistic) == (10, 4 * 24, True)
    assert (holdout.fold_count, holdout.confusion.sum(axis=1).tolist()) == (1, [2, 2, 2])
    assert np.array_equal(suggestions.answers.probabilities, train(snapshot, "spy")[1].answers.probabilities)


def test_it_says_what_is_needed_and_suggests_from_one_label_in_each_of_two_classes():
    low, mid, other, same = (
        tone("a", "low", rows=0.5),
        tone("b", "mid", rows=0.5),
        tone("c", "mid"),
        tone("d", "low"),
    )
    needs, suggestions = train(snapshot_of([(low, None)]), "spy")
    assert isinstance(needs, NotEnoughLabels)
    assert "two classes" in needs.text
    assert "two classes" in suggestions.why_none(describe(low).id, 0)
    needs, suggestions = train(snapshot_of([(low, "low"), (same, None), (other, None)]), "spy")
    assert "Only low has labels" in needs.text
    assert suggestions.most_useful == [describe(other).id, describe(same).id]
    needs, suggestions = train(snapshot_of([(low, "low"), (mid, "mid"), (other, None)]), "spy")
    assert "second recording" in needs.text
    assert suggested(suggestions, other).class_id == class_id("emi", "mid")
    assert suggested(suggestions, other).probability <= 0.75
    assert suggested(suggestions, low) is None
    assert "another recording" in suggestions.why_none(describe(low).id, 0)


def test_bulk_unsure_disputed_and_retired_labels_are_not_trained_on(spy):
    extras = [tone(f"extra {number}", "low") for number in range(4)]
    snapshot = snapshot_of([*tones(), *((one, None) for one in extras)], ["low", "mid", "high", "old"])
    old = snapshot.classes[class_id("emi", "old")]
    snapshot = replace(snapshot, classes={**snapshot.classes, old.id: old._replace(retired=True)})
    a, b, c, d = map(describe, extras)
    changes = {
        a.id: [label(a, "mid", origin="bulk")],
        b.id: [label(b, "mid", certainty="unsure")],
        c.id: [label(c, "mid"), label(c, "high", expert="bob")],
        d.id: "old",
    }
    scores, suggestions = train(relabelled(snapshot, changes), "spy")
    assert (scores.confusion.sum(), scores.accuracy) == (15, 1)
    assert not {item.recording_id for training, _ in spy.judged for item in training} & changes.keys()
    assert all(
        f"1 {kind}" in scores.notes[0] for kind in ("accepted in bulk", "unsure", "disputed", "of a retired")
    )
    assert suggestions.of(a.id, 0).class_id == class_id("emi", "low")


def test_a_missing_or_unusable_signal_costs_only_itself_and_may_come_back():
    lost, flat = tone("lost", "low"), tone("flat", "low", gain=0)
    whole = snapshot_of([*tones(), (lost, "low"), (flat, "low")])

    def load(info):
        if info.name in missing:
            raise EmilabError("The samples are missing.")
        return whole.load(info)

    missing, snapshot, trainer = {"lost"}, replace(whole, files=SimpleNamespace(load=load)), new_trainer()
    scores, suggestions = train(snapshot, "spy", trainer=trainer)
    assert scores.confusion.sum() == 15
    assert "1 label could not be used. The samples are missing." in scores.notes
    assert "1 label could not be used. It is silent: all its samples are equal." in scores.notes
    assert suggestions.why_none(describe(lost).id, 0) == "The samples are missing."
    assert "silent" in suggestions.why_none(describe(flat).id, 0)
    missing.clear()
    assert train(snapshot, "spy", trainer=trainer)[0].confusion.sum() == 16


def test_cancelling_loses_no_analysis(spy):
    snapshot, trainer = snapshot_of(tones()), new_trainer()
    progress = Progress(lambda done, *_: done == 6 and progress.cancel())
    with pytest.raises(Cancelled):
        list(trainer.run(snapshot, Request("spy"), progress))
    assert len(spy.extracted) == 6
    assert train(snapshot, "spy", trainer=trainer)[0].accuracy == 1
    assert len(spy.extracted) == 15


def test_suggestions_come_while_a_long_analysis_runs(monkeypatch):
    monkeypatch.setattr(trainer_module, "_SECONDS_BETWEEN_PREDICTIONS", -1)
    snapshot = snapshot_of([*tones(), *((one, None) for one, _ in tones(2, prefix="new"))])
    results = [
        one for one in new_trainer().run(snapshot, Request("spy"), Progress()) if not isinstance(one, Scores)
    ]
    assert all(isinstance(one, Predictions) for one in results)
    assert [(one.pending, len(one.signals)) for one in (results[0], results[-1])] == [(5, 16), (0, 21)]


def test_an_earlier_project_teaches_but_is_never_listed_or_scored(spy):
    earlier = snapshot_of([*tones(), *tones(2, ["top"])])
    both, fresh = tones()[0][0], tone("fresh", "mid")
    ours = snapshot_of([(both, None), (fresh, None), (tone("own", "high"), "high")], ["low", "MID", "high"])
    mid = ours.classes[class_id("emi", "mid")]._replace(id="renamed to this")
    ours = replace(
        ours,
        classes={
            key: item for key, item in {**ours.classes, mid.id: mid}.items() if key != class_id("emi", "mid")
        },
    )
    theirs = MemoryCache()
    scores, suggestions = train(ours, "spy", earlier=[Earlier(earlier, theirs)])
    assert suggested(suggestions, fresh).class_id == "renamed to this"
    assert (scores.confusion.sum(), scores.accuracy, scores.headline.rare.any()) == (1, 1, False)
    assert {key for key, _ in suggestions.signals} == ours.recordings.keys()
    assert len(suggestions.held_out.places) == 1
    taught = {item.recording_id for training, _ in spy.judged for item in training}
    assert (len(taught), describe(both).id in taught, theirs) == (15, False, {})
