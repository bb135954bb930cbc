"""Spans, lengths, sample rates, levels and simulated recordings, as the trainer treats them."""

from dataclasses import replace

import numpy as np
import pytest

from emilab.core.profile import class_id
from emilab.core.progress import Progress
from emilab.core.recording import Recording, Signal, Span
from emilab.learn import extraction
from emilab.learn.methods.base import Options
from emilab.simulate.line import simulate_line
from tests.learn.spy import RATE_HZ, ROW, tone, tones
from tests.learn.surveys import describe, label, new_trainer, relabelled, snapshot_of, train

pytestmark = pytest.mark.usefixtures("spy")


def suggestion_for(recording, rows):
    return train(snapshot_of([*rows, (recording, None)]), "spy")[1].of(describe(recording).id, 0)


def test_a_span_is_analysed_by_itself_or_reported_as_too_short(spy):
    mixed = tone("mixed", ["low", "mid", "high"])
    info = describe(mixed)
    spans = {"low": (0, 4 * ROW), "mid": (4 * ROW + 300, 4 * ROW + 550), "high": (9 * ROW, 9 * ROW + 50)}
    labels = [label(info, name, span=span) for name, span in spans.items()]
    scores, suggestions = train(relabelled(snapshot_of([*tones(), (mixed, None)]), {info.id: labels}), "spy")
    assert {place.span for place in scores.held_out.places} == {None, spans["low"], spans["mid"]}
    assert scores.accuracy == 1
    assert "1 label could not be used. The spy needs 200" in scores.notes[0]
    assert sorted(one.length for one in spy.extracted if one.name == "mixed") == [50, 250, 4 * ROW, 12 * ROW]
    judged = suggestions.model_for(info.id).judge(mixed, span=Span(8 * ROW, 12 * ROW))
    assert judged[0].class_ids == (class_id("emi", "high"),)


def test_a_long_recording_weighs_as_much_as_a_short_one():
    def with_one_of(rows):
        return [*tones(3, ["low"]), (tone("odd", "mid", rows=rows), "low"), *tones(3, ["high"])]

    short, long = (suggestion_for(tone("new", "low"), with_one_of(rows)) for rows in (4, 600))
    assert long.probabilities == pytest.approx(short.probabilities, abs=0.005)


@pytest.mark.parametrize("rate_hz", [RATE_HZ, 11025, 3 * RATE_HZ])
def test_a_long_recording_in_pieces_gives_the_rows_of_the_whole(monkeypatch, rate_hz):
    recording, recipe = (
        tone("long", ["low", "high"], 17, rate_hz),
        extraction.ExtractionPlan("spy", Options(), RATE_HZ, None),
    )
    (whole,) = extraction.extract(recording, recipe, None, Progress())
    monkeypatch.setattr(extraction, "_PIECE_SAMPLES", 4000)
    (pieces,) = extraction.extract(recording, recipe, None, Progress())
    assert np.abs(whole.spans[:, 0] - np.arange(34) * ROW * rate_hz / RATE_HZ).max() <= 1
    assert np.abs(pieces.spans - whole.spans).max() <= 2
    assert pieces.rows == pytest.approx(whole.rows, abs=0.02)


def test_faster_recordings_are_resampled_to_the_commonest_rate(spy):
    scores, _ = train(snapshot_of([*tones(2, prefix="fast", rate_hz=22050), *tones()]), "spy")
    assert (scores.rate_hz, scores.accuracy, scores.confusion.sum()) == (RATE_HZ, 1, 21)
    assert {one.rate_hz for one in spy.extracted} == {RATE_HZ}


def test_rates_that_differ_in_their_last_digits_are_one():
    rows = [(replace(one, rate_hz=RATE_HZ + index * 1e-4), name) for index, (one, name) in enumerate(tones())]
    scores, _ = train(snapshot_of(rows), "spy")
    assert (scores.rate_hz, scores.fold_count, len(scores.notes)) == (RATE_HZ, 5, 1)


def test_a_slow_recording_is_judged_and_scored_on_the_band_that_it_shares():
    slow = tone("slow", "mid", rate_hz=RATE_HZ / 2)
    assert suggestion_for(slow, tones()).class_id == class_id("emi", "mid")
    scores, _ = train(snapshot_of([*tones(), (slow, "mid")]), "spy")
    assert (scores.rate_hz, scores.accuracy, scores.confusion.sum()) == (RATE_HZ, 1, 16)
    assert "4 kHz" in scores.notes[0]


def test_a_class_recorded_a_little_slower_lowers_the_working_rate():
    rows = [*tones(classes=("low", "mid")), *tones(3, ["high"], rate_hz=7000)]
    assert suggestion_for(tone("new", "high"), rows).class_id == class_id("emi", "high")


def test_a_class_recorded_much_slower_lowers_the_rate_unless_it_is_a_stray_file():
    rows, fresh = tones(10, ("mid", "high")), tone("new", "low")
    assert suggestion_for(fresh, [*rows, *tones(5, ["low"], rate_hz=4000)]).class_id == class_id("emi", "low")
    scores, _ = train(snapshot_of([*rows, *tones(1, ["low"], rate_hz=4000)]), "spy")
    assert scores.rate_hz == RATE_HZ
    assert "Never suggested at 8 kHz, being labelled only in slower recordings: low." in scores.notes


def test_one_recording_without_a_unit_does_not_cost_the_others_their_levels():
    gains = {"weak": 1, "strong": 100}
    rows = [
        (tone(f"{name} {n}", "low", gain=gain, unit="mV"), name)
        for name, gain in gains.items()
        for n in range(10)
    ]
    scores, _ = train(snapshot_of([*rows, (tone("counts", "low", gain=1e4), "weak")]), "spy")
    right = {place.recording_id for place in scores.cell(0, 0) + scores.cell(1, 1)}
    assert right >= {describe(one).id for one, _ in rows}
    assert (scores.confusion.sum(), "Levels were ignored" in scores.notes[0]) == (21, True)


def test_a_phase_gets_one_suggestion_alone_or_beside_others_once_both_kinds_meet():
    def capture(name, seed, apart):
        recording, names, _ = simulate_line(name, seed)
        phases = [recording.signals[names.index(name)]] if apart else recording.signals
        return Recording(tuple(phases), recording.rate_hz, f"{seed} {apart}"), name

    rows = [capture(name, seed, False) for seed, name in enumerate(["an0", "an3"] * 2)]
    rows.append(capture("an0", 5, True))
    three, _ = capture("an3", 9, False)
    alone = replace(three, signals=three.signals[1:2], name="alone")
    scores, found = train(snapshot_of([*rows, (three, None), (alone, None)], profile="line"), "pulse-pattern")
    assert found.of(describe(alone).id, 0).probabilities == pytest.approx(
        found.of(describe(three).id, 1).probabilities
    )
    assert "Each phase was judged by itself" in scores.notes[0]


def test_a_dead_sensor_is_not_called_a_healthy_line():
    dead = Recording((Signal("", np.full(400_000, 3, np.int8)),), 20e6)
    (rows,) = extraction.extract(
        dead, extraction.ExtractionPlan("pulse-pattern", Options(), None, None), None, Progress()
    )
    assert (len(rows.rows), "silent" in rows.reason) == (0, True)


def test_voltages_are_converted_and_a_relative_level_is_never_compared_with_them():
    rows = [
        (tone(f"{name} {number}", "low", gain=gain, unit="mV"), name)
        for name, gain in (("weak", 1), ("strong", 100))
        for number in range(15)
    ]
    strong = suggestion_for(tone("volts", "low", gain=0.1, unit="V"), rows)
    assert (strong.class_id, strong.probability > 0.9) == (class_id("emi", "strong"), True)
    relative = [suggestion_for(tone("counts", "low", gain=gain), rows).probability for gain in (1e3, 1e5)]
    assert relative[0] == pytest.approx(relative[1], abs=1e-3)
    assert relative[0] < 0.8


def test_a_changed_rate_or_calibration_is_analysed_again_but_a_changed_asset_is_not(spy):
    snapshot, trainer = snapshot_of(tones()), new_trainer()
    train(snapshot, "spy", trainer=trainer)
    info = next(iter(snapshot.recordings.values()))
    for changed, count in (
        (info._replace(details=info.details._replace(asset="T9")), 15),
        (info._replace(details=info.details._replace(microvolts_per_unit=3.0)), 16),
        (info._replace(rate_hz=2 * RATE_HZ), 17),
    ):
        train(replace(snapshot, recordings={**snapshot.recordings, info.id: changed}), "spy", trainer=trainer)
        assert len(spy.extracted) == count


def test_simulated_recordings_never_teach_or_score_measured_ones():
    simulated, measured = tones(prefix="simulated", simulated=True), tone("measured", "low")
    scores, suggestions = train(snapshot_of([*simulated, (measured, None)]), "spy")
    assert scores.simulated
    assert "Simulated recordings never" in suggestions.why_none(describe(measured).id, 0)
    scores, suggestions = train(
        snapshot_of([*simulated, *tones(3, ["mid", "high"]), (measured, None)]), "spy"
    )
    assert (scores.simulated, scores.confusion.sum()) == (False, 6)
    assert suggestions.of(describe(measured).id, 0).probabilities[class_id("emi", "low")] == 0
