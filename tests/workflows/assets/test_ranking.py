import os
import time
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest

from emilab.core.asset import Asset, Conditions, Visit
from emilab.core.label import now
from emilab.core.progress import Progress
from emilab.core.recording import Details, Recording, Signal
from emilab.core.source import Source
from emilab.learn.parallel import Cores
from emilab.project import edits
from emilab.simulate.emi import Circumstances, simulate_emi
from emilab.workflows.assets.assessments import assess
from emilab.workflows.assets.ranking import Ranker
from emilab.workflows.assets.trends import measured_trends
from emilab.workflows.watching.journal import Journal
from tests.projects import infos_of, make_label, make_project
from tests.visits import FAULT_SAMPLES, JUNE, MARCH, SEPTEMBER, ranked, suggesting, taken

G1 = Asset("South", "G1")


@pytest.fixture
def survey(tmp_path):
    opened = []

    def make(*rows, profile=None):
        opened.append(make_project(tmp_path / str(len(opened)), rows, profile=profile))
        return opened[-1]

    yield make
    for project in opened:
        project.close()


def told(status):
    return [(each.name(), each.change_text) for each in status.findings]


def two_visits(asset, before, after, **details):
    return [(taken(asset, MARCH, before[0]), before[1]), (taken(asset, JUNE, after[0], **details), after[1])]


def label(project, info, name, **fields):
    project.commit("Label", [edits.put_label(make_label(project, info, name, **fields))])


def test_a_rising_fault_leads_and_a_loud_harmless_carrier_comes_last(survey):
    project = survey(
        *two_visits("North/Carrier", (60, "Data modulation"), (90, "Data modulation")),
        *two_visits("North/Mended", (70, "Arcing"), (None, "Random noise")),
        *two_visits("North/Unseen", (50, None), (50, None)),
        *two_visits("North/Minor", (30, "Minor PD"), (31, "Minor PD")),
        *two_visits("North/Easing", (75, "PD"), (65, "PD")),
        *two_visits("North/G1", (None, "Random noise"), (50, "Corona")),
        *two_visits("South/G1", (45, "PD"), (61, "PD")),
    )
    ranking = ranked(project)
    assert [("/".join(each.asset), told(each)) for each in ranking.assets] == [
        ("South/G1", [("PD", "▲ 16 dB")]),
        ("North/G1", [("Corona", "new")]),
        ("North/Easing", [("PD", "▼ 10 dB")]),
        ("North/Minor", [("Minor PD", "steady")]),
        ("North/Unseen", [("Not judged", "steady")]),
        ("North/Mended", [("Arcing", "gone")]),
        ("North/Carrier", []),
    ]
    assert ranking.assets[0].leading.level.decibels == pytest.approx(61, abs=0.2)
    assert list(ranking.sites) == ["South", "North"]
    assert not any(each.severity for each in ranking.assets)
    then = ranked(project, day="2026-04-01").assets
    assert (then[0].visit, told(then[0])) == ((("North", "Easing"), MARCH), [("PD", "not compared")])


@pytest.mark.parametrize(
    ("labelled", "model", "name"),
    [
        (None, None, "PD before, now not judged"),
        (None, "unlike", "PD before, now unlike anything labelled"),
        ({"span": (0, 1200)}, "Exciter", "PD before, now partly labelled"),
        ({"source_id": "one"}, None, "PD before, now partly labelled"),
        ({"certainty": "unsure"}, None, "PD before, now partly labelled"),
    ],
)
def test_what_nobody_cleared_is_neither_gone_nor_harmless(survey, labelled, model, name):
    project = survey(
        (taken("South/G1", MARCH, 45), "PD"),
        (taken("South/G1", JUNE, 45), None),
        (taken("South/G1", SEPTEMBER, 45), None),
        (taken("South/T1", SEPTEMBER, 45), None),
    )
    latest = infos_of(project)[2:]
    for info in latest if labelled else ():
        label(project, info, "Exciter", **labelled)
    predictions = [suggesting(project, {(info, 0): model for info in latest})] if model else []
    carried, fresh = ranked(project, *predictions).assets
    assert (told(carried), carried.classes) == ([(name, "steady")], [])
    assert told(fresh) == [(name.partition("now ")[2].capitalize(), "not compared")]


def test_suggestions_count_but_never_read_as_labels(survey):
    project = survey(
        *two_visits("A/Rising", (45, "PD"), (61, None)),
        *two_visits("A/Cleared", (45, "PD"), (None, None)),
        *two_visits("A/Overruled", (45, "Exciter"), (45, "Exciter")),
        (taken("A/Bulk", JUNE, 40), None),
    )
    infos = infos_of(project)
    label(project, infos[6], "Corona", origin="bulk")
    model = suggesting(project, {(infos[1], 0): "PD", (infos[3], 0): "Random noise", (infos[5], 0): "PD"})
    assert [told(each) for each in ranked(project, model).assets] == [
        [("PD (suggested)", "▲ 16 dB")],
        [("Corona (suggested)", "not compared")],
        [("PD", "likely gone")],
        [],
    ]


def test_a_fault_that_the_model_calls_by_another_class_is_neither_new_nor_gone(survey):
    project = survey(*two_visits("A/T1", (45, "PD"), (45, None)))
    (status,) = ranked(project, suggesting(project, {(infos_of(project)[1], 0): "Corona"})).assets
    assert told(status) == [("Corona (suggested)", "steady")]
    assert "was called PD on 2 Mar 2026" in str(status.notes[0])


def test_a_model_cannot_clear_a_fault_whose_level_rose(survey):
    project = survey(*two_visits("A/T1", (45, "PD"), (57, None)))
    (status,) = ranked(project, suggesting(project, {(infos_of(project)[1], 0): "Exciter"})).assets
    assert told(status) == [("PD before, now not judged", "▲ 12 dB")]


def test_experts_who_differ_leave_a_class_possible(survey):
    project = survey((taken("A/T1", JUNE, 40), "Exciter"))
    label(project, infos_of(project)[0], "PD", expert="bob")
    assert told(ranked(project).assets[0]) == [("PD (possible)", "not compared")]


@pytest.mark.parametrize(
    ("details", "change", "reason"),
    [
        ({"tuned_hz": 8.1e6}, "▲ 24 dB", "the tuning is 8.1 MHz, and was 8 MHz"),
        ({"point": "neutral ", "sensor": "HFCT"}, "▲ 24 dB", "sensor is known for only one"),
        ({"tuned_hz": 22e6}, "not compared", "the tuning is 22 MHz, and was 8 MHz on 2 Mar 2026"),
        ({"unit": None}, "not compared", "the unit is not known, and was µV"),
        ({"point": "Frame"}, "not compared", "this point was not measured before"),
    ],
)
def test_pairing_and_its_reasons(survey, details, change, reason):
    (status,) = ranked(survey(*two_visits("South/G1", (40, "PD"), (64, "PD"), **details))).assets
    left_behind = [("PD before", "not measured")] * (change == "not compared")
    assert sorted(told(status)) == [("PD", change), *left_behind]
    assert reason in str(status.notes[0])


def test_volts_pair_with_microvolts(survey):
    later = taken("South/G1", JUNE, 50)
    later = replace(later, signals=(replace(later.signals[0], unit="V", scale=1e-6),))
    (status,) = ranked(survey((taken("South/G1", MARCH, 40), "PD"), (later, "PD"))).assets
    assert told(status) == [("PD", "▲ 10 dB")]


@pytest.mark.parametrize(
    ("field", "values", "change", "reason"),
    [
        (
            "attenuation_db",
            (0.0, 20.0),
            "not compared",
            "attenuation is 20 dB, and was 0 dB. It reads 10 dB higher",
        ),
        ("bandwidth_hz", (9e3, 120e3), "not compared", "bandwidth is 120 kHz, and was 9 kHz"),
        ("load", ("100 MW", "300 MW"), "▲ 10 dB", "load is 300 MW, and was 100 MW"),
    ],
)
def test_conditions(survey, field, values, change, reason):
    project = survey(*two_visits("South/G1", (40, "PD"), (50, "PD")))
    for day, value in zip((MARCH, JUNE), values, strict=True):
        project.commit("Conditions", edits.put_record(Conditions(Visit(G1, day), **{field: value})))
    (status,) = ranked(project).assets
    assert told(status) == [("PD", change)]
    assert reason in str(status.notes[0])


def test_a_clipped_signal_is_never_steady_or_better(survey):
    later = taken("South/G1", JUNE, 40)
    later = replace(later, signals=(replace(later.signals[0], clipped=True),))
    (status,) = ranked(survey((taken("South/G1", MARCH, 50), "PD"), (later, "PD"))).assets
    assert (status.leading.change, status.leading.level_text[:4]) == ("not compared", "≥ 40")


def test_a_labelled_source_is_followed_under_a_louder_one(survey):
    days = {MARCH: 35, JUNE: 47}
    project = survey(*((taken("South/G1", day, db, other_db=60), "Exciter") for day, db in days.items()))
    for info in infos_of(project):
        source = Source(info.id[:8], info.id, 0, tuple(FAULT_SAMPLES.tolist()), "ann", now())
        project.commit("Source", edits.put_record(source))
        label(project, info, "PD", source_id=source.id)
    ranking = ranked(project)
    (status,) = ranking.assets
    assert (told(status), status.notes) == ([("PD", "▲ 12 dB")], [])
    (trend,) = measured_trends(ranking, [(status, status.leading.setup)], Progress())
    assert [each.level.decibels for each in trend.phases[""]] == pytest.approx([35, 47], abs=0.3)


def test_a_few_pulses_more_do_not_move_a_level(survey):
    """Just under and just over ten pulses a second, one of them far lower than the rest."""
    rows = []
    for day, heights in ((MARCH, [300] * 4), (JUNE, [300] * 4 + [30])):
        quiet = taken("South/G1", day, None)
        quiet.signals[0].stored[FAULT_SAMPLES[::9][: len(heights)]] += heights
        rows.append((quiet, "PD"))
    assert told(ranked(survey(*rows)).assets[0]) == [("PD", "steady")]


@pytest.mark.parametrize(("level_db", "change"), [(45, "not compared"), (60, "▲ 20 dB")])
def test_a_rise_counts_unless_the_background_rose_by_more(survey, level_db, change):
    later = taken("South/G1", JUNE, level_db - 15)
    later = replace(later, signals=(replace(later.signals[0], scale=10 ** (15 / 20)),))
    (status,) = ranked(survey((taken("South/G1", MARCH, 40), "PD"), (later, "PD"))).assets
    assert told(status) == [("PD", change)]
    assert any(
        "the background rose by 15 dB. It reads 5 dB higher" in each.text for each in status.notes
    ) == (level_db == 45)


def test_pulses_left_over_from_another_source_make_no_rise(survey):
    """Three of the fault's pulses are high at both visits. At the second, its source holds louder strays too."""
    rows = [(taken("South/G1", day, 30, other_db=45), "Exciter") for day in (MARCH, JUNE)]
    for recording, _ in rows:
        recording.signals[0].stored[FAULT_SAMPLES[:30:10]] += 500
    project = survey(*rows)
    for info, strays in zip(infos_of(project), (0, 8), strict=True):
        samples = sorted([*FAULT_SAMPLES.tolist(), *(FAULT_SAMPLES[:strays] + 120).tolist()])
        source = Source(info.id[:8], info.id, 0, tuple(samples), "ann", now())
        project.commit("Source", edits.put_record(source))
        label(project, info, "PD", source_id=source.id)
    (status,) = ranked(project).assets
    assert told(status) == [("PD", "not compared")]
    assert "the highest pulses did not follow" in status.notes[0].text


@pytest.mark.parametrize(("burst", "behind_h", "silent"), [(1, 4, True), (1, 2, False), (4, 2, False)])
def test_neither_an_old_outage_nor_bursts_change_when_an_hourly_station_is_silent(
    survey, burst, behind_h, silent
):
    times = [f"2026-11-03T{hour:02}:{minute:02}" for hour in range(5) for minute in range(burst)]
    rows = [taken("Line/S1", each, None) for each in ("2026-10-20T08:00", *times)]
    rows.append(taken("Line/S2", f"2026-11-03T{4 + behind_h:02}:00", None))
    ranking = ranked(survey(*((each, "an0") for each in rows), profile="line"))
    assert any(each.silent for each in ranking.assets) == silent


def test_stations_that_all_stop_fall_silent_while_their_folder_is_watched(survey):
    times = [f"2026-11-03T{hour:02}:00" for hour in range(6)]
    project = survey(*((taken("Line/S1", each, None, None, None), "an0") for each in times), profile="line")
    with closing(Journal(project.folder)) as journal:
        for hours, remarks in ((2, []), (4, ["Silent since 3 Nov 05:00"])):
            os.utime(journal.folder / "arrived", (time.time() - 3600 * hours,) * 2)
            list(journal.untold())
            assert ranked(project).assets[0].remarks == remarks
        assert not ranked(project, day="2026-11-03").assets[0].silent
        journal.note_files((), [("id", "capture")])
        assert not ranked(project).assets[0].silent


def test_an_undated_fault_is_not_hidden_by_a_dated_visit(survey):
    (status,) = ranked(survey((taken("A/T", "", 50), "PD"), (taken("A/T", JUNE, 50), "Exciter"))).assets
    assert [item.name for item in status.classes] == ["PD"]


def test_stations_tell_the_onset_the_gap_and_the_silence(survey):
    start, rows = datetime(2026, 11, 2, 2), []
    for step in (*range(4), *range(9, 16)):
        time, fault = (start + step * timedelta(hours=4)).isoformat(), step in (1, 9, 10, 12, 13, 14, 15)
        names = ["an0", "an3" if fault else "an0", "an0"]
        rows.append((taken("Line/S1", time, None, 30 + 2 * step if fault else None, None), names))
        if step < 4:
            rows.append((taken("Line/S2", time, None, None, None), "an0"))
    ranking = ranked(survey(*rows, profile="line"))
    assert [each.remarks for each in ranking.assets] == [
        ["L2 harmful since 3 Nov 14:00"],
        ["Silent since 2 Nov 14:00"],
    ]
    status = ranking.assets[0]
    (trend,) = measured_trends(ranking, [(status, status.leading.setup)], Progress())
    assert list(trend.phases) == ["L1", "L2", "L3"]
    assert [each.moment for each in trend.phases["L2"] if each.gap] == [datetime(2026, 11, 3, 14)]


def test_levels_are_measured_once_and_anew_when_their_scale_changes(survey):
    project = survey(*two_visits("South/G1", (40, "PD"), (50, "PD")))
    ranked(project)
    assert not Ranker(project.cache).rank(project.snapshot).unmeasured
    project.commit("Scale", [edits.set_detail(infos_of(project)[1].id, "microvolts_per_unit", 10.0)])
    assert told(ranked(project).assets[0]) == [("PD", "▲ 30 dB")]


def test_a_lost_file_keeps_its_label_and_is_named(survey):
    project = survey(*two_visits("South/G1", (40, "PD"), (50, "PD")))
    project.files.delete(infos_of(project)[1])
    (status,) = ranked(project).assets
    assert (told(status), list(status.problems)) == ([("PD", "not compared")], [infos_of(project)[1].id])


def test_following_edits_gives_what_a_fresh_start_gives(survey):
    random = np.random.default_rng(0)
    rows = [(taken(f"A/T{n}", day, random.uniform(30, 60)), None) for n in range(3) for day in (MARCH, JUNE)]
    project = survey(*rows)
    ranker, model = Ranker(project.cache), []
    for step in range(36):
        info = infos_of(project)[random.integers(6)]
        name, visit = str(random.choice(["PD", "Exciter"])), Visit.of(info.details)
        match step % 6:
            case 0:
                label(project, info, name)
            case 1:
                project.commit("Move", [edits.set_detail(info.id, "asset", f"T{random.integers(4)}")])
            case 2:
                model = [suggesting(project, {(info, 0): name})]
            case 3:
                project.commit("Set", edits.put_record(Conditions(visit, attenuation_db=float(step))))
            case 4:
                assess(project, visit, "high", name, "")
            case 5:
                project.undo()
        while wanted := (followed := ranker.rank(project.snapshot, model)).unmeasured:
            ranker.store.measure(project.snapshot, wanted, Progress(), Cores())
        assert followed.assets == ranked(project, *model).assets


def test_a_fault_is_followed_under_an_exciter_without_labelling_its_source(survey):
    made = (
        (day, simulate_emi("Corona", 1, duration_s=3, circumstances=Circumstances("Exciter", stronger_db=db)))
        for day, db in ((MARCH, -6), (JUNE, 6))
    )
    project = survey(*((replace(each, details=Details(*G1, time=day)), None) for day, each in made))
    for info in infos_of(project):
        for name in ("Corona", "Exciter"):
            label(project, info, name, span=(0, info.length))
    (status,) = ranked(project).assets
    assert status.leading.change_db == pytest.approx(12, abs=1.5)
    assert not status.notes


def test_a_fault_that_outgrows_the_detectors_height_limit_still_reads_worse(survey):
    turns = np.arange(400_000) / 400_000
    rows = []
    for day, height in ((MARCH, 0.4), (JUNE, 4.0)):
        values = np.sin(2 * np.pi * turns) + np.random.default_rng(0).normal(0, 0.005, len(turns))
        values[20_000 + 300 * np.arange(12) ** 2] += height
        rows.append((Recording((Signal("L1", values, "V"),), 20e6, day, Details(*G1, time=day)), "an3"))
    assert told(ranked(survey(*rows)).assets[0]) == [("an3", "▲ 20 dB")]
