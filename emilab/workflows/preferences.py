"""What belongs to a user and not to a project, and where a user's files go."""

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from datetime import date
from itertools import count
from pathlib import Path

import platformdirs

from emilab.core.files import atomic_write
from emilab.core.label import new_id
from emilab.project.project import login_name

_RECENT_KEPT = 8


def data_folder() -> Path:
    """Holds the preferences, the log and the demo. The variable EMILAB_HOME moves it."""
    return Path(os.environ.get("EMILAB_HOME") or platformdirs.user_data_path("emilab", appauthor=False))


def projects_folder() -> Path:
    """Return the place for new projects. It is not in Documents, which OneDrive and iCloud often upload."""
    return Path(os.environ.get("EMILAB_HOME") or Path.home()) / "emilab projects"


def unused_project_folder(dropped: list[Path]) -> Path:
    """For a drop with no project open: named after what was dropped."""
    first = dropped[0].absolute()
    origin = first if len(dropped) == 1 and first.is_dir() else first.parent
    name = f"{origin.name or 'Survey'} {date.today()}"
    candidates = (projects_folder() / (name if number == 1 else f"{name} ({number})") for number in count(1))
    return next(folder for folder in candidates if not folder.exists())


@dataclass
class Preferences:
    expert: str = ""
    """The name that the user gave, if they have."""
    provisional_name: str = ""
    former_names: dict[str, list[str]] = field(default_factory=dict)
    """By present name."""
    login_claims: dict[str, str] = field(default_factory=dict)
    """By project folder, who takes over the labels under the bare login when it is next opened."""
    theme: str = "system"
    blind: bool = False
    hides_by_lot: bool = True
    recent: list[str] = field(default_factory=list)
    last_viewed: dict[str, str] = field(default_factory=dict)
    """The selected recording's id, by project folder."""
    learns_from: dict[str, list[str]] = field(default_factory=dict)
    """Earlier projects, by project folder. Kept here because a project may not name files outside itself."""
    watched: dict[str, str] = field(default_factory=dict)
    """The folder that the window watches, by project folder."""
    geometry: str = ""
    layout: dict[str, str] = field(default_factory=dict)
    """How the panels were left, by the name of the page or splitter."""

    def __post_init__(self) -> None:
        self._as_saved = asdict(self)

    @classmethod
    def load(cls) -> Preferences:
        loaded = cls()
        with suppress(OSError, ValueError, AttributeError):
            stored = json.loads(_path().read_bytes())
            for name in (item.name for item in fields(cls)):
                if type(stored.get(name)) is type(getattr(loaded, name)):
                    setattr(loaded, name, stored[name])
        return cls(**asdict(loaded))

    def save(self) -> None:
        """Writes only what changed here, since another window may have saved too. A failure passes."""
        stored, ours = asdict(self.load()), asdict(self)
        for name, value in ours.items():
            if isinstance(value, dict):
                stored[name] |= {
                    key: each for key, each in value.items() if each != self._as_saved[name].get(key)
                }
            elif value != self._as_saved[name]:
                stored[name] = value
        self._as_saved = ours
        with suppress(OSError):
            data_folder().mkdir(parents=True, exist_ok=True)
            with atomic_write(_path(), disposable=True) as draft:
                draft.write_text(json.dumps(stored, indent=1), encoding="utf-8")

    def expert_name(self) -> str:
        """Return the name for this user's labels. Until they give one it is their login, with a tag of its own."""
        if not (self.expert or self.provisional_name):
            self.provisional_name = f"{login_name()} ({new_id()[:4]})"
            # A colleague may have the same login, so it is claimed once, and only where this user has worked.
            self.login_claims |= dict.fromkeys(self.last_viewed, self.provisional_name)
            self.save()
        return self.expert or self.provisional_name

    def note_opened(self, folder: Path) -> None:
        self.recent = list(dict.fromkeys([str(folder), *self.recent]))[:_RECENT_KEPT]
        self.save()


def _path() -> Path:
    return data_folder() / "preferences.json"
