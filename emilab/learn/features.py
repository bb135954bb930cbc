"""Features kept in the project's cache, and up to a limit in memory, so that a new label only refits."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.errors import EmilabError
from emilab.core.profile import guess_profile
from emilab.core.progress import Progress
from emilab.core.recording import Recording, RecordingInfo, Span
from emilab.core.snapshot import FeatureCache
from emilab.learn.extraction import ExtractionPlan, Samples, extract, extractor
from emilab.learn.method import Matrix, Rows, no_rows
from emilab.learn.parallel import Cores

# A row serves a span that holds this much of it, if such rows cover this much of the span.
_ROW_INSIDE = 0.9
_SPAN_COVERED = 0.5
_FIELDS = ("signal", "span", "values")
_MOST_BYTES_HELD = 32 << 20
_NO_VALUES = no_rows("").values


class Origin(NamedTuple):
    """The project that a recording is in."""

    load: Callable[[RecordingInfo], Recording]
    cache: FeatureCache


class Digest(NamedTuple):
    """What stays in memory of one signal's features."""

    values: Matrix
    """Its condensed rows. Empty if they are several and there was no room: `FeatureStore.at` has them."""
    row_count: int
    reason: str


class FeatureStore:
    """The features of one recipe."""

    def __init__(self, recipe: ExtractionPlan, cache: FeatureCache, cores: Cores) -> None:
        self.recipe = recipe
        self._cache, self._cores = cache, cores
        self._method = extractor(recipe.method, recipe.options)
        self.prefix = json.dumps(["features", self._method.version, *recipe], sort_keys=True)
        self._digests: dict[str, tuple[Digest, ...]] = {}
        self._held: dict[str, list[Rows]] = {}
        self._held_bytes = 0
        self._unreadable: dict[str, str] = {}

    def key(self, info: RecordingInfo, span: Span | None = None) -> str:
        details = info.details
        calibration = (details.microvolts_per_unit, [signal.unit for signal in info.signals])
        mains = (details.mains_hz, details.reference_channel, details.phase_shift_deg)
        return f"{self.prefix} {info.id} {info.rate_hz} {calibration} {mains} {span}"

    def samples(self, info: RecordingInfo, origin: Origin, span: Span | None = None) -> Samples:
        return Samples(partial(origin.load, info), self.recipe, span)

    def is_readable(self, info: RecordingInfo) -> bool:
        return info.id not in self._unreadable

    def fetch(
        self, wanted: Sequence[tuple[RecordingInfo, Origin]], progress: Progress, text: str
    ) -> Iterator[int]:
        """Makes the digests of whole recordings, and yields the index of each as it arrives."""
        missing: list[int] = []
        for index, (info, origin) in enumerate(wanted):
            key = self.key(info)
            if key not in self._digests and (recalled := self._recall(key, info, origin)):
                self._digest(key, recalled)
            if key in self._digests:
                if index % 256 == 255:
                    progress.report(index - len(missing), len(wanted), text)
                yield index
            else:
                progress.check()
                missing.append(index)
        jobs = [self.samples(*wanted[index]) for index in missing]
        for done, found in enumerate(self._cores.map(_extract_job, jobs, progress)):
            info = wanted[missing[done]][0]
            self._keep(info, None, found)
            if not isinstance(found, str):
                self._digest(self.key(info), found)
            progress.report(len(wanted) - len(missing) + done + 1, len(wanted), text)
            yield missing[done]

    def digests(self, info: RecordingInfo) -> tuple[Digest, ...]:
        """For each measured signal of a fetched recording."""
        known = self._digests.get(self.key(info))
        return known or (Digest(_NO_VALUES, 0, self._unreadable[info.id]),) * len(info.channels)

    def at(
        self, info: RecordingInfo, origin: Origin, channel: int, span: Span | None, progress: Progress
    ) -> Rows:
        """A span gets the rows inside it or, if too few, features of its own. Any thread may ask."""
        position = info.channels.index(channel)
        rows = self._rows(info, origin, None, progress)[position]
        if span is None or span == (0, info.length):
            return rows
        starts, stops = rows.spans.T
        overlap = np.minimum(stops, span.stop) - np.maximum(starts, span.start)
        inside = overlap >= _ROW_INSIDE * (stops - starts)
        length = span.stop - span.start
        if overlap[inside].sum() >= _SPAN_COVERED * length:
            return Rows(rows.values[inside], rows.spans[inside])
        if guess_profile(info.rate_hz, length) != "line" == info.profile:
            return no_rows("The span is too short: a line method needs a whole mains cycle.")
        return self._rows(info, origin, span, progress)[position]

    def _rows(self, info: RecordingInfo, origin: Origin, span: Span | None, progress: Progress) -> list[Rows]:
        return self._recall(self.key(info, span), info, origin) or self._keep(
            info, span, _extract_job(self.samples(info, origin, span), progress)
        )

    def _recall(self, key: str, info: RecordingInfo, origin: Origin) -> list[Rows] | None:
        found = self._held.get(key) or _read(self._cache, key, len(info.channels))
        if found is None and origin.cache is not self._cache:
            found = _read(origin.cache, key, len(info.channels))
        if found:
            self._hold(key, found)
        return found

    def _keep(self, info: RecordingInfo, span: Span | None, found: list[Rows] | str) -> list[Rows]:
        if isinstance(found, str):
            self._unreadable[info.id] = found
            return [no_rows(found)] * len(info.channels)
        self._unreadable.pop(info.id, None)
        key = self.key(info, span)
        self._hold(key, found)
        _write(self._cache, key, found)
        return found

    def _hold(self, key: str, found: list[Rows]) -> None:
        """The first to come stay. Each run goes through all, so the latest are no likelier to be needed."""
        size = sum(rows.values.nbytes for rows in found)
        if key not in self._held and self._held_bytes + size <= _MOST_BYTES_HELD:
            self._held[key] = found
            self._held_bytes += size

    def _digest(self, key: str, found: list[Rows]) -> None:
        digests = []
        for values, _, reason in found:
            condensed = self._method.condensed(values) if len(values) > 1 else values
            has_room = len(condensed) == 1 or key in self._held
            digests.append(Digest(condensed if has_room else _NO_VALUES, len(values), reason))
        self._digests[key] = tuple(digests)


def _extract_job(samples: Samples, progress: Progress) -> list[Rows] | str:
    """A text says why the samples could not be read. That may mend, so it is never cached."""
    try:
        recording = samples.load()
    except EmilabError as error:
        return str(error)
    return extract(recording, samples.recipe, samples.span, progress)


def _write(cache: FeatureCache, key: str, found: list[Rows]) -> None:
    filled = [rows for rows in found if len(rows.values)]
    if not filled:
        return
    kinds = (np.int32, (np.int64, (2,)), (np.float32, filled[0].values.shape[1:]))
    table: NDArray[Any] = np.empty(
        sum(len(rows.values) for rows in filled), list(zip(_FIELDS, kinds, strict=True))
    )
    table["signal"] = np.repeat(np.arange(len(found)), [len(rows.values) for rows in found])
    table["span"] = np.concatenate([rows.spans for rows in filled])
    table["values"] = np.concatenate([rows.values for rows in filled])
    cache.put(key, table)
    if len(filled) < len(found):
        cache.put(f"{key} reasons", np.array([rows.reason for rows in found]))


def _read(cache: FeatureCache, key: str, signal_count: int) -> list[Rows] | None:
    table = cache.get(key)
    if table is None or table.dtype.names != _FIELDS:
        return None
    masks = [table["signal"] == position for position in range(signal_count)]
    found = [Rows(table["values"][mask], table["span"][mask]) for mask in masks]
    if all(len(rows.values) for rows in found):
        return found
    reasons = cache.get(f"{key} reasons")
    if reasons is None:
        return None
    return [rows._replace(reason=str(reason)) for rows, reason in zip(found, reasons, strict=True)]
