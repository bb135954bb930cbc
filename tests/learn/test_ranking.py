from dataclasses import replace

import numpy as np
import pytest

from emilab.core.profile import class_id
from emilab.core.recording import Details
from emilab.learn import ranking
from emilab.simulate.emi import simulate_emi
from tests.learn.spy import tone, tones
from tests.learn.surveys import describe, snapshot_of, train

NEW = {
    "low": "low",
    "low too": "low",
    "mid": "mid",
    "strange": "top",
    "strange too": "top",
    "between": ["low", "mid"],
}


def key(name):
    return describe(tone(name, "low")).id


@pytest.fixture
def suggestions(spy):
    """One harmful recording is labelled harmless."""
    rows = [
        *tones(30),
        (tone("mistake", "mid"), "low"),
        *((tone(name, pitch), None) for name, pitch in NEW.items()),
    ]
    return train(snapshot_of(rows, harmless=["low"]), "spy")[1]


def test_the_most_useful_are_the_unfamiliar_and_the_doubtful(suggestions):
    order = ranking.most_useful_first(suggestions)
    assert sorted(order) == sorted(map(key, NEW))
    assert order[0] in (key("strange"), key("strange too"))
    assert set(order[:3]) == {key("strange"), key("strange too"), key("between")}


def test_the_first_picks_are_not_all_of_one_kind():
    points = np.array([[10.0], [10.1], [-4], [1]], np.float32)
    assert ranking.farthest_first(points, np.zeros((1, 1), np.float32), np.ones(4)).tolist() == [1, 2, 3, 0]


def test_triage_counts_held_out_labels_and_orders_by_harm(suggestions):
    found = ranking.triage(suggestions, 0.9)
    assert tuple(found.held_out) == (60, 0, 1, 30)
    assert (
        {place.recording_id for place in found.flagged}
        == {key(name) for name in NEW if suggestions.of(key(name), 0).harmful_probability >= 0.9}
        != set()
    )
    assert found.held_out.false_alarms_per_1000 == pytest.approx(1000 / 31)
    order = ranking.most_harmful_first(suggestions)
    assert order.index(key("mid")) < order.index(key("strange")) < order.index(key("low"))


def test_the_preview_takes_only_sure_unlabelled_signals(suggestions):
    preview = ranking.bulk_preview(suggestions, 0.9)
    accepted = {
        place.recording_id: name for place, name in zip(preview.places, preview.class_ids, strict=True)
    }
    assert accepted == {key(name): (class_id("emi", NEW[name]),) for name in ("low", "low too", "mid")}
    doubts = {name: 1 - suggestions.of(key(name), 0).probability for name in ("low", "low too", "mid")}
    assert preview.expected_errors == pytest.approx(max(sum(doubts.values()), 3 / preview.tested))
    assert preview.expected_missed_faults == pytest.approx(
        sum(suggestions.of(key(name), 0).harmful_probability for name in ("low", "low too"))
    )
    assert preview.tested_wrong == 1
    assert key("strange") not in {place.recording_id for place in ranking.bulk_preview(suggestions, 0).places}


def test_the_wrong_label_is_the_first_suspect(suggestions):
    assert ranking.suspect_labels(suggestions)[0].recording_id == key("mistake")


def test_similar_signals_are_other_labelled_ones_nearest_first(suggestions):
    similar = ranking.most_similar(suggestions, key("high 3"), 0)
    assert [one.class_id for one in similar] == [class_id("emi", "high")] * 5
    assert key("high 3") not in {one.place.recording_id for one in similar}
    assert np.all(np.diff([one.distance for one in similar]) >= 0)


def test_a_mislabelled_signal_is_shown_what_it_really_resembles():
    names = ["PD", "Exciter", "Random noise"] * 4
    rows = [
        (replace(simulate_emi(name, n, duration_s=1), name=str(n), details=Details()), name)
        for n, name in enumerate(names)
    ]
    _, found = train(snapshot_of([*rows[:7], (rows[7][0], "PD"), *rows[8:]]))
    assert ranking.most_similar(found, key("7"), 0)[0].class_id == class_id("emi", "Exciter")


def test_only_signals_of_one_model_are_compared(spy):
    slow = tones(2, prefix="slow ", rate_hz=4000)
    _, found = train(
        snapshot_of([*tones(), *slow, (tone("new", "mid", rate_hz=4000), None), (tone("fast", "low"), None)]),
        "spy",
    )
    similar = ranking.most_similar(found, key("new"), 0, 20)
    assert {one.place.recording_id for one in similar} == {describe(one).id for one, _ in slow}
    assert similar[0].class_id == class_id("emi", "mid")
    assert set(ranking.most_useful_first(found)) == {key("new"), key("fast")}


def test_without_a_model_there_is_no_advice(spy):
    _, none = train(snapshot_of([(tone("a", "low"), None)]), "spy")
    assert (
        ranking.most_useful_first(none)
        == ranking.most_harmful_first(none)
        == ranking.suspect_labels(none)
        == []
    )
    assert ranking.bulk_preview(none, 0.9).places == ranking.most_similar(none, key("a"), 0) == []
    assert ranking.triage(none, 0.5).held_out.recall is None
