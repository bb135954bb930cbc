"""The two profiles, and the classes that each starts with."""

import re
import string
import unicodedata
import uuid
from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

Profile = Literal["emi", "line"]
PROFILES: tuple[Profile, ...] = get_args(Profile)

_LINE_MIN_RATE_HZ = 5e6
_LINE_MIN_DURATION_S = 0.016
_CLASS_NAMESPACE = uuid.UUID("5f0c6c0e-8a0b-4c55-9d0e-3b1f6f2f7a41")


class LabelClass(NamedTuple):
    """What a label names. `key` is the digit or lower-case letter that assigns it, or empty."""

    id: str
    profile: Profile
    name: str
    abbreviation: str = ""
    key: str = ""
    harmful: bool = True
    retired: bool = False
    merged_into: str = ""

    @property
    def active(self) -> bool:
        return not (self.retired or self.merged_into)

    @property
    def short_name(self) -> str:
        return self.abbreviation or self.name


def guess_profile(rate_hz: float, length: int) -> Profile:
    # A rate fitted to printed times can fall a hair short of the nominal one.
    slack = 1 - 1e-4
    is_line = rate_hz >= _LINE_MIN_RATE_HZ * slack and length / rate_hz >= _LINE_MIN_DURATION_S * slack
    return "line" if is_line else "emi"


def plain_name(name: str) -> str:
    """The form in which names are compared: no case, spaces, underscores or hyphens."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def class_id(profile: Profile, name: str) -> str:
    """Derived from the name, so that two experts who add the same class have added one."""
    return str(uuid.uuid5(_CLASS_NAMESPACE, f"{profile}/{plain_name(name)}"))


def find_class(classes: Iterable[LabelClass], profile: Profile, name: str) -> LabelClass | None:
    """The class with this name or, failing that, this abbreviation. It may be retired or merged."""
    wanted = plain_name(name)
    candidates = [item for item in classes if item.profile == profile]
    by_name = [item for item in candidates if plain_name(item.name) == wanted]
    by_abbreviation = [item for item in candidates if wanted and plain_name(item.abbreviation) == wanted]
    return next(iter(by_name + by_abbreviation), None)


def free_key(classes: Iterable[LabelClass], profile: Profile, name: str = "") -> str:
    """A letter that no active class has, from the name if possible. Empty once all are taken."""
    taken = {item.key for item in classes if item.profile == profile and item.active}
    letters = (letter for letter in name.lower() + string.ascii_lowercase if letter in string.ascii_lowercase)
    return next((letter for letter in letters if letter not in taken), "")


def _paper_class(profile: Profile, name: str, abbreviation: str, key: str, harmful: bool) -> LabelClass:
    return LabelClass(class_id(profile, name), profile, name, abbreviation, key, harmful)


PAPER_CLASSES: tuple[LabelClass, ...] = (
    _paper_class("emi", "Arcing", "A", "1", True),
    _paper_class("emi", "Corona", "C", "2", True),
    _paper_class("emi", "Data modulation", "DM", "3", False),
    _paper_class("emi", "PD", "PD", "4", True),
    _paper_class("emi", "Process noise", "PN", "5", False),
    _paper_class("emi", "Random noise", "RN", "6", False),
    _paper_class("emi", "Exciter", "E", "7", False),
    _paper_class("emi", "Minor PD", "mPD", "8", True),
    _paper_class("emi", "Micro sparking", "mS", "9", True),
    *(_paper_class("line", f"an{number}", "", str(number), number > 0) for number in range(7)),
    _paper_class("line", "fault", "", "7", True),
)
