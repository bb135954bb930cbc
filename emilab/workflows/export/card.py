"""The short card that comes with a dataset, in Markdown."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date

from emilab import __version__
from emilab.core.asset import Asset
from emilab.core.units import counted, with_prefix
from emilab.workflows.export.dataset import COLUMNS, ExportDataset, ExportItem, Written

_STATES = ("agreed", "unsure", "mixed", "disputed", "partial")


def card(title: str, dataset: ExportDataset, written: Written, checksums: str) -> str:
    items = [item for item, rows in zip(dataset.items, written.rows, strict=True) if rows]
    written = written._replace(rows=[rows for rows in written.rows if rows])
    assets = {Asset.of(item.info.details) for item in items if item.info.details.asset}
    sections = [
        f"# {title}",
        f"{counted(sum(written.rows), written.noun)} from {_recordings(items)} of "
        f"{counted(len(assets), 'named asset')}. Exported by emilab {__version__} on {date.today()}.",
        *written.cautions,
        *dataset.cautions,
        "## Contents",
        written.contents,
        _table(("Column", "Meaning"), ((f"`{name}`", text) for name, text in COLUMNS.items()), escape=False),
        "## Classes",
        f"The number of {written.noun}s. With one class a row, train on `agreed` ones only.",
        _classes(items, written),
        "## Folds",
        "Split by asset where known, else by recording: all rows of a `group` are in one fold. Test on each "
        "fold in turn, and only on rows where `checked` and `independent` are true. Other rows, or shuffled ones, "
        "flatter a score.",
        _tally(("Fold",), written, items, lambda item: [(item.fold,)]),
        "## Rates and units",
        _tally(("Rate", "Unit"), written, items, lambda item: [(_rate(item), item.unit or "none: relative")]),
        "## Who labelled",
        "`typed` labels are the expert's own and `imported` ones came from a file. `accepted` ones are a "
        "model's suggestions that the expert looked at, and `bulk` ones were accepted unseen.",
        _tally(("Expert", "Origin"), written, items, _labellers),
        "## Simulated signals",
        _simulated(items),
        "## Checksums",
        checksums,
    ]
    return "\n\n".join(sections) + "\n"


def _rate(item: ExportItem) -> str:
    return with_prefix(item.info.rate_hz, "Hz")


def _labellers(item: ExportItem) -> set[tuple[object, ...]]:
    return {(label.expert, label.origin) for label in item.stretch.labels}


def _recordings(items: Iterable[ExportItem]) -> str:
    return counted(len({item.info.id for item in items}), "recording")


def _simulated(items: Sequence[ExportItem]) -> str:
    simulated = [item for item in items if item.info.details.simulated]
    if not simulated:
        return "No recording is marked as simulated."
    return (
        f"Simulated: {len({item.info.id for item in simulated}):,} of {_recordings(items)}. "
        "A score on simulated signals says nothing about the field."
    )


def _classes(items: Sequence[ExportItem], written: Written) -> str:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    recordings = defaultdict(set)
    for item, rows in zip(items, written.rows, strict=True):
        counts[item.label][item.stretch.state] += rows
        recordings[item.label].add(item.info.id)
    return _table(
        ("Label", "Recordings", *_STATES),
        (
            (name, len(recordings[name]), *(counts[name][state] for state in _STATES))
            for name in sorted(counts)
        ),
    )


def _tally(
    headings: tuple[str, ...],
    written: Written,
    items: Sequence[ExportItem],
    keys_of: Callable[[ExportItem], Iterable[tuple[object, ...]]],
) -> str:
    counts: Counter[tuple[object, ...]] = Counter()
    recordings = defaultdict(set)
    for item, rows in zip(items, written.rows, strict=True):
        for key in keys_of(item):
            counts[key] += rows
            recordings[key].add(item.info.id)
    return _table(
        (*headings, "Recordings", f"{written.noun.capitalize()}s"),
        ((*key, len(recordings[key]), counts[key]) for key in sorted(counts)),
    )


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]], *, escape: bool = True) -> str:
    cell = _as_text if escape else str
    lines = [headings, ["---"] * len(headings), *(map(cell, row) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _as_text(value: object) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(str(value).split()))
