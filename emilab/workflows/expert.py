"""Whose name is on the labels, and what a change of name does to the earlier ones."""

from collections import Counter
from pathlib import Path

from emilab.core.snapshot import Snapshot
from emilab.project.project import Project, login_name
from emilab.workflows.preferences import Preferences


def open_as_expert(folder: Path, preferences: Preferences | None = None, *, create: bool = False) -> Project:
    """Return the project opened under the user's name, which their labels under a former one now carry too."""
    preferences = preferences or Preferences.load()
    project = Project.open(folder, create=create, expert=preferences.expert_name())
    former_names = preferences.former_names.get(project.expert, [])
    for name in set(former_names).intersection(label_counts(project.snapshot) if former_names else ()):
        project.take_over(name)
    if preferences.login_claims.get(str(project.folder)) in (project.expert, *former_names):
        project.take_over(login_name())
        preferences.login_claims[str(project.folder)] = ""
        preferences.save()
    return project


def label_counts(snapshot: Snapshot) -> Counter[str]:
    """Return the number of labels of each expert who has any, or an assessment or source."""
    signed = (snapshot.assessments, snapshot.sources)
    counts = Counter({each.expert: 0 for records in signed for each in records.values()})
    counts.update(label.expert for labels in snapshot.labels.values() for label in labels)
    return counts


def change_name(project: Project, preferences: Preferences, name: str, *, same_person: bool) -> None:
    """Label under `name` from now on. The same person's earlier labels follow, in each project as it is opened."""
    former, project.expert = project.expert, name
    preferences.expert = name
    if same_person and former != name:
        names = (*preferences.former_names.get(former, ()), former)
        preferences.former_names[name] = [each for each in names if each != name]
        project.take_over(former)
    preferences.save()
