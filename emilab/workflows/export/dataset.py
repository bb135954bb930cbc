"""What is to be exported, and the labelled stretches in it with their groups and folds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.errors import EmilabError
from emilab.core.label import Stretch
from emilab.core.profile import Profile
from emilab.core.progress import Progress
from emilab.core.recording import RecordingInfo
from emilab.core.snapshot import FeatureCache, Snapshot
from emilab.core.units import counted, microvolts_per
from emilab.learn.ledger import group_name
from emilab.learn.method import Ints
from emilab.learn.parallel import Cores
from emilab.workflows.training.runs import group_safe_folds

COLUMNS = {
    "label": "The class. Mixed sources read `A + B`, and a dispute `A or B`",
    "state": "`agreed`, `unsure`, `mixed` or `disputed`",
    "checked": "Agreed, and not merely accepted in bulk",
    "fold": "The fold in which it is tested, from 0",
    "group": "Its asset, or else its recording. Keep a group together in any split of your own",
    "file`, `recording_id`, `channel": "The signal that it comes from",
    "start_sample`, `stop_sample": "Where it lies in that signal, from 0, the stop excluded",
    "rate_hz`, `unit": "Every voltage is in µV. Without a unit, levels are relative",
    "site`, `asset`, `simulated": "Details of the recording",
    "expert`, `origin`, `certainty": "Of its labels",
}


@dataclass(frozen=True)
class ExportSelection:
    """`segment_length` and `method` matter only to the exports that say so; None and "" are the defaults."""

    snapshot: Snapshot
    cache: FeatureCache
    cores: Cores
    recordings: Sequence[RecordingInfo]
    segment_length: int | None = None
    method: str = ""


class ExportItem(NamedTuple):
    """A labelled stretch of a signal."""

    info: RecordingInfo
    channel: int
    stretch: Stretch
    label: str
    fold: int = 0

    @property
    def checked(self) -> bool:
        return self.stretch.state == "agreed" and not self.stretch.is_bulk

    @property
    def length(self) -> int:
        return self.stretch.span.stop - self.stretch.span.start

    @property
    def unit(self) -> str:
        unit = self.info.unit(self.channel)
        return "µV" if microvolts_per(unit) else unit or ""


@dataclass(frozen=True)
class ExportDataset:
    choice: ExportSelection
    profile: Profile
    items: Sequence[ExportItem]

    @property
    def cautions(self) -> list[str]:
        """What would make a score on it misleading."""
        groups: dict[str, set[str]] = defaultdict(set)
        for item in self.items:
            if item.checked:
                groups[item.label].add(group_name(item.info))
        cautions = []
        if alone := sum(len(found) == 1 for found in groups.values()):
            cautions.append(
                f"The folds cannot test {counted(alone, 'class')} found on only one asset or recording."
            )
        if len({item.info.details.simulated for item in self.items}) > 1:
            cautions.append(
                "It holds both simulated and measured recordings. Keep them apart by `simulated`."
            )
        return cautions

    @property
    def rate_cautions(self) -> list[str]:
        differ = len({f"{item.info.rate_hz:.4g}" for item in self.items}) > 1
        return (
            ["The sample rates differ. Select or resample by `rate_hz` before you train."] if differ else []
        )

    @property
    def unit_cautions(self) -> list[str]:
        differ = len({item.unit for item in self.items}) > 1
        return ["The units differ, so levels compare only within one `unit`."] if differ else []

    def columns(self, all_spans: Sequence[Ints]) -> dict[str, NDArray[Any]]:
        """With a row for each of each item's spans. Text is an array of objects."""
        blocks = [columns_of(item, spans) for item, spans in zip(self.items, all_spans, strict=True)]
        counts = [len(spans) for spans in all_spans]

        def joined(values: list[Any]) -> NDArray[Any]:
            if isinstance(values[0], np.ndarray):
                return np.concatenate(values)
            return np.repeat(np.array(values, object if isinstance(values[0], str) else None), counts)

        return {name: joined([block[name] for block in blocks]) for name in blocks[0]}


class Written(NamedTuple):
    """What a dataset's card needs to know. `rows` counts the `noun`s of each item; `contents` is Markdown."""

    noun: str
    rows: Sequence[int]
    contents: str
    cautions: Sequence[str]


def dataset_of(choice: ExportSelection, progress: Progress) -> ExportDataset:
    snapshot = choice.snapshot
    found: list[ExportItem] = []
    for info in choice.recordings:
        progress.check()
        for channel in info.channels:
            stretches = snapshot.stretches(info, channel)
            found += (
                ExportItem(info, channel, stretch, label_text(snapshot, stretch)) for stretch in stretches
            )
    if not found:
        raise nothing_labelled(choice)
    profile = found[0].info.profile
    if any(item.info.profile != profile for item in found):
        raise EmilabError(
            "A dataset holds one profile, and both EMI and line recordings are labelled here. "
            "Give --profile emi or --profile line."
        )
    classes = [item.label if item.checked else "" for item in found]
    folds = group_safe_folds([item.info for item in found], classes).tolist()
    return ExportDataset(
        choice, profile, [item._replace(fold=fold) for item, fold in zip(found, folds, strict=True)]
    )


def nothing_labelled(choice: ExportSelection) -> EmilabError:
    whole = len(choice.recordings) == len(choice.snapshot.recordings)
    return EmilabError(
        f"There is nothing to export: no recording {'' if whole else 'in this filter '}has a label."
    )


def label_text(snapshot: Snapshot, stretch: Stretch) -> str:
    names = sorted(snapshot.classes[class_id].name for class_id in stretch.class_ids)
    return (" + " if stretch.state == "mixed" else " or ").join(names)


def each_item(dataset: ExportDataset, progress: Progress, text: str) -> Iterator[ExportItem]:
    for done, item in enumerate(dataset.items):
        progress.report(done, len(dataset.items), text)
        yield item


def columns_of(item: ExportItem, spans: Ints) -> dict[str, Any]:
    """The `COLUMNS` for these spans of the item: an array, or one value for them all."""
    info, stretch = item.info, item.stretch
    return {
        "label": item.label,
        "state": stretch.state,
        "checked": item.checked,
        "fold": item.fold,
        "group": group_name(info),
        "file": info.title,
        "recording_id": info.id,
        "channel": item.channel,
        "start_sample": spans[:, 0],
        "stop_sample": spans[:, 1],
        "rate_hz": float(info.rate_hz),
        "unit": item.unit,
        "site": info.details.site,
        "asset": info.details.asset,
        "simulated": info.details.simulated,
        **{
            field: "; ".join(sorted({getattr(label, field) for label in stretch.labels}))
            for field in ("expert", "origin", "certainty")
        },
    }
