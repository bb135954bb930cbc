"""What a row of the list says: what tells a recording apart, its labels and its suggestion."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from os.path import commonprefix
from pathlib import PurePosixPath
from typing import NamedTuple

from emilab.core.asset import Visit
from emilab.core.label import Stretch
from emilab.core.profile import LabelClass
from emilab.core.recording import RecordingInfo
from emilab.core.units import with_prefix
from emilab.learn.results import Suggestion
from emilab.workflows.review.visible import VisibleState

HIDDEN_BY_LOT = (
    "One recording in five, chosen by lot, shows no suggestion until it has a label. Labels given this way are "
    "your own judgement, and show how good the model really is. Label ▸ Hide one suggestion in five turns this off."
)
_STATE_TEXTS = {"partly": "Partly: ", "unsure": "Unsure: ", "disputed": "Disputed: "}
_UNNAMED = ("No site named", "No asset named", "No date")
_MOST_COMPARED = 500
_MOST_PARTS_ON_A_LINE = 3
_MOST_SIGNALS_NAMED = 2


class SuggestionText(NamedTuple):
    text: str = ""
    short: str = ""
    alarming: bool = False
    """It names a harmful class, or is unlike anything labelled."""


class TreeHeading(NamedTuple):
    """A site, an asset or a visit in the tree. `path` is the first one, two or three of `headings`."""

    path: tuple[str, ...]
    depth: int
    recordings: int
    folded: bool

    @property
    def is_visit(self) -> bool:
        return len(self.path) == len(_UNNAMED)

    @property
    def text(self) -> str:
        return self.path[-1] or _UNNAMED[len(self.path) - 1]


class RowNames:
    """Names recordings by their details and folders, less all that every recording shares."""

    def __init__(self, infos: Collection[RecordingInfo]) -> None:
        sample = list(islice(infos, 0, None, len(infos) // _MOST_COMPARED + 1))
        parts = [set(_parts(info)) for info in sample]
        self._shared = set.intersection(*parts) if len(parts) > 1 else set()
        common = commonprefix([info.details.site for info in sample])  # noqa: RUF071 (no paths)
        self._site_prefix = common[: common.rfind(" ") + 1]
        by_length = sorted(zip(parts, sample, strict=True), key=lambda pair: sum(map(len, pair[0])))
        self.long = by_length[len(sample) * 9 // 10][1] if sample else None
        """A recording with a longer name than most. Rows read best if all show as many parts as it can."""
        self.need_two_lines = bool(
            self.long and len(self.of(self.long)) > _MOST_PARTS_ON_A_LINE and self.visit_of(self.long)
        )

    def visit_of(self, info: RecordingInfo) -> list[str]:
        """Return its site, asset and visit, with "North" for "Plant North" if all sites are plants."""
        site, *rest = (part * (part not in self._shared) for part in headings(info))
        short = site.removeprefix(self._site_prefix)
        return list(filter(None, (short if short.istitle() and len(short) > 2 else site, *rest)))

    def of(self, info: RecordingInfo, *, less_visit: bool = False) -> list[str]:
        """Return the parts of a recording's name, from the general to the particular."""
        known = self._shared | (set(headings(info)) if less_visit else set())
        return [part for part in _parts(info) if part not in known] or [PurePosixPath(info.title).name]


def headings(info: RecordingInfo) -> tuple[str, str, str]:
    """Return the site, asset and visit under which the tree lists a recording."""
    (site, asset), day = Visit.of(info.details)
    return site, asset, day


def tree_rows(
    by_visit: Mapping[tuple[str, ...], list[str]], folded: Collection[tuple[str, ...]]
) -> list[str | TreeHeading]:
    """Return headings and the ids under them. A level that no recording has is left out."""
    visits = by_visit.items()
    levels = [level for level in (1, 2, 3) if any(visit[level - 1] for visit, _ in visits)]
    counts: Counter[tuple[str, ...]] = Counter()
    for visit, ids in visits:
        counts.update({visit[:level]: len(ids) for level in levels})
    rows: list[str | TreeHeading] = []
    for visit, ids in visits:
        for depth, path in enumerate(visit[:level] for level in levels):
            if path in counts:
                rows.append(TreeHeading(path, depth, counts.pop(path), path in folded))
            if path in folded:
                break
        else:
            rows += ids
    return rows


def shortened(parts: list[str], neighbours: Sequence[list[str]], asset: str) -> Iterator[list[str]]:
    """Yield a name's parts, and then ever fewer. Those that the rows around it share go first, the asset last."""
    for part in sorted(parts, key=lambda part: (-sum(part in other for other in neighbours), part == asset)):
        yield parts
        parts = [each for each in parts if each != part]


def telling_part(name: str, neighbours: Sequence[str]) -> str:
    """Return a name less the words at both ends that it shares with its neighbours: "…_0312…"."""
    words, *others = (re.split(r"(?<=[^\W_])(?=[\W_])", each) for each in (name, *neighbours))
    if not (others := [other for other in others if other != words]):
        return name
    head = min(len(commonprefix([words, other])) for other in others)  # noqa: RUF071 (no paths)
    tail = min(len(commonprefix([words[::-1], other[::-1]])) for other in others)  # noqa: RUF071
    middle = "".join(words[head : len(words) - tail])
    return f"{'…' * bool(head)}{middle}{'…' * bool(tail)}" if middle else name


def joined(classes: Iterable[LabelClass], *, short: bool = False, between: str = " + ") -> str:
    """Return such as "PD + Exciter", harmful classes first."""
    ordered = sorted(set(classes), key=lambda item: (not item.harmful, item.key or "~", item.name))
    return between.join(item.short_name if short else item.name for item in ordered)


def chance(probability: float) -> str:
    """Return a percentage of at most 99, since a model is never shown as certain."""
    return f"{min(probability, 0.99):.0%}"


def has_unnamed_harm(found: Suggestion) -> bool:
    """Return whether harm is likelier than not, though no one harmful class is likely enough to be named."""
    return not (found.is_cleared or found.is_harmful or found.unlike)


def signals_named(info: RecordingInfo, channels: Sequence[int]) -> str:
    """Return such as "L1, L3: ", or nothing for all of a recording's signals."""
    if len(channels) == len(info.channels):
        return ""
    if len(channels) > _MOST_SIGNALS_NAMED:
        return f"{len(channels)} of {len(info.channels)}: "
    return f"{', '.join(info.signals[channel].name for channel in channels)}: "


def label_text(visible: VisibleState, info: RecordingInfo, *, short: bool = False) -> str:
    """Return the labels, with the signals that have the worst of them where those differ."""
    if not (labels := visible.labels(info)):
        return ""
    state, classes = visible.state(info), visible.snapshot.classes
    stretches = {channel: visible.stretches(info, channel) for channel in info.channels}

    def named(class_ids: Iterable[str], between: str = " + ") -> str:
        return joined((classes[each] for each in class_ids), short=short, between=between)

    if disputed := [each for some in stretches.values() for each in some if each.state == "disputed"]:
        agreed = named(class_id for each in disputed for class_id in each.agreed_ids)
        open_ = named((c for each in disputed for c in each.class_ids if c not in each.agreed_ids), " or ")
        return f"{agreed}; disputed: {open_}" if agreed else f"Disputed: {open_}"
    by_signal = {channel: _class_ids(some) for channel, some in stretches.items() if some}
    harmful = {channel: ids for channel, ids in by_signal.items() if any(classes[c].harmful for c in ids)}
    shown = harmful or by_signal
    where = signals_named(info, list(shown)) if len(shown) < len(by_signal) else ""
    together = all(ids == next(iter(shown.values())) for ids in shown.values())
    names = named((class_id for ids in shown.values() for class_id in ids), " + " if together else ", ")
    is_bulk = all(label.origin == "bulk" for label in labels)
    return ("Bulk: " if is_bulk else _STATE_TEXTS.get(state, "")) + where + names


def suggestion_text(visible: VisibleState, info: RecordingInfo) -> SuggestionText:
    """Return "agrees" if the model finds just the labelled classes in each signal, or else its worst other finding."""
    if visible.hides(info):
        return SuggestionText("suggestion hidden", "hidden")
    found = {channel: each for channel in info.channels if (each := visible.suggestion(info, channel))}
    differing = {
        channel: each
        for channel, each in found.items()
        if not _agrees(each, visible.stretches(info, channel))
    }
    if not differing:
        return SuggestionText("agrees", "agrees") if found else SuggestionText()
    worst = max(differing.values(), key=lambda each: each.concern)
    alike = [
        c for c, each in differing.items() if (each.class_ids, each.unlike) == (worst.class_ids, worst.unlike)
    ]
    where = signals_named(info, alike)
    if has_unnamed_harm(worst):
        text = f"{where}harmful? {chance(worst.harmful_probability)}"
        return SuggestionText(text, text, True)
    classes = [visible.snapshot.classes[each] for each in worst.class_ids]
    how_sure = "unlike" if worst.unlike else chance(worst.probability)
    long, short = (f"{where}{joined(classes, short=short)}? {how_sure}" for short in (False, True))
    return SuggestionText(long, short, not worst.is_cleared)


def _class_ids(stretches: Sequence[Stretch]) -> list[str]:
    return sorted({class_id for stretch in stretches for class_id in stretch.class_ids})


def _agrees(found: Suggestion, stretches: Sequence[Stretch]) -> bool:
    is_settled = not any(stretch.state == "disputed" for stretch in stretches)
    return (
        is_settled
        and not (found.unlike or has_unnamed_harm(found))
        and sorted(found.class_ids) == _class_ids(stretches)
    )


@lru_cache(maxsize=2 * _MOST_COMPARED)
def _parts(info: RecordingInfo) -> tuple[str, ...]:
    """Return the details, and those folders and file names that say more than the details do."""
    about, path = info.details, PurePosixPath(info.name)
    tuned = with_prefix(about.tuned_hz, "Hz") if about.tuned_hz else ""
    details = (
        about.site,
        about.asset,
        about.point,
        about.sensor,
        tuned,
        about.time,
        about.time[:16],
        about.time[:10],
    )
    known = sorted(filter(None, (_squashed(each) for each in details)), key=len, reverse=True)

    def says_more(name: str) -> bool:
        rest = _squashed(name)
        for each in known:
            rest = rest.replace(each, "")
        return bool(rest)

    folders, stem = filter(says_more, path.parent.parts), path.stem * says_more(path.stem)
    parts = (*headings(info), *folders, about.point, about.sensor, tuned, about.time[11:16], stem, info.part)
    return tuple(dict.fromkeys(filter(None, parts)))


def _squashed(text: str) -> str:
    """Return only letters and digits, so that "8MHz" is "8 MHz" and "2026-11-02_1400" is that time."""
    return re.sub(r"[\W_]+|(?<=\d)t(?=\d)", "", text.casefold())
