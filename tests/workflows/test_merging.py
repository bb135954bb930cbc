import shutil

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from emilab.core.asset import Asset
from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.project import edits, log
from emilab.project.project import Project
from emilab.workflows.agreement import agreements
from emilab.workflows.assets.assessments import assess, last_visit, leading_assessment
from emilab.workflows.merging import merge
from emilab.workflows.review import classes, details
from emilab.workflows.review.filtering import Filter, matching
from emilab.workflows.review.state import Review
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
    review = Review(project)
    review.step(row)
    review.assign(class_named(project, name).id)


def bring(project, other):
    return merge(project, other.folder, Progress()).summary


def test_merging_is_a_union_either_way_and_twice_changes_nothing(copies):
    ann, bob = copies
    label(ann, 1, "Arcing")
    label(bob, 0, "Corona")
    bob.add([bob.stage(noise(2), "new.wav")])
    assert "Experts disagree on 1 recording" in bring(ann, bob)
    revision = ann.snapshot.revision
    assert bring(ann, bob) == "Nothing was new." and ann.snapshot.revision == revision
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


def test_undo_after_a_merge_takes_back_only_ones_own_step(copies):
    ann, bob = copies
    label(ann, 1, "Arcing")
    label(bob, 1, "Corona")
    bring(ann, bob)
    ann.undo()
    assert label_names(ann)[1] == ["Corona"]


def test_a_removal_does_not_take_labels_that_its_author_never_saw(copies):
    ann, bob = copies
    label(ann, 1, "Arcing")
    details.set_removed(bob, infos_of(bob), True)
    assert "removed 1 recording" in bring(ann, bob)
    assert label_names(ann) == [["Arcing"]]


def test_differing_details_keep_this_projects_and_say_so(copies):
    ann, bob = copies
    details.set_details(ann, infos_of(ann)[:1], {"asset": "T1"})
    details.set_details(bob, infos_of(bob)[:1], {"asset": "T9", "site": "North"})
    assert "Kept this project's details for 1 recording" in bring(ann, bob)
    assert infos_of(ann)[0].details[:2] == ("North", "T1")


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


def test_an_assessment_follows_its_renamed_asset_and_a_rival_one_is_reported(copies):
    ann, bob = copies
    for project, severity in ((ann, "high"), (bob, "low")):
        details.set_details(project, infos_of(project), {"asset": "T1"})
        assess(project, last_visit(project.snapshot, Asset("", "T1")), severity, "", "")
    assert "assessment of T1" in bring(ann, bob)
    details.set_details(ann, infos_of(ann), {"asset": "T2", "site": "North"})
    assert leading_assessment(ann.snapshot, Asset("North", "T2")).severity == "high"


def test_a_colleagues_change_to_a_class_is_named(copies):
    ann, bob = copies
    classes.merge_classes(bob, class_named(bob, "PD"), class_named(bob, "Corona"))
    assert "PD is now merged into Corona" in bring(ann, bob)


def test_rival_settlements_stay_a_dispute_however_often_they_are_repeated(copies):
    ann, bob = copies
    for _ in range(4):
        label(ann, 0, "PD")
        label(bob, 0, "Corona")
        bring(ann, bob)
        bring(bob, ann)
        assert [stretch.state for stretch in ann.snapshot.stretches(infos_of(ann)[0], 0)] == ["disputed"]


def test_no_note_is_lost_to_a_merge_or_a_later_undo(copies):
    ann, other = copies
    other.expert = "ann"
    for project, note in ((ann, "ours"), (other, "theirs")):
        Review(project).set_note(note)
        details.set_details(project, infos_of(project)[1:], {"note": note})
    bring(ann, other)
    ann.undo()
    assert (Review(ann).shown().note, infos_of(ann)[1].details.note) == ("ours; theirs", "theirs")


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
