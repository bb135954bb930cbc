"""Opening a project for review, and restoring one whose store is damaged."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from emilab.core.errors import EmilabError
from emilab.formats.safe_names import safe_name
from emilab.project import backups
from emilab.project.database import STORE_NAME, DamagedProject
from emilab.project.project import is_project
from emilab.workflows.expert import open_as_expert
from emilab.workflows.preferences import Preferences, projects_folder
from emilab.workflows.review.state import Review


class Damage(NamedTuple):
    folder: Path
    backup: Path | None
    text: str


def project_among(paths: Sequence[Path]) -> Path | None:
    """The project, if the paths are just its folder or its store."""
    return paths[0] if len(paths) == 1 and (is_project(paths[0]) or paths[0].name == STORE_NAME) else None


def new_project_folder(name: str) -> Path:
    folder = projects_folder() / safe_name(name.strip() or "Survey")
    if folder.exists():
        raise EmilabError(f"{folder} exists already. Open it, or choose another name.")
    return folder


def open_review(folder: Path, preferences: Preferences, *, create: bool = False) -> Review | Damage:
    """It starts where the expert left off."""
    try:
        project = open_as_expert(folder, preferences, create=create)
    except DamagedProject as error:
        return assess(error)
    review = Review(project, blind=preferences.blind)
    if (last := preferences.last_viewed.get(str(project.folder), "")) in project.snapshot.recordings:
        review.go_to(last)
    return review


def assess(error: DamagedProject) -> Damage:
    backup = backups.newest_sound(error.folder)
    text = f"The label store of {error.folder.name} is damaged ({error.cause})"
    if backup is None:
        return Damage(error.folder, None, f"{text}, and it has no sound backup. Nothing was changed.")
    made = datetime.fromtimestamp(backup.stat().st_mtime)
    question = (
        f"{text}.\n\nRestore the backup of {made:%Y-%m-%d %H:%M}? Later labels "
        "are rescued where they can still be read, and the damaged file is kept."
    )
    return Damage(error.folder, backup, question)


def restore(damage: Damage) -> Path:
    if damage.backup:
        backups.restore(damage.folder, damage.backup)
    return damage.folder
