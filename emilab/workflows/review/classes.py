"""Adding, renaming, merging and retiring classes. Each is one undo step, and none rewrites a label."""

from collections import Counter
from collections.abc import Iterable

from emilab.core.errors import EmilabError
from emilab.core.label import new_id
from emilab.core.profile import LabelClass, Profile, class_id, find_class, free_key, plain_name
from emilab.core.snapshot import Snapshot
from emilab.project import edits
from emilab.project.project import Project

LONGEST_NAME = 80


def new_class(
    classes: Iterable[LabelClass], profile: Profile, name: str, *, harmful: bool = True
) -> LabelClass:
    """Return a class with a free key, not yet in any project."""
    classes = list(classes)
    name = _checked_name(classes, profile, name)
    usual_id = class_id(profile, name)
    # A renamed class keeps the id of its first name.
    unused_id = new_id() if any(item.id == usual_id for item in classes) else usual_id
    return LabelClass(unused_id, profile, name, key=free_key(classes, profile, name), harmful=harmful)


def add_class(project: Project, profile: Profile, name: str, *, harmful: bool = True) -> LabelClass:
    added = new_class(project.snapshot.classes.values(), profile, name, harmful=harmful)
    project.commit(f"Add class {added.name}", [edits.put_class(added)])
    return added


def rename_class(project: Project, item: LabelClass, name: str) -> None:
    others = [other for other in project.snapshot.classes.values() if other.id != item.id]
    name = _checked_name(others, item.profile, name)
    if name != item.name:
        changes = [
            edits.set_class_field(item.id, "name", name),
            edits.set_class_field(item.id, "abbreviation", ""),
        ]
        project.commit(f"Rename {item.name} to {name}", changes)


def set_harmful(project: Project, item: LabelClass, harmful: bool) -> None:
    text = f"Mark {item.name} as {'harmful' if harmful else 'harmless'}"
    project.commit(text, [edits.set_class_field(item.id, "harmful", harmful)])


def set_retired(project: Project, item: LabelClass, retired: bool) -> None:
    """A retired class has no key and is neither trained on nor suggested. Its labels stay."""
    text = f"{'Retire' if retired else 'Bring back'} {item.name}"
    project.commit(text, [edits.set_class_field(item.id, "retired", retired)])


def merge_classes(project: Project, item: LabelClass, into: LabelClass) -> None:
    target = project.snapshot.classes[into.id]
    if item.id == target.id or item.profile != target.profile or not target.active:
        raise EmilabError(f"{item.name} can only be merged into another class in use in the same profile.")
    project.commit(
        f"Merge {item.name} into {target.name}", [edits.set_class_field(item.id, "merged_into", target.id)]
    )


def separate_class(project: Project, item: LabelClass) -> None:
    """Take back a merge, a colleague's too. The class gets the labels back that were given as it."""
    project.commit(f"Separate {item.name} again", [edits.set_class_field(item.id, "merged_into", "")])


def standing(snapshot: Snapshot, item: LabelClass) -> str:
    if item.merged_into:
        return f"merged into {snapshot.classes[item.merged_into].name}"
    return "retired" if item.retired else "in use"


def label_counts(snapshot: Snapshot) -> Counter[str]:
    """Return the number of labels by class id, over the recordings that are not removed."""
    return Counter(
        label.class_id
        for recording_id, labels in snapshot.labels.items()
        if recording_id in snapshot.recordings
        for label in labels
    )


def _checked_name(others: list[LabelClass], profile: Profile, name: str) -> str:
    name = " ".join(name.split())
    if not plain_name(name):
        raise EmilabError("A class needs a name.")
    if len(name) > LONGEST_NAME:
        raise EmilabError(
            f"A class's name may have at most {LONGEST_NAME} characters: “{name[:40]}…” is longer."
        )
    if twin := find_class(others, profile, name):
        state = "" if twin.active else ", retired" if twin.retired else ", merged into another"
        raise EmilabError(f"“{name}” already names the class {twin.name}{state}.")
    return name
