"""Which recording, and which of its signals and samples, a row of a table means."""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from emilab.core.errors import EmilabError
from emilab.core.profile import plain_name
from emilab.core.recording import RecordingInfo, Span
from emilab.core.scan import ScanInfo
from emilab.core.snapshot import Snapshot
from emilab.core.units import counted
from emilab.formats.labels.table import LabelRow
from emilab.formats.safe_names import safe_name
from emilab.project.edits import Edit, set_setting

_OTHER_NAMES = "other_names/"
_AUDACITY_ROUNDING_S = 0.5e-6
_PHASES = [
    names.split() for names in ("1 2 3", "l1 l2 l3", "a b c", "u v w", "r s t", "r y b", "red yellow blue")
]
_Tail = tuple[str, ...]


class FileFailed(EmilabError):
    """The row is sound, but its file is one that this import could not read."""


class KnownAs(NamedTuple):
    """A file that a recording came from. A phase's file stands for some `channels` only."""

    source: str
    name: str
    part: str
    channels: tuple[int, ...] = ()


class Match(NamedTuple):
    info: RecordingInfo
    known_as: KnownAs


def as_listed(scan: ScanInfo) -> RecordingInfo:
    """Return a scan as a recording without signals, which rows can name and give details."""
    return RecordingInfo(scan.id, scan.name, "", scan.source, 1.0, 0, "emi", scan.removed, (), scan.details)


def listed(snapshot: Snapshot, item_id: str) -> RecordingInfo | None:
    """Return the recording or scan, unless it was removed."""
    scan = snapshot.scans.get(item_id)
    return as_listed(scan) if scan and not scan.removed else snapshot.recordings.get(item_id)


def names_of(snapshot: Snapshot, info: RecordingInfo) -> list[KnownAs]:
    others = snapshot.settings.get(_OTHER_NAMES + info.id, ())
    return [
        KnownAs(info.source, info.name, info.part),
        *(KnownAs(source, name, part, tuple(channels)) for source, name, part, channels in others),
    ]


def remember_names(
    snapshot: Snapshot, names: Mapping[str, Iterable[KnownAs]], staged: Mapping[str, RecordingInfo]
) -> Iterator[Edit]:
    """Yield edits that let a table name a recording by a copy of its file, or by one phase's file."""
    for recording_id, new in names.items():
        held = listed(snapshot, recording_id) or snapshot.removed.get(recording_id)
        known = names_of(snapshot, held or staged[recording_id])
        places = {(name.source, name.part) for name in known}
        if fresh := [name for name in dict.fromkeys(new) if (name.source, name.part) not in places]:
            yield set_setting(_OTHER_NAMES + recording_id, known[1:] + fresh)


class Matcher:
    """Raises `EmilabError` with part of a sentence. `failed` files were not imported; the rows name `written`."""

    def __init__(self, snapshot: Snapshot, failed: Collection[Path], written: Iterable[str]) -> None:
        self._snapshot = snapshot
        self._failed = {tail for path in failed for tail in _spellings(_tail(path.absolute().as_posix()))}
        self._by_tail: dict[_Tail, list[Match]] = {}
        self._by_survey_path: dict[_Tail, list[Match]] = {}
        self._by_asset: dict[str, list[RecordingInfo]] = {}
        self.found_by_name: list[str] = []
        self._foreign: dict[_Tail, set[_Tail]] = defaultdict(set)
        for tail in map(_tail, {file for file in written if PureWindowsPath(file).anchor}):
            self._foreign[tail[-1:]].add(tail)
        self._named = cache(self._look_up)
        for info in snapshot.recordings.values():
            self._by_asset.setdefault(plain_name(info.details.asset), []).append(info)
        for info in (
            *snapshot.recordings.values(),
            *snapshot.removed.values(),
            *map(as_listed, snapshot.scans.values()),
        ):
            for known_as in names_of(snapshot, info):
                match = Match(info, known_as)
                for path in _spellings(_tail(known_as.source)):
                    for start in range(len(path)):
                        self._by_tail.setdefault(path[start:], []).append(match)
                    self._by_survey_path.setdefault(path[-known_as.name.count("/") - 2 :], []).append(match)

    def find(self, row: LabelRow, table: Path) -> Match:
        if row.recording_id:
            return self._by_id(row)
        if not row.file:
            return self._by_details(row)
        matches = self._named(row.file, table)
        if not matches and (titled := re.fullmatch(r"(.+) \[([^][]+)\]", row.file)):
            # As the window shows a part of a file, and as exported tracks tell namesakes apart.
            namesakes = self._named(titled[1], table)
            matches = [
                m for m in namesakes if titled[2] in (m.info.part, safe_name(m.info.part), m.info.id[:12])
            ]
        if row.part:
            matches = [match for match in matches if match.known_as.part.casefold() == row.part.casefold()]
        if not matches:
            part = f" with the part “{row.part}”" if row.part else ""
            raise EmilabError(f"“{row.file}”{part} matches no recording")
        present = [match for match in matches if not match.info.removed]
        if not present:
            raise EmilabError(f"“{row.file}” was removed from the project")
        in_its_case = [match for match in present if match.known_as.source.endswith(row.file)]
        distinct = list({(m.info.id, m.known_as.channels): m for m in in_its_case or present}.values())
        if len(distinct) > 1:
            raise EmilabError(f"“{row.file}” matches {_several(distinct)}")
        return distinct[0]

    def _by_id(self, row: LabelRow) -> Match:
        if info := listed(self._snapshot, row.recording_id):
            return Match(info, KnownAs(info.source, info.name, info.part))
        if row.recording_id in self._snapshot.removed:
            raise EmilabError(f"“{row.file}” was removed from the project")
        namesake = " The one of that name has other samples" if _tail(row.file) in self._by_tail else ""
        raise EmilabError(f"“{row.file}” matches no recording.{namesake}".rstrip("."))

    def _by_details(self, row: LabelRow) -> Match:
        wanted = {
            name: row.details[name] for name in ("site", "asset", "point", "sensor") if name in row.details
        }
        found = [
            info
            for info in self._by_asset.get(plain_name(wanted["asset"]), ())
            if _is_at(info.details.time, row.details["time"])
            and row.part in ("", info.part)
            and all(
                plain_name(getattr(info.details, name)) == plain_name(text) for name, text in wanted.items()
            )
        ]
        found = [info for info in found if info.details.asset == wanted["asset"]] or found
        found = [info for info in found if info.details.time == row.details["time"]] or found
        if len(found) != 1:
            advice = (
                f": {', '.join(info.title for info in found[:3])}. Add a column such as site or point"
                if found
                else ""
            )
            at = row.details["time"].replace("T", " ")
            raise EmilabError(
                f"“{wanted['asset']}” at {at} matches {counted(len(found), 'recording')}{advice}"
            )
        return Match(found[0], KnownAs(found[0].source, found[0].name, found[0].part))

    def _look_up(self, file: str, table: Path) -> list[Match]:
        """Return the recordings whose paths end like the row's, and of these the closest to the table."""
        written = _tail(file)
        is_absolute = bool(PureWindowsPath(file).anchor)
        path = written if is_absolute else _tail(f"{table.absolute().parent.as_posix()}/{file}")
        if not written:
            return []
        for length in range(len(path), len(written) - 1, -1):
            if matches := self._by_tail.get(path[-length:]):
                return matches
            if path in self._failed:
                raise FileFailed(f"“{file}” could not be imported")
        # A path from another computer counts if it agrees from the imported folder's name on.
        tails = (written[start:] for start in range(len(written)))
        matches = next((self._by_survey_path[tail] for tail in tails if tail in self._by_survey_path), [])
        return matches or (self._by_name(file) if is_absolute and not os.path.lexists(file) else [])

    def _by_name(self, file: str) -> list[Match]:
        """Return those whose whole name ends a path from another computer."""
        written = _tail(file)
        matches = [
            match
            for match in self._by_tail.get(written[-1:], ())
            if written[-len(name := _tail(match.known_as.name)) :] in _spellings(name)
        ]
        for match in matches:
            depth = len(_tail(match.known_as.name))
            if sum(other[-depth:] == written[-depth:] for other in self._foreign[written[-1:]]) > 1:
                raise EmilabError(
                    f"“{file}” could be {match.info.title}, but so could another path in the table"
                )
            self.found_by_name.append(match.info.title)
        return matches


def channel_named(names: list[str], text: str) -> int:
    """Return the channel that has this number from 0, or else this name."""
    number = text.removesuffix(".0")
    if number.isdecimal() and len(number) < 10 and int(number) < len(names):
        return int(number)
    named = [index for index, name in enumerate(names) if plain_name(name) == plain_name(text)]
    if len(named) != 1 or number.isdecimal():
        listed = ", ".join(f"{index} ({name})" for index, name in enumerate(names))
        raise EmilabError(f"there is no channel “{text}”, only {listed}")
    return named[0]


def _phase_named(names: list[str], phase: str) -> int:
    """Return the place of the signal with that name, or else of that phase among three."""
    wanted, *plain = (plain_name(name).removeprefix("phase").removesuffix(".0") for name in (phase, *names))
    spellings = next((spellings for spellings in _PHASES if set(plain) <= set(spellings)), None)
    if plain.count(wanted) == 1:
        return plain.index(wanted)
    # A bare number may count from 0 or from 1.
    place = next((spellings.index(wanted) for spellings in _PHASES[1:] if wanted in spellings), None)
    if place is not None and spellings and spellings[place] in plain:
        return plain.index(spellings[place])
    if place is None or spellings or len(names) != 3:
        raise EmilabError(f"there is no phase “{phase}”, only {', '.join(names)}. Write one of those")
    return place


def _is_at(time: str, wanted: str) -> bool:
    """Return whether the time lies in the wanted day, minute or second. Without two zones, clocks are compared."""
    if not time or "T" not in wanted:
        return time[:10] == wanted
    one, other = datetime.fromisoformat(time), datetime.fromisoformat(wanted)
    if not (one.tzinfo and other.tzinfo):
        one, other = one.replace(tzinfo=None), other.replace(tzinfo=None)
    return 0 <= (one - other).total_seconds() < (1 if other.second else 60)


def channels_meant(row: LabelRow, match: Match, reference_channel: int | None) -> list[int]:
    signals = match.info.signals
    within = match.known_as.channels or range(len(signals))
    if not row.channel:
        measured = [channel for channel in within if channel != reference_channel]
        if not row.phase or (row.file and len(measured) == 1):
            return measured
        return [measured[_phase_named([signals[channel].name for channel in measured], row.phase)]]
    channel = within[channel_named([signals[channel].name for channel in within], row.channel)]
    # An exported label may have been given before its channel became the reference.
    if channel == reference_channel and not row.label_id:
        raise EmilabError(f"channel {row.channel} is the voltage reference, which takes no label")
    return [channel]


def span_meant(row: LabelRow, length: int, rate_hz: float) -> Span | None:
    """Return the row's span in samples, or None for the whole signal."""
    if row.start_sample is not None and row.stop_sample is not None:
        span = Span(row.start_sample, row.stop_sample)
        text, end = f"{span.start:,} to {span.stop:,}", counted(length, "sample")
    elif row.start_s is not None and row.stop_s is not None:
        duration_s = length / rate_hz
        start, stop = (
            round(min(max(s, -1), 2 * duration_s + 1) * rate_hz) for s in (row.start_s, row.stop_s)
        )
        if length < stop <= length + 1 + _AUDACITY_ROUNDING_S * rate_hz:
            stop = length
        span = Span(start, stop)
        text, end = f"{row.start_s:.9g} s to {row.stop_s:.9g} s", f"{duration_s:.9g} s"
        if span == (0, length):
            return None
    else:
        return None
    if span.start < 0 or max(span) > length:
        raise EmilabError(f"the span {text} lies outside the recording, which has {end}")
    if span.start >= span.stop:
        raise EmilabError(f"the span {text} holds no sample")
    return span


def _tail(path: str) -> _Tail:
    """Return a path's names, whatever system it was typed on."""
    tidy = posixpath.normpath(unicodedata.normalize("NFKC", path).casefold().replace("\\", "/"))
    return tuple(name for name in tidy.split("/") if name not in ("", ".", ".."))


def _spellings(path: _Tail) -> set[_Tail]:
    return {path, (*path[:-1], posixpath.splitext(path[-1])[0])} if path else set()


def _several(matches: list[Match]) -> str:
    count = counted(len(matches), "recording")
    if len({match.known_as.source for match in matches}) == 1 and matches[0].known_as.part:
        return f"{count}. Say which in a column “part”, such as “{matches[0].known_as.part}”"
    names = [match.known_as.name for match in matches]
    if len(set(names)) < len(names):
        names = [match.known_as.source for match in matches]
    return f"{count}: {', '.join(names[:3])}{', …' if len(names) > 3 else ''}. Write its folder too"
