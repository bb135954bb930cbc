"""The classes that imported labels name: finding them, and making the new ones."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from emilab.core.errors import EmilabError
from emilab.core.profile import PROFILES, LabelClass, Profile, class_id, find_class, plain_name
from emilab.formats.labels.table import LabelRow
from emilab.workflows.review.classes import new_class

MOST_NEW_CLASSES = 200

_FAULT = r"(partial)?(discharge|pd|fault|defect|corona|arc(ing)?|spark(ing)?|damage)s?"
_HARMLESS = re.compile(
    r"(background|ambient|white|random|thermal|external|electrical|radio)?(noise|interference)(only|floor)?"
    r"|normal|healthy|ok|good|clean|quiet|silence|background|ambient|baseline|harmless|none|nothing"
    rf"|(no|non|without)({_FAULT}|signal|source|activity)|{_FAULT}free"
)


class UnknownClasses(EmilabError):
    """Nothing was changed. `cause` is the message without the command line's way out."""

    def __init__(self, names: Sequence[str], classes: Iterable[LabelClass]) -> None:
        self.names = list(names)
        known = {plain_name(item.name): item for item in classes if item.active}
        listed = ", ".join(f"“{name}”{_hint(name, known)}" for name in self.names[:30])
        more = f" and {len(self.names) - 30:,} more" if len(self.names) > 30 else ""
        self.cause = (
            f"The project has no {'class' if len(self.names) == 1 else 'classes'} named {listed}{more}."
        )
        super().__init__(f"{self.cause} Correct the names, or give --new-classes to add them.")


def sounds_harmless(name: str) -> bool:
    """Return whether the whole name says noise or healthy, as "no_discharge" does and "good contact loss" does not."""
    return bool(_HARMLESS.fullmatch(re.sub(r"[\W\d_]+", "", name.casefold())))


def class_named(classes: Sequence[LabelClass], profile: Profile, name: str) -> LabelClass | None:
    """Return the class with that name, abbreviation or first name. It may be retired or merged."""
    first_id = class_id(profile, name)
    shortened = re.sub(r"partial[\s_-]*discharges?", "PD", name, flags=re.IGNORECASE)
    return (
        find_class(classes, profile, name)
        or next((item for item in classes if item.id == first_id), None)
        or find_class(classes, profile, shortened)
    )


def class_names(classes: Sequence[LabelClass], row: LabelRow) -> list[str]:
    """Return the classes in a label such as "PD + Exciter", unless one class has that very name."""

    def is_known(name: str) -> bool:
        return any(class_named(classes, profile, name) for profile in PROFILES)

    parts = [part.strip() for part in row.label.split("+")]
    if len(parts) < 2 or not all(parts) or row.class_id or is_known(row.label):
        return [row.label]
    return parts if " + " in row.label or all(map(is_known, parts)) else [row.label]


def refuse_unknown(classes: Sequence[LabelClass], rows: Iterable[LabelRow], profile: Profile | None) -> None:
    """Before any file is read, so a name passes if it is known under a profile that the file might get."""
    named = dict.fromkeys(
        (row.class_profile or row.profile or profile, name)
        for row in rows
        if row.label
        for name in class_names(classes, row)
    )
    unknown = {
        plain_name(name): name
        for given, name in named
        if not any(class_named(classes, candidate, name) for candidate in ([given] if given else PROFILES))
    }
    if unknown:
        raise UnknownClasses(list(unknown.values()), classes)


class ClassFinder:
    """Makes each class that it does not find. They are in `new`, and not yet in the project."""

    def __init__(self, classes: Iterable[LabelClass]) -> None:
        self._classes = list(classes)
        self._found: dict[tuple[Profile, str], LabelClass] = {}
        self.new: list[LabelClass] = []

    def find(self, profile: Profile, row: LabelRow) -> LabelClass:
        if (profile, row.label) not in self._found:
            found = class_named(self._classes, profile, row.label) or self._make(profile, row)
            self._found[profile, row.label] = found
        return self._found[profile, row.label]

    def _make(self, profile: Profile, row: LabelRow) -> LabelClass:
        if len(self.new) > MOST_NEW_CLASSES:
            raise EmilabError("it names yet another new class")
        harmful = not sounds_harmless(row.label) if row.harmful is None else row.harmful
        made = new_class(self._classes, profile, row.label, harmful=harmful)
        if row.class_id and all(item.id != row.class_id for item in self._classes):
            made = made._replace(id=row.class_id)
        self._classes.append(made)
        self.new.append(made)
        return made


def _hint(name: str, known: dict[str, LabelClass]) -> str:
    if twin := known.get(plain_name(name)):
        return f" (known only in the {twin.profile} profile)"
    close = get_close_matches(plain_name(name), known, n=1, cutoff=0.8)
    return f" (is it {known[close[0]].name}?)" if close else ""
