"""What an import will do, worked out from names and headers before anything is changed."""

import os
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from emilab.core.errors import EmilabError, explain_os_error
from emilab.core.names import natural_key
from emilab.core.progress import Progress
from emilab.core.snapshot import Snapshot
from emilab.core.units import counted, with_prefix
from emilab.formats.encoding import head_text
from emilab.formats.finding import LABEL_SUFFIXES, Known, SignalFile, Skipped, expanded, find_signal_files
from emilab.formats.labels.audacity import is_track
from emilab.formats.labels.table import is_label_table
from emilab.formats.reading import ReadOptions, read_each, stored_bytes
from emilab.workflows.importing.pattern import FIELDS, Named, NamePattern
from emilab.workflows.importing.settings import ImportSettings

LARGE_BYTES = 1_000_000_000
_NAMES_SHOWN = 3
_QUICK_BYTES = 100_000_000
_SPARE_BYTES = 50_000_000
_PHASES_BY_COLOUR = (["r", "y", "b"], ["red", "yellow", "blue"])


@dataclass
class Batch:
    """What was dropped. `tables` were given by name, while `offered` ones only lay in a folder."""

    files: list[SignalFile] = field(default_factory=list)
    sizes: dict[Path, int] = field(default_factory=dict)
    """About what each file will take in the project, in bytes."""
    tables: list[Path] = field(default_factory=list)
    offered: list[Path] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    metadata: Path | None = None
    """The table of a Kaggle VSB file, where it was given by name."""

    def completed(self, settings: ImportSettings) -> ImportSettings:
        return replace(
            settings, read=replace(settings.read, metadata=settings.read.metadata or self.metadata)
        )

    @property
    def passed_over(self) -> list[str]:
        """Return a line for each reason."""
        names: dict[str, list[str]] = {}
        for item in self.skipped:
            names.setdefault(item.reason, []).append(item.name)
        return [f"Passed over {some_of(skipped)}: {reason}." for reason, skipped in names.items()]

    @property
    def size_bytes(self) -> int:
        return sum(self.sizes.values())

    @property
    def is_large(self) -> bool:
        return self.size_bytes >= LARGE_BYTES

    @property
    def description(self) -> str:
        return f"{counted(len(self.files), 'file')}, about {size_text(self.size_bytes)}"


class PlannedRecording(NamedTuple):
    """One file, or the files of one recording's `phases`. `misfit` is why the pattern gave nothing."""

    name: str
    source: Path
    files: tuple[SignalFile, ...]
    size_bytes: int
    details: dict[str, Any]
    label: str = ""
    phases: tuple[str, ...] = ()
    misfit: str = ""
    around_phase: tuple[str, str] = ("", "")
    """What its files' paths have before and after the phase, which stays the same as more phases arrive."""

    def is_whole(self, phase_count: int = 3) -> bool:
        return not self.phases or len(self.phases) >= phase_count

    @property
    def is_large(self) -> bool:
        return self.size_bytes > _QUICK_BYTES


def some_of(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def size_text(size_bytes: int) -> str:
    return with_prefix(float(f"{size_bytes:.2g}"), "B")


def look_through(
    paths: Sequence[Path], progress: Progress, tables: Sequence[Path] = (), known: Known | None = None
) -> Batch:
    """Return the paths sorted into signal files and labels. `tables` are labels whatever they look like."""
    tables, paths = ([_tidy(path) for path in expanded(given)] for given in (tables, paths))
    given = [*paths, *tables]
    has_parquet = any(path.is_dir() or path.suffix.lower() == ".parquet" for path in paths)
    metadata = next((path for path in given if has_parquet and _is_vsb_metadata(path)), None)
    found = find_signal_files(paths, progress, known)
    named, batch = set(paths), Batch(tables=[path for path in tables if path != metadata], metadata=metadata)
    folders = [path for path in paths if path.is_dir()]
    entries: list[SignalFile | Skipped] = [*found.files, *found.skipped]
    for done, entry in enumerate(entries):
        progress.report(done, len(entries), "Looking at the files")
        path = entry.path
        if path in tables or path == metadata or (isinstance(entry, Skipped) and _is_vsb_metadata(path)):
            continue
        if path.suffix.lower() in LABEL_SUFFIXES and (is_track(path) or is_label_table(path)):
            if path in named:
                batch.tables.append(path)
            elif not (is_track(path) and any(table in path.parents for table in tables)):
                batch.offered.append(path)
        elif isinstance(entry, Skipped):
            batch.skipped.append(entry)
        else:
            # Several folders often hold the same names.
            folder = next((folder for folder in folders if folder in path.parents), None)
            name = path.relative_to(folder.parent).as_posix() if folder and len(folders) > 1 else entry.name
            batch.files.append(SignalFile(path, name))
            batch.sizes[path] = stored_bytes(path)
    return batch


def first_channel_names(batch: Batch) -> list[str]:
    """Return the first file's channel names, or none if it has one or is not quickly read."""
    quick = [file.path for file in batch.files[:1] if batch.sizes[file.path] < _QUICK_BYTES]
    with suppress(EmilabError):
        for recording in read_each(quick[0], ReadOptions(rate_hz=1.0)) if quick else ():
            return [signal.name for signal in recording.signals] if recording.signals[1:] else []
    return []


def free_bytes(batch: Batch, folder: Path, snapshot: Snapshot | None) -> int:
    """Return the room on the project's disk. Raises `EmilabError` if the files not yet imported need more."""
    folder = folder.absolute()
    with explain_os_error(f"check the free space in {folder}"):
        free = shutil.disk_usage(next(place for place in (folder, *folder.parents) if place.exists())).free
    # A value takes a byte at least, which is exact for the largest files that are resumed.
    stored: Counter[str] = Counter()
    for info in snapshot.recordings.values() if snapshot else ():
        stored[info.source] += info.length * len(info.signals)
    needed = sum(max(size - stored[path.as_posix()], 0) for path, size in batch.sizes.items())
    if needed and needed + min(needed, _SPARE_BYTES) > free:
        raise EmilabError(
            f"These files need about {size_text(needed)}, and the project's disk has {size_text(free)} free. "
            "Free some space, add fewer files, or put the project on another disk."
        )
    return free


def plan_entries(batch: Batch, settings: ImportSettings) -> list[PlannedRecording]:
    """Return the recordings to import. Raises `EmilabError` if the pattern is wrong, or fits no file."""
    pattern = NamePattern(settings.pattern) if settings.pattern.strip() else None
    parents = {file.path.parent for file in batch.files}
    above_classes = {above for folder in parents for above in folder.parents}
    groups: dict[object, tuple[PlannedRecording, dict[str, SignalFile]]] = {}
    for file in batch.files:
        named, misfit = Named({}), ""
        try:
            named = pattern.read(file.path) if pattern else named
        except EmilabError as error:
            misfit = str(error)
        # A file that lies beside the class folders has no class.
        in_class_folder = "/" in file.name or file.path.parent not in above_classes
        label = named.label or (
            file.path.parent.name if settings.labels_from_folders and in_class_folder else ""
        )
        entry = PlannedRecording(
            file.name,
            file.path,
            (file,),
            batch.sizes[file.path],
            named.details,
            label,
            (),
            misfit,
            named.around_phase,
        )
        groups.setdefault(named.around_phase if named.phase else file.path, (entry, {}))[1][named.phase] = (
            file
        )
    entries = [
        entry
        if "" in files
        else with_phases(entry, files)._replace(
            size_bytes=sum(batch.sizes[file.path] for file in files.values())
        )
        for entry, files in groups.values()
    ]
    if entries and all(entry.misfit for entry in entries):
        example = "/".join(entries[0].source.parts[-3:])
        raise EmilabError(f"The pattern fits none of the files. For {example}, {entries[0].misfit}.")
    return entries


def with_phases(entry: PlannedRecording, files: Mapping[str, SignalFile]) -> PlannedRecording:
    """Return the entry made of these files, which are given by phase."""
    order = next((order for order in _PHASES_BY_COLOUR if set(map(str.casefold, files)) <= set(order)), None)
    phases = tuple(
        sorted(files, key=lambda phase: order.index(phase.casefold()) if order else natural_key(phase))
    )
    source = Path("+".join(phases).join(entry.around_phase))
    name = "/".join(source.parts[-max(file.name.count("/") for file in files.values()) - 1 :])
    return entry._replace(
        name=name, source=source, files=tuple(files[phase] for phase in phases), phases=phases
    )


def preview_table(entries: Sequence[PlannedRecording]) -> tuple[list[str], list[list[str]]]:
    """Return the captions and rows of what the names give, without the columns that stay empty."""
    rows = []
    for entry in entries:
        tuned_hz = entry.details.get("tuned_hz")
        values = entry.details | {
            "tuned": with_prefix(tuned_hz, "Hz") if tuned_hz else "",
            "time": entry.details.get("time", "").replace("T", " "),
            "phase": ", ".join(entry.phases),
            "label": entry.label,
        }
        rows.append([entry.name, *(values.get(field, "") for field in FIELDS), entry.misfit])
    captions = ["Recording", *FIELDS.values(), "Problem"]
    shown = [index for index in range(len(captions)) if any(row[index] for row in rows)]
    return [captions[index] for index in shown], [[row[index] for index in shown] for row in rows]


def incomplete_phases(entries: Sequence[PlannedRecording]) -> Iterator[str]:
    most = max((len(entry.phases) for entry in entries), default=0)
    for entry in entries:
        if not entry.is_whole(most):
            yield f"{entry.name} has only {counted(len(entry.phases), 'phase')}, where others have {most}."


def _is_vsb_metadata(path: Path) -> bool:
    with suppress(OSError):
        return path.suffix.lower() == ".csv" and "id_measurement" in head_text(path)[:200]
    return False


def _tidy(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))
