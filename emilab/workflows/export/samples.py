"""The datasets of samples: segments as NPZ or MAT, their Gramian fields as pictures, and WAV clips."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.core.recording import Floats, Recording, RecordingInfo, Signal
from emilab.core.units import counted, microvolts_per
from emilab.dsp.features.gramian import gaf_images
from emilab.formats import segment_arrays
from emilab.formats.long_table import write_long_table
from emilab.formats.safe_names import distinct_names
from emilab.learn.dataset import Ints
from emilab.learn.methods.base import Options
from emilab.workflows.export.dataset import ExportDataset, ExportItem, Written, columns_of
from emilab.workflows.export.target import check_free_space

MOST_SAMPLES = 1 << 24
"""In one segment or clip, and so in memory at a time."""
_BLOCK_SAMPLES = 1 << 20
_PICTURE_BYTES = 45_000
_FIELDS = ("gasf", "gadf")
_CUTTING = (
    "Each labelled stretch is cut from its start into segments of {length:,} samples that do not overlap, "
    "and what is left over at its end is dropped. Nothing is resampled."
)
_PADDING = "A shorter stretch gives one segment, filled up with zeros after `stop_sample`."


def default_segment_length(labelled: Iterable[RecordingInfo]) -> int:
    """Return the EMI paper's 2,000 samples, unless most recordings are shorter. For a line, a whole capture."""
    paper = Options().segment_length
    lengths = Counter(min(info.length, paper if info.profile == "emi" else MOST_SAMPLES) for info in labelled)
    return min(lengths, key=lambda length: (-lengths[length], length), default=paper)


def write_npz(dataset: ExportDataset, draft: Path, progress: Progress) -> Written:
    layout = "`numpy.load` gives `segments`, a float32 matrix with a row for each segment, and these columns."
    return _write_arrays(dataset, draft, progress, segment_arrays.write_npz, layout)


def write_mat(dataset: ExportDataset, draft: Path, progress: Progress) -> Written:
    layout = (
        "`load` gives `segments`, a single matrix with a **column** for each segment, and these variables. "
        "Samples, channels and folds count from 0."
    )
    return _write_arrays(dataset, draft, progress, segment_arrays.write_mat, layout)


def write_pictures(dataset: ExportDataset, draft: Path, progress: Progress) -> Written:
    length = _segment_length(dataset)
    all_spans = [_segments(item, length) for item in dataset.items]
    check_free_space(draft, sum(map(len, all_spans)) * len(_FIELDS) * _PICTURE_BYTES)
    labels = sorted({item.label for item in dataset.items})
    folders = dict(zip(labels, distinct_names(labels), strict=True))
    rows = []

    def blocks(pool: ThreadPoolExecutor) -> Iterator[dict[str, Any]]:
        for item, spans in zip(progress.each(dataset.items, "Drawing pictures"), all_spans, strict=True):
            # Only agreed stretches lie where a loader of class folders will find them.
            top = "" if item.stretch.state == "agreed" else f"{item.stretch.state}/"
            paths = {
                field: _paths(f"{top}{field}/{folders[item.label]}", item, spans, ".png") for field in _FIELDS
            }
            drawn = _draw(_signal(dataset, item), spans, draft, paths, pool, progress)
            rows.append(int(drawn.sum()))
            yield {f"{field}_file_name": paths[field][drawn] for field in _FIELDS} | columns_of(
                item, spans[drawn]
            )

    with ThreadPoolExecutor(2, thread_name_prefix="emilab-export") as pool:
        write_long_table(draft / "metadata.csv", blocks(pool))
    if not sum(rows):
        raise EmilabError("Every labelled segment is constant, and a constant segment has no Gramian field.")
    contents = (
        "`gasf/<class>/` and `gadf/<class>/` hold the agreed segments as 224 × 224 greyscale PNG, with "
        "−1 black and 1 white. The others lie likewise under `unsure/`, `mixed/`, `disputed/` and `partial/`. "
        f"{_CUTTING.format(length=length)} A shorter stretch is drawn whole. "
        "`metadata.csv` has a row for each segment, with its two pictures and these columns."
    )
    constant = sum(map(len, all_spans)) - sum(rows)
    cautions = [f"Left out, because they are constant: {counted(constant, 'segment')}."] if constant else []
    return Written("segment", rows, contents, [*cautions, *dataset.rate_cautions])


def write_clips(dataset: ExportDataset, draft: Path, progress: Progress) -> Written:
    from emilab.formats.audio import write_audio

    check_free_space(draft, 4 * sum(item.length for item in dataset.items))
    (draft / "clips").mkdir()
    blocks = []
    for item in progress.each(dataset.items, "Writing clips"):
        starts = np.arange(*item.stretch.span, MOST_SAMPLES)
        spans = np.column_stack([starts, np.minimum(starts + MOST_SAMPLES, item.stretch.span.stop)])
        signal, paths = _signal(dataset, item), _paths("clips", item, spans, ".wav")
        details = item.info.details._replace(reference_channel=None)
        for path, (start, stop) in zip(paths, spans.tolist(), strict=True):
            progress.check()
            clip = Signal(signal.name, signal.between(start, stop).astype(np.float32), item.unit or None)
            write_audio(draft / path, Recording((clip,), item.info.rate_hz, details=details))
        blocks.append({"file_name": paths} | columns_of(item, spans))
    write_long_table(draft / "metadata.csv", _telling_first(blocks))
    contents = (
        "`clips/` holds each labelled stretch as a mono WAV file of 32-bit floats in the signal's unit, so "
        "values go far beyond ±1: **normalise a clip before you play it**. `metadata.csv` lists them, "
        'with `file_name` and these columns. Hugging Face\'s `load_dataset("audiofolder", data_dir=…)` '
        "reads the folder, as one split."
    )
    rows = [len(block["file_name"]) for block in blocks]
    return Written("clip", rows, contents, [*dataset.rate_cautions, *dataset.unit_cautions])


def _write_arrays(
    dataset: ExportDataset,
    draft: Path,
    progress: Progress,
    write: Callable[[Path, segment_arrays.Segments], None],
    layout: str,
) -> Written:
    length = _segment_length(dataset)
    all_spans = [_segments(item, length) for item in dataset.items]
    rows = [len(spans) for spans in all_spans]

    def blocks() -> Iterator[Floats]:
        step = max(_BLOCK_SAMPLES // length, 1)
        for item, spans in zip(progress.each(dataset.items, "Writing segments"), all_spans, strict=True):
            signal = _signal(dataset, item)
            for first in range(0, len(spans), step):
                progress.check()
                values = signal.between(spans[first, 0], spans[first : first + step][-1, 1])
                yield np.pad(values, (0, length - len(values))) if len(values) < length else values

    segments = segment_arrays.Segments(sum(rows), length, blocks(), dataset.columns(all_spans))
    check_free_space(draft, segments.size_bytes)
    write(draft, segments)
    short = sum(item.length < length for item in dataset.items)
    cautions = [f"Filled up with zeros to {length:,} samples: {counted(short, 'segment')}."] if short else []
    contents = f"{_CUTTING.format(length=length)} {_PADDING} {layout}"
    return Written("segment", rows, contents, [*cautions, *dataset.rate_cautions, *dataset.unit_cautions])


def _segment_length(dataset: ExportDataset) -> int:
    length = dataset.choice.segment_length
    if length is None:
        return default_segment_length({item.info.id: item.info for item in dataset.items}.values())
    if not 2 <= length <= MOST_SAMPLES:
        raise EmilabError(f"A segment must have from 2 to {MOST_SAMPLES:,} samples.")
    return length


def _segments(item: ExportItem, length: int) -> Ints:
    start, stop = item.stretch.span
    starts = start + length * np.arange(max(item.length // length, 1), dtype=np.int64)
    return np.column_stack([starts, np.minimum(starts + length, stop)])


def _signal(dataset: ExportDataset, item: ExportItem) -> Signal:
    signal = dataset.choice.snapshot.load(item.info).signals[item.channel]
    factor = microvolts_per(signal.unit) or 1.0
    return Signal(signal.name, signal.stored, item.unit, signal.scale * factor, signal.offset * factor)


def _paths(folder: str, item: ExportItem, spans: Ints, suffix: str) -> Any:
    """Not after the recording: Hugging Face would take a "test" or "val" in a name for a split."""
    stem = f"{folder}/{item.info.id[:12]}_ch{item.channel}"
    return np.array([f"{stem}_{start:09}{suffix}" for start in spans[:, 0]], object)


def _telling_first(blocks: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Hugging Face takes each column's type from the first 10,000 rows, and fails on a later surprise."""
    seen: set[tuple[str, str]] = set()

    def tells_nothing_new(block: dict[str, Any]) -> bool:
        cells = ((name, str(value)) for name, value in block.items() if isinstance(value, str | float))
        kinds = {(name, _kind(text)) for name, text in cells}
        known = kinds <= seen
        seen.update(kinds)
        return known

    return sorted(blocks, key=tells_nothing_new)


def _kind(cell: str) -> str:
    try:
        return "whole" if float(cell).is_integer() else "fraction"
    except ValueError:
        return cell and "text"


def _draw(
    signal: Signal,
    spans: Ints,
    folder: Path,
    paths: dict[str, Any],
    pool: ThreadPoolExecutor,
    progress: Progress,
) -> Any:
    """Return a flag for each span: whether it had a field to draw."""
    from PIL import Image

    def draw(row: int) -> bool:
        progress.check()
        values = signal.between(*spans[row])
        if values.min() == values.max():
            return False
        for field, image in zip(_FIELDS, gaf_images(values), strict=True):
            path = folder / paths[field][row]
            path.parent.mkdir(parents=True, exist_ok=True)
            grey = np.rint((np.clip(image, -1, 1) + 1) * 127.5).astype(np.uint8)
            Image.fromarray(grey).save(path, compress_level=1)
        return True

    return np.fromiter(pool.map(draw, range(len(spans))), bool)
