"""Features kept in the project's cache, and up to a limit in memory, so that a new label only refits."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.core.recording import Recording, RecordingInfo, Span
from emilab.core.snapshot import FeatureCache, SampleStore
from emilab.learn.dataset import Bag
from emilab.learn.examples import IndexedRecording
from emilab.learn.extraction import ExtractionPlan, extract, first_piece, or_reason
from emilab.learn.parallel import Cores
from emilab.learn.results import SignalRef

_FIELDS = ("signal", "span", "values")
_MOST_BYTES_HELD = 256 << 20

_Slot = tuple[str, str, Span | None]
Parents = Sequence[tuple[IndexedRecording, SignalRef]]


class _Extraction(NamedTuple):
    """Some spans of one recording. None stands for all of it."""

    files: SampleStore
    info: RecordingInfo
    plan: ExtractionPlan
    spans: Sequence[Span | None]

    def run(self, progress: Progress) -> list[list[Bag] | str]:
        return [or_reason(partial(self._bags, span, progress)) for span in self.spans]

    def samples(self) -> Recording:
        return first_piece(self.files.load(self.info), self.plan, self.spans[0])

    def _bags(self, span: Span | None, progress: Progress) -> list[Bag]:
        return extract(self.files.load(self.info), self.plan, span, progress)


class _Mixing(NamedTuple):
    parents: Sequence[tuple[_Extraction, int]]
    recipe: str

    def run(self, progress: Progress) -> list[Bag] | str:
        return or_reason(partial(self._bags, progress))

    def _bags(self, progress: Progress) -> list[Bag]:
        plan, signals = self.parents[0][0].plan, []
        for source, channel in self.parents:
            whole = source.samples()
            details = whole.details._replace(reference_channel=None)
            signals.append(replace(whole, signals=(whole.signals[channel],), details=details))
        return extract(plan.extractor.mix(signals, self.recipe), plan, None, progress)


class SpilledBag(NamedTuple):
    """Features that there was no room for in memory."""

    cache: FeatureCache
    key: str
    source: _Extraction
    channel: int
    reason: str = ""

    def read(self) -> Bag:
        info = self.source.info
        found = _read(self.cache, self.key, len(info.channels)) or self.source.run(Progress())[0]
        if isinstance(found, str):
            raise EmilabError(found)
        return found[info.channels.index(self.channel)]._replace(recording_id=info.id, channel=self.channel)


class Bags(Sequence[Bag]):
    """Bags in memory or on disk, with the `hidden` columns zeroed. It never changes."""

    def __init__(self, stored: Sequence[Bag | SpilledBag], hidden: tuple[int, ...] = ()) -> None:
        self._stored, self._hidden = stored, hidden

    def __len__(self) -> int:
        return len(self._stored)

    def __getitem__(self, index: int) -> Bag:  # type: ignore[override]
        stored = self._stored[index]
        bag = stored.read() if isinstance(stored, SpilledBag) else stored
        if self._hidden:
            bag = bag._replace(rows=bag.rows.copy())
            bag.rows[:, self._hidden] = 0
        return bag


class FeatureStore:
    """The features of one plan."""

    def __init__(self, plan: ExtractionPlan, cache: FeatureCache, cores: Cores) -> None:
        self.plan, self.cache, self.cores = plan, cache, cores
        self._uses_detector = plan.extractor.uses_detector
        self._prefix = json.dumps(["features", plan.extractor.version, *plan], sort_keys=True)
        self._known: dict[_Slot, Sequence[Bag | SpilledBag]] = {}
        self._failed: set[_Slot] = set()
        self._mixtures: dict[str, Bag | None] = {}
        self._held_bytes = 0

    def forget_failures(self) -> None:
        """Let the next `fetch` try again whatever failed, since a file may be back or memory free."""
        for key in self._failed:
            del self._known[key]
        self._failed.clear()
        self._mixtures = {key: bag for key, bag in self._mixtures.items() if bag and not bag.reason}

    def get(self, entry: IndexedRecording, span: Span | None = None) -> Sequence[Bag | SpilledBag]:
        """Return a bag for each signal, by channel, or none before they are fetched."""
        return self._known.get(self._slot(entry, span), ())

    def fetch(
        self, wanted: Iterable[tuple[IndexedRecording, Span | None]], progress: Progress, text: str
    ) -> Iterator[None]:
        """Make them ready, and yield after each recording that had to be analysed."""
        fresh = dict.fromkeys(pair for pair in wanted if self._slot(*pair) not in self._known)
        missing: dict[IndexedRecording, list[Span | None]] = defaultdict(list)
        for done, (entry, span) in enumerate(fresh):
            key, count = self._key(entry, span), len(entry.info.channels)
            for cache in [self.cache] if entry.own else [self.cache, entry.cache]:
                if found := _read(cache, key, count):
                    self._keep(entry, span, found, cache)
                    break
            else:
                missing[entry].append(span)
            if done % 64 == 63:
                progress.report(done - len(missing), len(fresh), text)
        jobs = [self._source(entry, *spans) for entry, spans in missing.items()]
        results = self.cores.map(_Extraction.run, jobs, progress)
        for done, ((entry, spans), outcomes) in enumerate(zip(missing.items(), results, strict=True), 1):
            for span, outcome in zip(spans, outcomes, strict=True):
                if isinstance(outcome, str):
                    self._known[self._slot(entry, span)] = [Bag.empty(outcome)] * len(entry.info.signals)
                    self._failed.add(self._slot(entry, span))
                else:
                    _write(self.cache, self._key(entry, span), outcome)
                    self._keep(entry, span, outcome, self.cache)
            progress.report(done, len(jobs), text)
            yield

    def mixture(self, parents: Parents, recipe: str) -> Bag | None:
        """Return a mixture's features, or None before it is made. They are empty if it cannot be."""
        key = self._mixture_key(parents, recipe)
        if key not in self._mixtures:
            self._mixtures[key] = next(iter(_read(self.cache, key, 1)), None)
        return self._mixtures[key]

    def make_mixtures(self, wanted: Sequence[tuple[Parents, str]], progress: Progress) -> Iterator[None]:
        """Yield after each."""
        jobs = [
            _Mixing([(self._source(entry, place.span), place.channel) for entry, place in parents], recipe)
            for parents, recipe in wanted
        ]
        results = self.cores.map(_Mixing.run, jobs, progress)
        for done, (mixture, found) in enumerate(zip(wanted, results, strict=True), 1):
            bags = [Bag.empty(found)] if isinstance(found, str) else found
            key = self._mixture_key(*mixture)
            self._mixtures[key] = bags[0]
            _write(self.cache, key, bags)
            progress.report(done, len(jobs), "Learning from mixtures")
            yield

    def detector_key(self, entry: IndexedRecording) -> str:
        """Return what tells its detector settings from others, if these features depend on them."""
        return entry.detector_key if self._uses_detector else ""

    def _slot(self, entry: IndexedRecording, span: Span | None) -> _Slot:
        return entry.key, self.detector_key(entry), span

    def _key(self, entry: IndexedRecording, span: Span | None) -> str:
        return f"{self._prefix} {entry.key}{self.detector_key(entry)} {span}"

    def _mixture_key(self, parents: Parents, recipe: str) -> str:
        named = [(entry.key + self.detector_key(entry), place[1:]) for entry, place in parents]
        return f"{self._prefix} mixture {named} {recipe}"

    def _source(self, entry: IndexedRecording, *spans: Span | None) -> _Extraction:
        return _Extraction(entry.files, entry.info, self.plan._replace(detector=entry.detector), spans)

    def _keep(
        self, entry: IndexedRecording, span: Span | None, found: list[Bag], cache: FeatureCache
    ) -> None:
        """The first to come stay in memory. Each run goes through all, so the latest are no likelier needed."""
        info, reads = entry.info, self.plan.extractor.reads_samples
        kept: list[Bag | SpilledBag] = [Bag.empty("It is the voltage reference.")] * len(info.signals)
        for channel, bag in zip(info.channels, found, strict=True):
            self._held_bytes += bag.rows.nbytes
            if bag.reason or reads or self._held_bytes <= _MOST_BYTES_HELD:
                load = self._source(entry, span).samples if reads else None
                kept[channel] = bag._replace(recording_id=info.id, channel=channel, load=load)
            else:
                kept[channel] = SpilledBag(cache, self._key(entry, span), self._source(entry, span), channel)
        self._known[self._slot(entry, span)] = kept


def _write(cache: FeatureCache, key: str, found: list[Bag]) -> None:
    filled = [bag for bag in found if len(bag.rows)]
    if not filled:
        return
    kinds = (np.int32, (np.int64, (2,)), (np.float32, filled[0].rows.shape[1:]))
    table: NDArray[Any] = np.empty(
        sum(len(bag.rows) for bag in filled), list(zip(_FIELDS, kinds, strict=True))
    )
    table["signal"] = np.repeat(np.arange(len(found)), [len(bag.rows) for bag in found])
    table["span"] = np.concatenate([bag.spans for bag in filled])
    table["values"] = np.concatenate([bag.rows for bag in filled])
    cache.put(key, table)
    if len(filled) < len(found):
        cache.put(f"{key} reasons", np.array([bag.reason for bag in found]))


def _read(cache: FeatureCache, key: str, signal_count: int) -> list[Bag]:
    table = cache.get(key)
    if table is None or table.dtype.names != _FIELDS:
        return []
    masks = [table["signal"] == position for position in range(signal_count)]
    found = [Bag(table["values"][mask], table["span"][mask]) for mask in masks]
    if all(len(bag.rows) for bag in found):
        return found
    reasons = cache.get(f"{key} reasons")
    return (
        []
        if reasons is None
        else [bag._replace(reason=str(why)) for bag, why in zip(found, reasons, strict=True)]
    )
