import re
import shutil

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from emilab.core.asset import Asset, Conditions, Visit
from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.core.source import Source
from emilab.project import edits, log
from emilab.project.project import Project
from emilab.workflows.agreement import agreements
from emilab.workflows.assets.assessments import assess, current_assessments
from emilab.workflows.merging import apply_merge, preview_merge
from emilab.workflows.review import classes, details
from emilab.workflows.review.filtering import Filter, matching
from emilab.workflows.review.labelling import Opinion, Target, assign
from tests.projects import class_named, infos_of, label_names, make_label, make_project, noise


@pytest.fixture
def copies(tmp_path):
    make_project(tmp_path / "ann", [(noise(0), "PD"), (noise(1), None)]).close()
    shutil.copytree(tmp_path / "ann", tmp_path / "bob")
    with (
        Project.open(tmp_path / "ann", expert="ann") as ann,
        Project.open(tmp_path / "bob", expert="bob") as bob,
    ):
        yield ann, bob


def label(project, row, name):
    info = infos_of(project)[row]
    opinion = Opinion(project.expert, (class_named(project, name).id,))
    settling = any(stretch.state == "disputed" for stretch in project.snapshot.stretches(info, 0))
    project.commit("Label", assign(project.snapshot, Target(info, 0), opinion, settling=settling))


def bring(project, other):
    preview = preview_merge(project, other.folder, Progress())
    apply_merge(project, preview, Progress())
    return preview.details


def test_merging_is_a_union_either_way_and_twice_changes_nothing(copies):
    ann, bob = copies
    label(ann, 1, "Arcing")
    label(bob, 0, "Corona")
    bob.add([bob.stage(noise(2), "new.wav")])
    assert "Experts disagree on 1 recording" in bring(ann, bob)
    revision = ann.snapshot.revision
    assert bring(ann, bob) == "Nothing is new." and ann.snapshot.revision == revision
    bring(bob, ann)
    assert label_names(ann) == label_names(bob) == [["Corona", "PD"], ["Arcing"], []]
    assert np.array_equal(ann.snapshot.load(infos_of(ann)[2]).signals[0].values, noise(2).signals[0].values)


def test_an_old_copy_brings_back_nothing_that_was_changed_since(copies):
    ann, bob = copies
    label(ann, 0, "Arcing")
    bring(ann, bob)
    assert label_names(ann)[0] == ["Arcing"]


def test_one_expert_in_two_copies_loses_neither_answer(copies):
    ann, other = copies
    other.expert = "ann"
    label(ann, 0, "Arcing")
    label(other, 0, "Corona")
    bring(ann, other)
    assert matching(ann.snapshot, Filter(state="disputed")) == [infos_of(ann)[0].id]


def state(project):
    snapshot = project.snapshot
    labels = {key: set(each) for key, each in snapshot.labels.items()}
    return dict(snapshot.classes), dict(snapshot.recordings), labels, dict(snapshot.assessments)


def work_apart(ann, bob):
    label(ann, 1, "Arcing")
    label(bob, 1, "Corona")
    bob.add([bob.stage(noise(2), "new.wav")])
    classes.add_class(bob, "emi", "Fan")
    label(bob, 2, "Fan")
    classes.rename_class(bob, class_named(bob, "PD"), "Void")
    details.set_details(bob, infos_of(bob), {"asset": "T1"})
    assess(bob, Visit(Asset("", "T1"), ""), "high", "Inspect.", "")
    bob.commit("Method", [edits.set_setting("method/emi", {"method": "gaf-lbp"})])


def test_a_preview_names_every_change_and_makes_none(copies):
    ann, bob = copies
    work_apart(ann, bob)
    before, files = state(ann), set(ann.folder.rglob("*"))
    told = preview_merge(ann, bob.folder, Progress()).details
    for change in (
        "Corona in noise-1.wav, by bob",
        "noise-2.wav",
        "Fan",
        "“PD” to “Void”",
        "to “T1”",
        "High, by bob",
        "method",
    ):
        assert change in told
    ann.refresh()
    assert (state(ann), set(ann.folder.rglob("*"))) == (before, files)


def test_a_merge_is_undone_and_redone_whole(copies):
    ann, bob = copies
    work_apart(ann, bob)
    before = state(ann)
    bring(ann, bob)
    merged = state(ann)
    label(ann, 2, "Corona")
    ann.undo()
    with Project.open(ann.folder) as other_window:
        assert ann.undo().text == "Merge bob" and state(ann) == before
        other_window.refresh()
        assert state(other_window) == before
    ann.redo()
    assert state(ann) == merged
    ann.undo()
    ann.undo()
    assert label_names(ann) == [["PD"], []]


def test_an_undone_merge_takes_nothing_from_the_colleague_and_can_be_made_again(copies):
    ann, bob = copies
    work_apart(ann, bob)
    bring(ann, bob)
    merged = state(ann)
    ann.undo()
    bring(bob, ann)
    bring(ann, bob)
    assert state(bob) == state(ann) == merged


def test_undoing_a_merge_keeps_what_another_expert_has_labelled_since(copies):
    ann, bob = copies
    work_apart(ann, bob)
    bring(ann, bob)
    with Project.open(ann.folder, expert="cy") as cy:
        cy.commit("Label", [edits.put_label(make_label(cy, infos_of(cy)[2], "Fan"))])
    ann.undo()
    assert label_names(ann) == [["PD"], ["Arcing"], ["Fan"]]


def merged_both_ways(ann, bob, tmp_path):
    shutil.copytree(ann.folder, tmp_path / "ann as sent")
    told = bring(ann, bob)
    with Project.open(tmp_path / "ann as sent") as sent:
        return told, bring(bob, sent)


@pytest.mark.parametrize(
    ("change", "reported"),
    [
        (lambda copy: classes.rename_class(copy, class_named(copy, "PD"), copy.expert), "name is"),
        (lambda copy: details.set_details(copy, infos_of(copy), {"asset": copy.expert}), "asset is"),
        (lambda copy: classes.add_class(copy, "emi", "Fan", harmful=copy.expert == "ann"), "harmful is yes"),
        (
            lambda copy: classes.rename_class(
                copy, class_named(copy, {"ann": "PD", "bob": "Corona"}[copy.expert]), "Void"
            ),
            "Void (2): it has the name of another class",
        ),
    ],
)
def test_rival_edits_are_reported_and_come_out_the_same_in_either_order(copies, tmp_path, change, reported):
    for copy in copies:
        change(copy)
    assert all(reported in told for told in merged_both_ways(*copies, tmp_path))
    assert state(copies[0]) == state(copies[1])


@pytest.mark.parametrize("second_expert", ["ann", "bob"])
def test_no_assessment_is_lost(copies, tmp_path, second_expert):
    ann, bob = copies
    bob.expert = second_expert
    north, south = (Visit(Asset(site, "T1"), "2026-05-01") for site in ("North", "South"))
    assess(ann, north, "high", "", "")
    assess(bob, south, "low", "", "")
    assess(bob, north, "medium", "", "")
    assert all("assessments differ for 1 visit" in told for told in merged_both_ways(ann, bob, tmp_path))
    for copy in copies:
        current = current_assessments(copy.snapshot).items()
        assert {visit: {each.severity for each in all_} for visit, all_ in current} == {
            north: {"high", "medium"},
            south: {"low"},
        }


def test_a_removal_does_not_take_labels_that_its_author_never_saw(copies):
    ann, bob = copies
    label(ann, 1, "Arcing")
    details.set_removed(bob, infos_of(bob), True)
    assert "Removes 1 recording" in bring(ann, bob)
    assert label_names(ann) == [["Arcing"]]


def test_classes_added_or_merged_on_both_sides_stay_usable(copies):
    ann, bob = copies
    for project, own, (first, second) in ((ann, "Fan", ("PD", "Corona")), (bob, "Fuse", ("Corona", "PD"))):
        for name in (own, "Loose part"):
            classes.add_class(project, "emi", name)
        classes.merge_classes(project, class_named(project, first), class_named(project, second))
    bring(ann, bob)
    active = ann.snapshot.active_classes("emi")
    assert len({item.key for item in active}) == len(active) == 9 - 1 + 3
    assert label_names(ann)[0][0] in {item.name for item in active}


def test_the_command_merges_a_table_and_gives_kappa(copies, cli, tmp_path):
    ann, bob = copies
    label(bob, 0, "Corona")
    cli("export", bob.folder, tmp_path / "bob.csv")
    for _ in range(2):
        code, output, _ = cli("merge", ann.folder, tmp_path / "bob.csv")
        ann.refresh()
        assert (code, label_names(ann)) == (0, [["Corona", "PD"], []])
    assert "ann and bob agree on 0%" in output
    assert cli("merge", ann.folder, ann.folder)[0] == 1


def test_kappa_matches_scikit_learn_and_settling_does_not_raise_it(tmp_path):
    random = np.random.default_rng(0)
    first = random.choice(["PD", "Corona", "Arcing"], 40, p=[0.6, 0.3, 0.1])
    second = np.where(random.random(40) < 0.6, first, random.choice(["PD", "Exciter"], 40))
    with make_project(
        tmp_path, [(noise(seed, length=9), str(name)) for seed, name in enumerate(first)]
    ) as project:
        theirs = [
            make_label(project, *pair, expert="bob") for pair in zip(infos_of(project), second, strict=True)
        ]
        project.commit("Bob", map(edits.put_label, theirs))
        label(project, int(np.flatnonzero(first != second)[0]), "PD")
        (pair,) = agreements(project.snapshot)
    assert (pair.signals, pair.kappa) == (40, pytest.approx(cohen_kappa_score(first, second)))


def test_a_colleagues_change_to_a_class_is_named(copies):
    ann, bob = copies
    classes.merge_classes(bob, class_named(bob, "PD"), class_named(bob, "Corona"))
    assert "PD: merged into from none to “Corona”" in bring(ann, bob)


def test_rival_settlements_stay_a_dispute_however_often_they_are_repeated(copies):
    ann, bob = copies
    for _ in range(4):
        label(ann, 0, "PD")
        label(bob, 0, "Corona")
        bring(ann, bob)
        bring(bob, ann)
        assert [stretch.state for stretch in ann.snapshot.stretches(infos_of(ann)[0], 0)] == ["disputed"]


def test_no_note_is_lost_unsaid(copies):
    ann, other = copies
    other.expert = "ann"
    for project, note in ((ann, "ours"), (other, "theirs")):
        (given,) = project.snapshot.labels[infos_of(project)[0].id]
        project.commit("Note", [edits.put_label(given._replace(note=note))])
        details.set_details(project, infos_of(project)[1:], {"note": note})
    assert "“ours”" in bring(ann, other)
    assert ann.snapshot.labels[infos_of(ann)[0].id][0].note == "ours; theirs"


def test_a_recording_removed_here_returns_with_a_colleagues_new_label(copies):
    ann, bob = copies
    details.set_removed(ann, infos_of(ann), True)
    label(bob, 1, "Arcing")
    bring(ann, bob)
    assert label_names(ann) == [["Arcing"]]


@pytest.mark.parametrize(
    ("field", "value"), [("rate_hz", 0), ("tuned_hz", "abc"), ("reference_channel", 0), ("profile", "x")]
)
def test_a_copy_with_nonsense_is_refused_whole(copies, field, value):
    ann, bob = copies
    label(bob, 1, "Arcing")
    log.append(bob._connection, [edits.set_detail(infos_of(bob)[0].id, field, value)], "bob")
    with pytest.raises(EmilabError, match="bob is damaged"):
        bring(ann, bob)
    ann.refresh()
    assert label_names(ann) == [["PD"], []]


@pytest.mark.parametrize("renamer", [0, 1])
@pytest.mark.parametrize("values", [{"asset": "G1"}, {"site": "North"}, {"visit": "2026-05-01"}])
def test_records_follow_an_asset_that_the_other_copy_renamed(copies, tmp_path, renamer, values):
    assessor, old = copies[1 - renamer], Visit(Asset("", ""), "")
    details.set_details(copies[renamer], infos_of(copies[renamer]), values)
    assess(assessor, old, "critical", "Stop it.", "")
    assessor.commit("Load", edits.put_record(Conditions(old, load="80%")))
    assert all("Visit(" not in told for told in merged_both_ways(*copies, tmp_path))
    for copy in copies:
        new = Visit.of(infos_of(copy)[0].details)
        assert [each.severity for each in current_assessments(copy.snapshot)[new]] == ["critical"]
        assert copy.snapshot.conditions[Conditions(new).id].load == "80%"


def test_an_assessment_stays_with_its_machine_when_two_names_are_swapped(copies):
    ann, bob = copies
    for info, name in zip(infos_of(ann), ("T1", "T2"), strict=True):
        details.set_details(ann, [info], {"asset": name})
    assess(ann, Visit(Asset("", "T1"), ""), "low", "", "")
    bring(bob, ann)
    for row, name in ((0, "spare"), (1, "T1"), (0, "T2")):
        details.set_details(ann, [infos_of(ann)[row]], {"asset": name})
    assess(bob, Visit(Asset("", "T2"), ""), "critical", "", "")
    bring(ann, bob)
    current = current_assessments(ann.snapshot).items()
    assert {(visit.asset.name, each.severity) for visit, all_ in current for each in all_} == {
        ("T2", "low"),
        ("T1", "critical"),
    }


def test_undoing_a_merge_keeps_what_another_experts_sources_and_labels_rest_on(copies):
    ann, bob = copies
    bob.add([bob.stage(noise(2), "new.wav")])
    bob.commit("Draw", edits.put_record(Source("bob's", infos_of(bob)[1].id, 0, (3,), "bob", "")))
    bring(ann, bob)
    with Project.open(ann.folder, expert="cy") as cy:
        given = make_label(cy, infos_of(cy)[1], "PD", source_id="bob's")
        drawn = Source("cy's", infos_of(cy)[2].id, 0, (3,), "cy", "")
        cy.commit("Label", [edits.put_label(given), *edits.put_record(drawn)])
    ann.undo()
    assert (len(infos_of(ann)), set(ann.snapshot.sources)) == (3, {"bob's", "cy's"})


def test_redoing_a_merge_brings_back_no_purged_recording(copies):
    ann, bob = copies
    details.set_removed(ann, infos_of(ann)[1:], True)
    label(bob, 1, "Arcing")
    bring(ann, bob)
    ann.undo()
    ann.purge()
    ann.redo()
    assert all(map(ann.files.holds, infos_of(ann)))


def test_a_label_that_both_copies_changed_is_reported(copies):
    for copy, certainty in zip(copies, ("unsure", "confirmed"), strict=True):
        (given,) = copy.snapshot.labels[infos_of(copy)[0].id]
        copy.commit("Certainty", [edits.put_label(given._replace(certainty=certainty))])
    assert "certainty is “unsure”, and not “confirmed”" in bring(*copies)


def test_samples_that_come_back_or_cannot_come_are_named(copies):
    ann, bob = copies
    bob.add([bob.stage(noise(2), "new.wav")])
    bob.files.delete(infos_of(bob)[2])
    ann.files.delete(infos_of(ann)[0])
    told = bring(ann, bob)
    assert re.search(r"Brings back .*\s+noise-0", told) and re.search(r"damaged .*\s+noise-2", told)
    assert [ann.files.holds(info) for info in infos_of(ann)] == [True, True, False]
