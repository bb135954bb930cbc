"""The table of exports, and the one way to run them."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from emilab.core.errors import EmilabError
from emilab.core.profile import PROFILES, Profile
from emilab.core.progress import Progress
from emilab.core.snapshot import Snapshot
from emilab.core.units import counted
from emilab.formats.long_table import LONG_TABLE_SUFFIXES
from emilab.formats.spreadsheet import TABLE_SUFFIXES
from emilab.learn.model_file import MODEL_SUFFIX
from emilab.learn.parallel import Cores
from emilab.project.project import Project
from emilab.workflows.export import features, model, tables, waveforms
from emilab.workflows.export import samples as export_samples
from emilab.workflows.export.card import card
from emilab.workflows.export.dataset import ExportDataset, ExportSelection, Written, dataset_of
from emilab.workflows.export.target import (
    CHECKSUMS,
    Saved,
    check_target,
    new_file,
    new_folder,
    sha256,
)


class Exporter(NamedTuple):
    """It has one of `write`, which gives a phrase such as "3 labels", and `write_dataset`."""

    name: str
    title: str
    description: str
    suffixes: tuple[str, ...]
    """Of its file, the default first. Without any it is a folder."""
    write: Callable[[ExportSelection, Path, Progress], str] | None = None
    write_dataset: Callable[[ExportDataset, Path, Progress], Written] | None = None
    options: tuple[str, ...] = ()
    """The fields of `ExportSelection` that it heeds."""


_EXPORTERS = (
    Exporter(
        "labels",
        "Label table",
        "A row for each label, with all its fields. It opens in a spreadsheet, and emilab imports it again.",
        TABLE_SUFFIXES,
        tables.write_labels,
    ),
    Exporter(
        "npz",
        "Segments for Python",
        "The labelled samples in pieces of one length, as a NumPy file.",
        (".npz",),
        write_dataset=export_samples.write_npz,
        options=("segment_length",),
    ),
    Exporter(
        "mat",
        "Segments for MATLAB",
        "The labelled samples in pieces of one length, as a MAT file.",
        (".mat",),
        write_dataset=export_samples.write_mat,
        options=("segment_length",),
    ),
    Exporter(
        "features",
        "Features",
        "The numbers that a method learns from, for each labelled segment.",
        LONG_TABLE_SUFFIXES,
        write_dataset=features.write_features,
        options=("method",),
    ),
    Exporter(
        "pulses",
        "Pulses",
        "Every pulse of every recording, labelled or not, with its phase, AMP1, AMP2 and verdict.",
        LONG_TABLE_SUFFIXES,
        tables.write_pulses,
    ),
    Exporter(
        "waveforms",
        "Labelled pulse waveforms",
        "The waveform of every pulse whose source has a label, as a NumPy file.",
        (".npz",),
        waveforms.write_waveforms,
    ),
    Exporter(
        "pictures",
        "GASF and GADF pictures",
        "Both Gramian fields of each labelled segment as PNG, in a folder for each class.",
        (),
        write_dataset=export_samples.write_pictures,
        options=("segment_length",),
    ),
    Exporter(
        "wav",
        "WAV clips",
        "A sound file for each labelled stretch, with a table, as Hugging Face's audiofolder reads them.",
        (),
        write_dataset=export_samples.write_clips,
    ),
    Exporter(
        "audacity",
        "Audacity label tracks",
        "A text file for each labelled signal, to open in Audacity beside the original recording.",
        (),
        tables.write_tracks,
    ),
    Exporter(
        "scans",
        "Scans",
        "A row for each point of every scan in the project, with its asset and visit.",
        TABLE_SUFFIXES,
        tables.write_scan_table,
    ),
    Exporter(
        "verdicts",
        "The model's verdicts",
        "A row for each signal, with its asset, its time and what the model finds in it.",
        TABLE_SUFFIXES,
        model.write_verdicts,
    ),
    Exporter(
        "model",
        "Model file",
        "What the model has learned from all labels, to drop on the window on another computer. "
        "It holds no samples, and no names but those of the classes.",
        (MODEL_SUFFIX,),
        model.write_model,
        options=("method", "examples"),
    ),
)
EXPORTERS = {exporter.name: exporter for exporter in _EXPORTERS}


def find_exporter(name: str | None, out: Path) -> Exporter:
    """Return the one named, or else the first that writes a file with this ending."""
    if name is None:
        return next((item for item in _EXPORTERS if out.suffix.lower() in item.suffixes), _EXPORTERS[0])
    if name.casefold() not in EXPORTERS:
        raise EmilabError(f"There is no format called “{name}”. Choose one of {', '.join(EXPORTERS)}.")
    return EXPORTERS[name.casefold()]


def choose(
    project: Project,
    recording_ids: Iterable[str] | None = None,
    *,
    profile: Profile | None = None,
    segment_length: int | None = None,
    method: str = "",
    examples: bool = False,
    beside_window: bool = True,
) -> ExportSelection:
    """Return the selection from the project as it is now: labelling may go on while this is exported."""
    snapshot = project.snapshot
    wanted = snapshot.recordings if recording_ids is None else set(recording_ids)
    infos = [
        info for info in snapshot.recordings.values() if info.id in wanted and profile in (None, info.profile)
    ]
    cores = Cores.available(beside_window=beside_window)
    return ExportSelection(project, snapshot, cores, infos, segment_length, method, examples)


def labelled_profiles(snapshot: Snapshot, recording_ids: Iterable[str]) -> list[Profile]:
    infos = (snapshot.recordings.get(recording_id) for recording_id in recording_ids)
    found = {info.profile for info in infos if info and snapshot.labels.get(info.id)}
    return [profile for profile in PROFILES if profile in found]


def export(
    exporter: Exporter, choice: ExportSelection, out: Path, progress: Progress, *, replace: bool = False
) -> Saved:
    """Write the export. Raises `AlreadyThere` if `out` exists and `replace` would allow it."""
    if exporter.suffixes and not out.suffix:
        check_target(out, folder=False, replace=True)
        out = out.with_suffix(exporter.suffixes[0])
    if exporter.suffixes and out.suffix.lower() not in exporter.suffixes:
        raise EmilabError(
            f"The name of a “{exporter.name}” export must end in {' or '.join(exporter.suffixes)}, "
            f"and “{out.name}” does not."
        )
    if not choice.recordings and exporter.name != "scans":
        why = "no recording matches the filter" if choice.snapshot.recordings else "the project is empty"
        raise EmilabError(f"There is nothing to export: {why}.")
    if not exporter.suffixes:
        with new_folder(out, progress, replace=replace) as draft:
            return _write(exporter, choice, out, draft, draft / "README.md", progress)
    check_target(out, folder=False, replace=replace)
    # The card appears only once its dataset has.
    card_path = out.with_name(f"{out.name}.card.md")
    card_place = new_file(card_path, replace=replace) if exporter.write_dataset else nullcontext(out)
    with card_place as card_draft, new_file(out, replace=replace) as draft:
        saved = _write(exporter, choice, out, draft, card_draft, progress)
        progress.check()
    return saved


def _write(
    exporter: Exporter, choice: ExportSelection, out: Path, draft: Path, card_draft: Path, progress: Progress
) -> Saved:
    if exporter.write:
        return Saved(out, f"Exported {exporter.write(choice, draft, progress)} to {out.name}.")
    assert exporter.write_dataset
    dataset = dataset_of(choice, progress)
    written = exporter.write_dataset(dataset, draft, progress)
    if exporter.suffixes:
        checksums = f"The file's SHA-256:\n\n    {sha256(draft, progress)}  {out.name}"
    else:
        checksums = f"`{CHECKSUMS}` lists every file's SHA-256, as `sha256sum -c` reads it."
    card_draft.write_bytes(card(exporter.title, dataset, written, checksums).encode(errors="replace"))
    summary = f"Exported {counted(sum(written.rows), written.noun)} to {out.name}, with folds and a card."
    return Saved(out, summary, (*written.cautions, *dataset.cautions))
