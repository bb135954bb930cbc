"""The dataset of a method's features, taken from the project's cache where training has left them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emilab.core.errors import EmilabError
from emilab.core.progress import InnerProgress, Progress
from emilab.core.units import with_prefix
from emilab.formats.long_table import write_long_table
from emilab.learn.catalog import find_method
from emilab.learn.method import Rows
from emilab.learn.results import Request, SignalRef
from emilab.workflows.export.dataset import ExportDataset, ExportItem, Written, columns_of
from emilab.workflows.training.runs import chosen_request, method_features

# The features of one batch are in memory together.
_BATCH_SAMPLES = 200_000_000


def write_features(dataset: ExportDataset, draft: Path, progress: Progress) -> Written:
    request = chosen_request(dataset.choice.snapshot, dataset.profile)
    entry = find_method(dataset.choice.method or request.method)
    if entry.profile != dataset.profile:
        raise EmilabError(f"{entry.name} is for {entry.profile} recordings, and these are {dataset.profile}.")
    counts: list[int] = []
    reasons: Counter[str] = Counter()
    rates_hz = set()

    def blocks() -> Iterator[dict[str, Any]]:
        for item, rows, rate_hz in _features(dataset, request._replace(method=entry.name), progress):
            counts.append(len(rows.values))
            rates_hz.add(rate_hz)
            if len(rows.values):
                columns = enumerate(np.ascontiguousarray(rows.values.T))
                yield columns_of(item, rows.spans) | {f"f{number}": column for number, column in columns}
            else:
                reasons[rows.reason] += 1
        if not any(counts):
            raise EmilabError(f"{entry.name} gives no features here. {reasons.most_common(1)[0][0]}")

    write_long_table(draft, blocks())
    options = entry.heeded(request.options)._asdict()
    settings = ", ".join(f"`{name}={options[name]}`" for name in entry.options if name != "class_weights")
    contents = (
        f"A row for each segment that the method `{entry.name}`{settings and f' ({settings})'} takes from a "
        "labelled stretch, with its features as `f0`, `f1` and so on, before any scaling, and these columns."
    )
    cautions = [f"Left out: {count:,} of the stretches. {why}" for why, count in reasons.most_common(3)]
    if entry.reads_samples:
        cautions.append("Lempel-Ziv neighbours depend on the training fold, so they are not included.")
    if (rate_hz := rates_hz.pop()) and dataset.rate_cautions:
        cautions.append(f"The rates differ, so all were resampled to {with_prefix(rate_hz, 'Hz')}.")
    return Written("segment", counts, contents, [*cautions, *dataset.unit_cautions])


def _features(
    dataset: ExportDataset, request: Request, progress: Progress
) -> Iterator[tuple[ExportItem, Rows, float | None]]:
    """The slowest recording sets the rate, so it joins every batch."""
    slowest = min(dataset.items, key=lambda item: item.info.rate_hz)
    choice, done, total = dataset.choice, 0, len(dataset.items)
    batch: list[ExportItem] = []

    def report(part: int, whole: int, text: str) -> None:
        progress.report(done + len(batch) * part // max(whole, 1), total, text)

    for batch in _batches(dataset.items):
        places = [SignalRef(item.info.id, item.channel, item.stretch.span) for item in (slowest, *batch)]
        found, rate_hz = method_features(
            choice.snapshot, choice.cache, choice.cores, request, places, InnerProgress(progress, report)
        )
        for item, rows in zip(batch, found[1:], strict=True):
            progress.check()
            yield item, rows, rate_hz
        done += len(batch)
        progress.report(done, total, "Writing features")


def _batches(items: Sequence[ExportItem]) -> Iterator[list[ExportItem]]:
    batch: list[ExportItem] = []
    samples = 0
    for item in items:
        if not batch or item.info is not batch[-1].info:
            if samples >= _BATCH_SAMPLES:
                yield batch
                batch, samples = [], 0
            samples += item.info.length * len(item.info.signals)
        batch.append(item)
    yield batch
