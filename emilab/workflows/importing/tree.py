"""Telling a tree of site, asset and point folders."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from emilab.core.profile import PAPER_CLASSES, PROFILES
from emilab.formats.finding import SignalFile
from emilab.formats.reading import SCAN_SUFFIXES
from emilab.formats.typed_values import TIME_IN_A_NAME
from emilab.workflows.importing.classes import class_named, sounds_harmless

_MACHINE = re.compile(
    r"([^\W\d_]{1,3}|unit|gen\w*|transformer|trafo|motor|pump|station|line)[ _-]?\d+\w?", re.IGNORECASE
)
_TUNED = re.compile(r"\d+([.,]\d+)? ?[kmg]hz", re.IGNORECASE)
_NO_PLACE = re.compile(r"train|test|val\w*|raw|data|wav|csv|scans?|recordings?|20\d\d|0\d", re.IGNORECASE)


def tree_pattern(files: Sequence[SignalFile]) -> str:
    """Return the pattern that the folders of most of the files suggest, or "" if they are no such tree."""
    paths = [PurePosixPath(file.name) for file in files]
    depths = [len(path.parts) for path in paths]
    depth = max(set(depths), key=depths.count, default=0)
    paths = [path for path in paths if len(path.parts) == depth]
    levels = [{path.parts[level] for path in paths} for level in range(depth - 1)]
    slots = [_slot(names) for names in levels]
    places = [level for level, slot in enumerate(slots) if not slot]
    if len(places) < 2:
        return ""
    # Where two levels start with machines, the dropped folder is itself the site.
    is_one_site = len(places) == 2 and all(map(_MACHINE.fullmatch, levels[places[0]]))
    fields = ["{asset}", "{point}"] if is_one_site else ["{site}", "{asset}", "{point}"]
    for level, field in zip(places[-3:], fields, strict=False):
        slots[level] = field
    slots = ["*" if not slot or slot in slots[level + 1 :] else slot for level, slot in enumerate(slots)]
    beside_scans = {p.stem for p in paths if p.suffix.lower() not in SCAN_SUFFIXES or "hz" in p.stem.lower()}
    stem = "{tuned}" if _slot(beside_scans) == "{tuned}" else _slot({path.stem for path in paths})
    return "/".join([*["{site}"] * is_one_site, *slots, stem if stem and stem not in slots else "*"])


def _slot(names: set[str]) -> str:
    """Return what all these names are, or "" if they may be places."""
    if all(re.fullmatch(TIME_IN_A_NAME, name, re.IGNORECASE) for name in names):
        return "{time}"
    if all(map(_TUNED.fullmatch, names)):
        return "{tuned}"
    # A class's abbreviation, such as A, may as well be a phase.
    are_classes = (
        sounds_harmless(name) or any(class_named(PAPER_CLASSES, profile, name) for profile in PROFILES)
        for name in names
        if len(name) > 1
    )
    return "*" if 2 * sum(are_classes) >= len(names) or all(map(_NO_PLACE.fullmatch, names)) else ""
