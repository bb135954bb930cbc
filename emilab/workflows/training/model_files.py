"""Taking a project's model along as a file, and starting another project from one."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from emilab.core.errors import EmilabError, explain_os_error
from emilab.core.profile import Profile, free_key
from emilab.core.snapshot import Snapshot
from emilab.learn.detectors import settings_key
from emilab.learn.examples import same_class
from emilab.learn.model import Model, Specimen
from emilab.learn.model_file import MOST_BYTES, model_bytes, model_from_bytes, model_setting
from emilab.learn.training.run import TrainingRun
from emilab.project import edits
from emilab.project.project import Project
from emilab.workflows.training.insight import outline_of

_SPECIMENS_OF_A_CLASS = 5


def exported_model(run: TrainingRun, snapshot: Snapshot, *, with_examples: bool) -> tuple[Model, bytes]:
    """Return the run's model and its file. Where there is room, it also takes other units and numbers of phases."""
    others = [
        condition._replace(unit=unit, several_signals=several)
        for condition in run.scopes.recordings
        for unit in (condition.unit, "", "µV")
        for several in (False, True)
    ]
    if (model := run.model(others)) is None:
        raise EmilabError("The project has no model yet. Label recordings of two classes or more.")
    model = replace(
        model,
        specimens=[*model.specimens, *_specimens(run, snapshot)] if with_examples else (),
        learned_from=model.learned_from if run.given else run.index.digests(),
    )
    if len(content := model_bytes(model)) >= MOST_BYTES:
        needed = {scope: one for scope, one in model.classifiers.items() if scope in run.homes.values()}
        content = model_bytes(model := replace(model, classifiers=needed))
    return model, content


def _specimens(run: TrainingRun, snapshot: Snapshot) -> list[Specimen]:
    found, counts = [], Counter[int]()
    for scope in run.scored_scopes:
        study = run.study(scope)
        for index, (entry, example) in enumerate(study.labelled if study else ()):
            assert study
            if entry.own and any(
                one.certainty == "confirmed" for one in snapshot.labels_of(entry.info, example.place.channel)
            ):
                counts[number := int(study.data.classes[index])] += 1
                if counts[number] <= _SPECIMENS_OF_A_CLASS:
                    found.append(
                        Specimen(
                            scope, number, *study.data.bags[index][:2], outline_of(snapshot, example.place)
                        )
                    )
    return found


def read_model(path: Path) -> tuple[Model, bytes]:
    """Return a file's model, and its content."""
    with explain_os_error(f"read {path}"), path.open("rb") as file:
        content = file.read(20 * MOST_BYTES)
    return model_from_bytes(content, path.name), content


def use_model_file(project: Project, path: Path) -> str:
    """Keep the model in the project, with the classes that it lacks, as one undo step. Return what to tell.

    A project that has no detector settings gets those that the model learned with.
    """
    model, content = read_model(path)

    def plan(snapshot: Snapshot) -> tuple[str, list[edits.Edit]]:
        classes = list(snapshot.classes.values())
        for item in model.classes:
            if not same_class(snapshot, item):
                classes.append(item._replace(key=free_key(classes, item.profile, item.name)))
        changes = [
            *map(edits.put_class, classes[len(snapshot.classes) :]),
            edits.set_setting(f"model/{model.profile}", model_setting(content, path.name)),
        ]
        key, detector = settings_key(model.profile), model.scopes.detectors.project
        if detector and not snapshot.settings.get(key):
            changes.append(edits.set_setting(key, detector))
            return f"Take suggestions and detector settings from {path.name}", changes
        return f"Take suggestions from {path.name}", changes

    return project.commit_planned(plan)


def forget_model_file(project: Project, profile: Profile) -> None:
    project.commit("Stop using the model file", [edits.set_setting(f"model/{profile}", None)])
