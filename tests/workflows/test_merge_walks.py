"""Two experts work apart at random, with merges, undo and redo among their edits."""

import random
import shutil
from contextlib import suppress

import pytest

from emilab.core.asset import Conditions, Visit
from emilab.core.errors import EmilabError
from emilab.core.label import new_id, now
from emilab.core.progress import Progress
from emilab.core.source import Source
from emilab.project import edits
from emilab.project.project import Project
from emilab.workflows.assets.assessments import assess
from emilab.workflows.merge_changes import changes_between
from emilab.workflows.merging import apply_merge, preview_merge
from emilab.workflows.review import classes, details
from tests.projects import infos_of, make_label, make_project, noise


def held(snapshot):
    labels = {key: set(each) for key, each in snapshot.labels.items()}
    names = {key: item._replace(key="") for key, item in snapshot.classes.items()}
    records = (snapshot.assessments, snapshot.conditions, snapshot.sources)
    return names, snapshot.recordings, snapshot.removed, labels, *records


def edit(project, lot):
    info, item = lot.choice(infos_of(project)), lot.choice(project.snapshot.active_classes("emi"))
    visit, word = Visit.of(info.details), lot.choice("ABC")
    source = Source(new_id(), info.id, 0, (1, 5), project.expert, now())
    label = make_label(project, info, item.name)
    own = [each for each in project.snapshot.labels.get(info.id, ()) if each.expert == project.expert]
    steps = [
        lambda: project.commit("Label", [*map(edits.drop_label, own), edits.put_label(label)]),
        lambda: project.commit("Source", edits.put_record(source)),
        lambda: project.commit("Load", edits.put_record(Conditions(visit, load=word))),
        lambda: project.add([project.stage(noise(lot.randrange(9), length=9), "new.wav")]),
        lambda: assess(project, visit, lot.choice(["low", "high"]), word, ""),
        lambda: details.set_details(project, [info], {"asset": word}),
        lambda: infos_of(project)[2:] and details.set_removed(project, [info], True),
        lambda: classes.add_class(project, "emi", word),
        lambda: classes.rename_class(project, item, word),
        lambda: classes.merge_classes(project, item, lot.choice(project.snapshot.active_classes("emi"))),
        project.purge,
        *[project.undo, project.redo] * 2,
    ]
    with suppress(EmilabError):
        lot.choice(steps)()


def merge(project, other):
    before = project.snapshot
    preview = preview_merge(project, other.folder, Progress())
    apply_merge(project, preview, Progress())
    assert all(change in preview.changes for change in changes_between(before, project.snapshot))
    if preview.entries:
        merged = held(project.snapshot)
        project.undo()
        assert held(project.snapshot) == held(before)
        project.redo()
        assert held(project.snapshot) == merged


@pytest.mark.parametrize("seed", range(3))
def test_a_merge_does_what_it_previews_undoes_whole_and_leaves_the_copies_alike(tmp_path, seed):
    lot = random.Random(seed)
    make_project(tmp_path / "ann", [(noise(n, length=9), "PD") for n in range(4)]).close()
    shutil.copytree(tmp_path / "ann", tmp_path / "bob")
    with (
        Project.open(tmp_path / "ann", expert="ann") as ann,
        Project.open(tmp_path / "bob", expert="bob") as bob,
    ):
        for _ in range(80):
            one, other = lot.sample([ann, bob], 2)
            merge(one, other) if lot.random() < 0.12 or not infos_of(one) else edit(one, lot)
            with Project.open(one.folder, read_only=True) as afresh:
                assert held(afresh.snapshot) == held(one.snapshot)
        for one, other in [(ann, bob), (bob, ann)] * 2:
            merge(one, other)
        assert held(ann.snapshot) == held(bob.snapshot)
