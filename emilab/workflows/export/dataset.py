"""What is to be exported, and the labelled stretches in it with their groups and folds."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.errors import EmilabError
from emilab.core.label import Stretch
from emilab.core.profile import Profile
from emilab.core.progress import Progress
from emilab.core.recording import RecordingInfo
from emilab.core.snapshot import Snapshot
from emilab.core.units import counted, microvolts_per
from emilab.learn.dataset import Ints
from emilab.learn.examples import IndexedRecording, LabelIndex
from emilab.learn.parallel import Cores
from emilab.project.project import Project

COLUMNS = {
    "label": "The class. Mixed sources read `A + B`, and a dispute `A or B`",
    "state": "`agreed`, `unsure`, `mixed`, `disputed`, or `partial` where only some sources have labels",
    "agreed": "The classes that every expert found, as `A + B`. emilab trains on these",
    "sources": "The classes of the sources of pulses that have labels of their own",
    "independent": "Labelled with no suggestion in view",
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
    """The fields with defaults matter only to the exports that say so."""

    project: Project
    snapshot: Snapshot
    cores: Cores
    recordings: Sequence[RecordingInfo]
    segment_length: int | None = None
    method: str = ""
    examples: bool = False


class ExportItem(NamedTuple):
    """A labelled stretch of a signal."""

    entry: IndexedRecording
    channel: int
    stretch: Stretch
    label: str
    agreed: str
    sources: str
    group: str
    fold: int

    @property
    def info(self) -> RecordingInfo:
        return self.entry.info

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
                groups[item.label].add(item.group)
        cautions = []
        if alone := sum(len(found) == 1 for found in groups.values()):
            cautions.append(
                f"The folds cannot test {counted(alone, 'class')} found on only one asset or recording."
            )
        if unnamed := {item.info.id for item in self.items if not item.entry.groups.has_asset}:
            cautions.append(
                f"No asset is named for {counted(len(unnamed), 'recording')}, so scores on these folds are optimistic."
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
        """Return the columns, with a row for each of each item's spans. Text is an array of objects."""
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
    infos = [
        info for info in choice.recordings if any(snapshot.labels_of(info, one) for one in info.channels)
    ]
    if not infos:
        raise nothing_labelled(choice)
    if len({info.profile for info in infos}) > 1:
        raise EmilabError(
            "A dataset holds one profile, and both EMI and line recordings are labelled here. "
            "Give --profile emi or --profile line."
        )
    index = LabelIndex(infos[0].profile, choice.project.cache)
    index.update(snapshot)
    entries, folds, items = {entry.info.id: entry for entry in index.own}, index.folds(progress), []
    for info in infos:
        progress.check()
        for channel in info.channels:
            for stretch in snapshot.stretches(info, channel):
                sources = {label.class_id for label in stretch.labels if label.source_id}
                texts = (
                    label_text(snapshot, stretch),
                    class_names(snapshot, stretch.agreed_ids),
                    class_names(snapshot, sources),
                )
                items.append(ExportItem(entries[info.id], channel, stretch, *texts, *folds[info.id]))
    return ExportDataset(choice, infos[0].profile, items)


def nothing_labelled(choice: ExportSelection) -> EmilabError:
    whole = len(choice.recordings) == len(choice.snapshot.recordings)
    return EmilabError(
        f"There is nothing to export: no recording {'' if whole else 'in this filter '}has a label."
    )


def label_text(snapshot: Snapshot, stretch: Stretch) -> str:
    return class_names(snapshot, stretch.class_ids, " or " if stretch.state == "disputed" else " + ")


def class_names(snapshot: Snapshot, class_ids: Iterable[str], between: str = " + ") -> str:
    return between.join(sorted(snapshot.classes[class_id].name for class_id in class_ids))


def columns_of(item: ExportItem, spans: Ints) -> dict[str, Any]:
    """Return the `COLUMNS` for these spans of the item: an array, or one value for them all."""
    info, stretch = item.info, item.stretch
    return {
        "label": item.label,
        "state": stretch.state,
        "agreed": item.agreed,
        "sources": item.sources,
        "independent": all(label.independent for label in stretch.labels),
        "checked": item.checked,
        "fold": item.fold,
        "group": item.group,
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
