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
    if former_names := preferences.former_names.get(project.expert):
        present = label_counts(project.snapshot)
        for name, folders in former_names.items():
            if name in present and name != project.expert and (not folders or str(project.folder) in folders):
                project.take_over(name)
    return project


def label_counts(snapshot: Snapshot) -> Counter[str]:
    """Return the number of labels of each expert who has any, or has assessed an asset."""
    counts = Counter(dict.fromkeys((each.expert for each in snapshot.assessments.values()), 0))
    counts.update(label.expert for labels in snapshot.labels.values() for label in labels)
    return counts


def change_name(project: Project, preferences: Preferences, name: str, *, same_person: bool) -> None:
    """Label under `name` from now on. The same person's earlier labels follow, in each project as it is opened."""
    former, project.expert = project.expert, name
    preferences.expert = name
    if same_person and former != name:
        # A colleague may have the same login, so that is claimed only where this user has worked.
        folders = [*preferences.last_viewed, str(project.folder)] if former == login_name() else []
        preferences.former_names[name] = preferences.former_names.get(former, {}) | {former: folders}
        project.take_over(former)
    preferences.save()
