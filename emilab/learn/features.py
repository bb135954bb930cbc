"""Features kept in memory and in the project's cache, so that a new label only refits."""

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
from emilab.learn.extraction import Recipe, Samples, extract, extractor
from emilab.learn.method import Rows, no_rows
from emilab.learn.parallel import Cores

# A row serves a span that holds this much of it, if such rows cover this much of the span.
_ROW_INSIDE = 0.9
_SPAN_COVERED = 0.5
_FIELDS = ("signal", "span", "values")


class Origin(NamedTuple):
    """The project that a recording is in."""

    load: Callable[[RecordingInfo], Recording]
    cache: FeatureCache


class FeatureStore:
    """The features of one recipe."""

    def __init__(self, recipe: Recipe, cache: FeatureCache, cores: Cores) -> None:
        self.recipe = recipe
        self._cache, self._cores = cache, cores
        version = extractor(recipe.method, recipe.options).version
        self.prefix = json.dumps(["features", version, *recipe], sort_keys=True)
        self._known: dict[str, list[Rows]] = {}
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
        """Brings whole recordings into memory, and yields the index of each as it arrives."""
        missing: list[int] = []
        for index, (info, origin) in enumerate(wanted):
            if self._recall(self.key(info), info, origin):
                if index % 256 == 255:
                    progress.report(index - len(missing), len(wanted), text)
                yield index
            else:
                progress.check()
                missing.append(index)
        jobs = [self.samples(*wanted[index]) for index in missing]
        for done, found in enumerate(self._cores.map(_extract_job, jobs, progress)):
            self._keep(wanted[missing[done]][0], None, found)
            progress.report(len(wanted) - len(missing) + done + 1, len(wanted), text)
            yield missing[done]

    def whole(self, info: RecordingInfo) -> list[Rows]:
        """For each measured signal of a fetched recording."""
        return self._rows(info, None)

    def at(
        self, info: RecordingInfo, origin: Origin, channel: int, span: Span | None, progress: Progress
    ) -> Rows:
        """Of a fetched recording. A span gets the rows inside it or, if too few, features of its own."""
        position = info.channels.index(channel)
        rows = self.whole(info)[position]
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
        if not self._recall(self.key(info, span), info, origin):
            self._keep(info, span, _extract_job(self.samples(info, origin, span), progress))
        return self._rows(info, span)[position]

    def _rows(self, info: RecordingInfo, span: Span | None) -> list[Rows]:
        known = self._known.get(self.key(info, span))
        return [no_rows(self._unreadable[info.id])] * len(info.channels) if known is None else known

    def _recall(self, key: str, info: RecordingInfo, origin: Origin) -> bool:
        if key not in self._known:
            found = _read(self._cache, key, len(info.channels))
            if found is None and origin.cache is not self._cache:
                found = _read(origin.cache, key, len(info.channels))
            if found is None:
                return False
            self._known[key] = found
        return True

    def _keep(self, info: RecordingInfo, span: Span | None, found: list[Rows] | str) -> None:
        if isinstance(found, str):
            self._unreadable[info.id] = found
            return
        self._unreadable.pop(info.id, None)
        key = self.key(info, span)
        self._known[key] = found
        _write(self._cache, key, found)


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
