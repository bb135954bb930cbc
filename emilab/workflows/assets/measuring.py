"""The levels of signals and of the harmful classes in them, measured once and kept in the project's cache."""

import math
import zlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from emilab.core.asset import Asset
from emilab.core.errors import EmilabError
from emilab.core.label import resolve
from emilab.core.profile import PROFILES
from emilab.core.profile import class_id as id_of_class
from emilab.core.progress import Progress
from emilab.core.recording import RecordingInfo, Signal, Span
from emilab.core.snapshot import FeatureCache, Snapshot
from emilab.dsp.arrays import Flags, spread_sample
from emilab.dsp.levels import Level, level_of, pulse_level, rms_level
from emilab.dsp.pulses.table import VERDICTS, SignalPulses
from emilab.learn.detectors import settings_key
from emilab.learn.parallel import Cores
from emilab.workflows.analysis import detection
from emilab.workflows.analysis.detection import PulseSearch
from emilab.workflows.assets.verdicts import SignalVerdict

VERSION = 6
"""Of what `_measured` returns. A new one leaves the cached levels unused."""
# Nearly every capture has a stray pulse or two.
_FEWEST_PULSES = 3
_EXCITER = id_of_class("emi", "Exciter")
_ROW = np.dtype([("key", "S48"), ("values", "f8", 7)])


class SignalPart(NamedTuple):
    """Where a class is in a signal: in these spans, and in these labelled sources or else in none of `without`.

    `without` holds the ids of labelled sources, and the kinds of regular ones.
    """

    spans: tuple[Span, ...] = ()
    sources: tuple[str, ...] = ()
    without: tuple[str, ...] = ()


WHOLE = SignalPart()


class Measurement(NamedTuple):
    """Of a signal or a part of it. Levels are in dBµV for a voltage, and NaN where they cannot be told."""

    pulse_db: float
    peak_db: float
    """Of the third highest pulse."""
    rms_db: float
    background_db: float
    """What nine tenths of an envelope exceed."""
    pulses_per_s: float
    clipped: bool
    separated: bool
    """Pulses of other sources were left out."""

    def level(self, absolute: bool) -> Level | None:
        """Return the level of the pulses or, without any, the RMS."""
        decibels = self.rms_db if math.isnan(self.pulse_db) else self.pulse_db
        return Level(decibels, absolute) if math.isfinite(decibels) else None

    def description(self, level: Level | None) -> str:
        """Return what `level` is the level of, with the pulse rate."""
        if math.isnan(self.pulse_db):
            return "Too few pulses" + f". RMS {level}" * bool(level)
        whose = "Pulses, less other sources'," if self.separated else "Pulses"
        rate = f", {self.pulses_per_s:,.0f} a second" * math.isfinite(self.pulses_per_s)
        return f"{whose} at {level}{rate}{', clipped' * self.clipped}"

    def rise_from(self, before: Measurement) -> float | None:
        """Return the difference in dB between the pulses' levels or, unless both have pulses, the RMS."""
        rises = (self.pulse_db - before.pulse_db, self.rms_db - before.rms_db)
        return next(filter(math.isfinite, rises), None)


Wanted = dict[str, tuple[RecordingInfo, int, SignalPart]]
"""What is still to be measured, by its key."""


def part_of(
    snapshot: Snapshot, info: RecordingInfo, channel: int, verdict: SignalVerdict, class_id: str
) -> SignalPart:
    """Return the part of the signal that holds the class.

    Beside a harmless class, an even train of pulses is taken for that class's. Stripes are only beside an
    exciter, since corona can make them too.
    """
    if class_id not in verdict.harmful:
        return WHOLE
    regular = ("train",) * bool(verdict.harmless) + ("stripes",) * (_EXCITER in verdict.harmless)
    if not any(each.source_id or each.stop for each in snapshot.labels.get(info.id, ())):
        return SignalPart(without=regular) if regular else WHOLE
    labels = snapshot.labels_of(info, channel)
    own = [label for label in labels if label.class_id == class_id]
    if sources := {label.source_id for label in own} & snapshot.sources.keys():
        return SignalPart(sources=tuple(sorted(sources)))
    spans = [stretch.span for stretch in resolve(own, info.length)]
    others = sorted({label.source_id for label in labels} & snapshot.sources.keys())
    return SignalPart(() if (0, info.length) in spans else tuple(spans), (), (*others, *regular))


class LevelStore:
    """Measurements by asset, each asset's in one file of the cache. One thread may measure while others read."""

    def __init__(self, cache: FeatureCache) -> None:
        self.cache = cache
        self.problems: dict[str, str] = {}
        """Why a recording could not be measured, by its id. Never cached, as the file may be mended."""
        self._tables: dict[str, dict[bytes, list[float]]] = {}

    def table(self, name: str) -> dict[bytes, list[float]]:
        if name not in self._tables:
            rows = self.cache.get(name)
            read = (
                {} if rows is None else dict(zip(rows["key"].tolist(), rows["values"].tolist(), strict=True))
            )
            self._tables.setdefault(name, read)
        return self._tables[name]

    def measure(self, snapshot: Snapshot, wanted: Wanted, progress: Progress, cores: Cores) -> None:
        """Measure in the order given. What is done stays, even if the rest is cancelled."""
        by_recording: dict[RecordingInfo, dict[str, tuple[int, SignalPart]]] = defaultdict(dict)
        for key, (info, channel, part) in wanted.items():
            by_recording[info][key] = channel, part
        jobs = ((PulseSearch.of(snapshot, info, self.cache), parts) for info, parts in by_recording.items())
        changed = set()
        outcomes = cores.map(_measure, jobs, progress, len(by_recording))
        try:
            for done, (outcome, info) in enumerate(zip(outcomes, by_recording, strict=True)):
                if isinstance(outcome, str):
                    self.problems[info.id] = outcome
                else:
                    changed.add(name := table_name(snapshot, Asset.of(info.details)))
                    self.table(name).update(outcome)
                progress.report(done + 1, len(by_recording), "Measuring levels")
        finally:
            for name in changed:
                self.save(name)

    def save(self, name: str) -> None:
        self.cache.put(name, np.array(list(self._tables[name].items()), _ROW))


class AssetLevels:
    """One asset's measurements at one snapshot. It notes in `wanted` those that it was asked for in vain."""

    def __init__(
        self, store: LevelStore, snapshot: Snapshot, asset: Asset, edited: Mapping[str, str]
    ) -> None:
        """`edited` is from `source_stamps`."""
        self.wanted: Wanted = {}
        self.problems: dict[str, str] = {}
        self._store, self._edited = store, edited
        self._name = table_name(snapshot, asset)

    def get(self, info: RecordingInfo, channel: int, part: SignalPart = WHOLE) -> Measurement | None:
        at = info.details
        facts = info.rate_hz, info.profile, at.mains_hz, at.microvolts_per_unit, at.reference_channel
        stamp = _stamp(facts, at.phase_shift_deg, at.layout, self._edited.get(info.id), part)
        key = f"{info.id[:32]}{channel:x}{stamp}"
        if values := self._store.table(self._name).get(key.encode()):
            return Measurement._make([*values[:-2], *map(bool, values[-2:])])
        if problem := self._store.problems.get(info.id):
            self.problems[info.id] = problem
        else:
            self.wanted[key] = info, channel, part
        return None


def detectors(snapshot: Snapshot) -> list[object]:
    """Return the project's settings of the pulse detector."""
    return [snapshot.settings.get(settings_key(profile)) for profile in PROFILES]


def table_name(snapshot: Snapshot, asset: Asset) -> str:
    own = detection.asset_settings(snapshot, asset).detector
    return repr(("levels", VERSION, detection.VERSION, asset, detectors(snapshot), own))


def source_stamps(snapshot: Snapshot) -> dict[str, str]:
    """Return, by recording id, a text that changes whenever an expert edits the recording's sources."""
    stamps: dict[str, str] = defaultdict(str)
    for each in snapshot.sources.values():
        stamps[each.recording_id] += f"{each.id}{each.role}{hash(each.samples)}"
    return dict(stamps)


def counted_pulses(found: SignalPulses) -> Flags:
    """Return the kept pulses, and those rejected as too high if they are more.

    Otherwise a fault that outgrows the detector's limit would seem to fade.
    """
    kept, too_high = found.pulses.kept, found.pulses.verdict == VERDICTS.index("too_high")
    return kept | too_high if too_high.sum() > kept.sum() else kept


@lru_cache(maxsize=4096)
def _stamp(*facts: object) -> str:
    return f"{zlib.crc32(repr(facts).encode()):08x}"


def _measure(
    job: tuple[PulseSearch, Mapping[str, tuple[int, SignalPart]]], progress: Progress
) -> dict[bytes, list[float]] | str:
    """Return a recording's rows, or why it cannot be read."""
    search, parts = job
    try:
        signals, found = search.load(search.info).signals, search.run(progress)
    except EmilabError as error:
        progress.check()
        return str(error)
    return {
        key.encode(): list(_measured(search.info, signals[channel], found[channel], part))
        for key, (channel, part) in parts.items()
    }


def _measured(info: RecordingInfo, signal: Signal, found: SignalPulses, part: SignalPart) -> Measurement:
    pulses, spans = found.pulses, part.spans or (Span(0, info.length),)
    within = counted_pulses(found) & (np.searchsorted(np.ravel(spans), pulses.sample, "right") % 2 == 1)
    named = set(part.sources or part.without)
    sources = zip_longest(found.source_ids, found.source_kinds)
    numbers = [number for number, names in enumerate(sources) if named.intersection(names)]
    chosen = within & (np.isin(pulses.source, numbers) == bool(part.sources))
    if part.without and np.count_nonzero(chosen) < _FEWEST_PULSES:
        chosen, numbers = within, []
    duration_s = sum(map(found.duration_s, spans))
    heights, pulse_db, peak_db = np.sort(pulses.height[chosen]), math.nan, math.nan
    if len(heights) >= _FEWEST_PULSES and (height := pulse_level(heights, duration_s)):
        pulse_db = level_of(height, signal.unit).decibels
        peak_db = level_of(heights[-_FEWEST_PULSES], signal.unit).decibels
    # On a line the RMS is that of the mains sine, and the RMS of a signal says nothing of one source in it.
    rms_db = background_db = math.nan
    if part.spans:
        signal = replace(signal, stored=np.concatenate([signal.stored[start:stop] for start, stop in spans]))
    if info.profile == "emi" and not numbers:
        rms_db = rms_level(signal).decibels
    if found.is_envelope:
        low = np.quantile(spread_sample(signal.stored), 0.1) * signal.scale + signal.offset
        background_db = level_of(low, signal.unit).decibels if low > 0 else math.nan
    return Measurement(
        pulse_db,
        peak_db,
        rms_db,
        background_db,
        len(heights) / duration_s if duration_s else math.nan,
        signal.clipped or found.clipped_samples > 0,
        bool(numbers),
    )
