"""The dataset of a method's features, taken from the project's cache where training has left them."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.core.recording import Span
from emilab.core.units import with_prefix
from emilab.formats.long_table import write_long_table
from emilab.learn.catalog import find_method
from emilab.learn.dataset import Bag
from emilab.learn.features import Bags, FeatureStore
from emilab.learn.training.trainer import plan_for
from emilab.workflows.export.dataset import ExportDataset, ExportItem, Written, columns_of
from emilab.workflows.training.runs import chosen_request

# A recording that is slower than this share of the usual rate is taken for a mistake.
_SLOWEST_SHARE = 1 / 8


def write_features(dataset: ExportDataset, draft: Path, progress: Progress) -> Written:
    choice = dataset.choice
    request = chosen_request(choice.snapshot, dataset.profile)
    entry = find_method(choice.method or request.method)
    if entry.profile != dataset.profile:
        raise EmilabError(f"{entry.name} is for {entry.profile} recordings, and these are {dataset.profile}.")
    plan = plan_for(request._replace(method=entry.name))
    resampled = [
        item
        for item in dataset.items
        if plan.extractor.resampled and item.info.details.layout == "continuous"
    ]
    rates_hz = sorted(item.info.rate_hz for item in resampled)
    rate_hz = next((rate for rate in rates_hz if rate >= _SLOWEST_SHARE * rates_hz[len(rates_hz) // 2]), None)
    stores = {
        rate: FeatureStore(plan._replace(rate_hz=rate), choice.project.cache, choice.cores)
        for rate in (rate_hz, None)
    }
    counts: list[int] = []
    reasons: Counter[str] = Counter()

    def store_of(item: ExportItem) -> FeatureStore | None:
        if item.info.details.layout != "continuous" or not rate_hz:
            return stores[None]
        return stores[rate_hz] if item.info.rate_hz >= rate_hz else None

    def blocks() -> Iterator[dict[str, Any]]:
        for store in stores.values():
            wanted = [(item.entry, _span(item)) for item in dataset.items if store_of(item) is store]
            for _ in store.fetch(wanted, progress, "Taking features"):
                pass
        for item in progress.each(dataset.items, "Writing features"):
            if found := store_of(item):
                bag = Bags(found.get(item.entry, _span(item)))[item.channel]
            else:
                bag = Bag.empty(
                    f"{item.info.title} is far slower than the rest, "
                    f"at {with_prefix(item.info.rate_hz, 'Hz')}. Check its rate."
                )
            counts.append(len(bag.rows))
            if len(bag.rows):
                columns = enumerate(np.ascontiguousarray(bag.rows.T))
                yield columns_of(item, bag.spans) | {f"f{number}": column for number, column in columns}
            else:
                reasons[bag.reason] += 1
        if not any(counts):
            raise EmilabError(f"{entry.name} gives no features here. {reasons.most_common(1)[0][0]}")

    write_long_table(draft, blocks())
    settings = ", ".join(
        f"`{name}={getattr(plan.options, name)}`" for name in entry.options if name != "class_weights"
    )
    contents = (
        f"A row for each segment that the method `{entry.name}`{settings and f' ({settings})'} takes from a "
        "labelled stretch, with its features as `f0`, `f1` and so on, before any scaling, and these columns."
    )
    cautions = [f"Left out: {count:,} of the stretches. {why}" for why, count in reasons.most_common(3)]
    if plan.extractor.reads_samples:
        cautions.append("Lempel-Ziv neighbours depend on the training fold, so they are not included.")
    if rate_hz and rates_hz[-1] > 1.001 * rate_hz:
        cautions.append(f"The rates differ, so all were resampled to {with_prefix(rate_hz, 'Hz')}.")
    return Written("segment", counts, contents, [*cautions, *dataset.unit_cautions])


def _span(item: ExportItem) -> Span | None:
    return None if item.length == item.info.length else item.stretch.span
