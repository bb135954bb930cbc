"""The folder `signals/`: one NPY file for each recording, a row for each signal, named by the id.

A pulse set has a second file, with its frames' times and phases. A scan's rows are frequencies and levels.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from emilab.core.errors import EmilabError, explain_os_error
from emilab.core.files import atomic_write, sweep_drafts
from emilab.core.npy import NPY_HEADER_LOCK
from emilab.core.recording import Frames, Recording, RecordingInfo, Signal
from emilab.core.scan import Scan, ScanInfo, Trace

# A mapped file keeps a descriptor open, and a process has few.
_MAP_FROM_BYTES = 1 << 20
_FRAMES = ".frames.npy"


@dataclass(frozen=True)
class SignalFiles:
    project_folder: Path
    """Absolute, without links."""

    def any_stored(self) -> bool:
        return any(self.project_folder.glob("signals/??/*.npy"))

    def holds(self, info: RecordingInfo) -> bool:
        try:
            self.load(info)
        except EmilabError:
            return False
        return True

    def size_bytes(self, info: RecordingInfo) -> int:
        path = self._path(info)
        return path.stat().st_size if path.exists() else 0

    def load(self, info: RecordingInfo) -> Recording:
        factor = info.details.microvolts_per_unit or 1.0
        signals = tuple(
            Signal(
                signal.name,
                row,
                info.unit(channel),
                signal.scale * factor,
                signal.offset * factor,
                signal.clipped,
            )
            for channel, (signal, row) in enumerate(
                zip(info.signals, self._array(info, len(info.signals), info.length), strict=True)
            )
        )
        frames = Frames(*self._array(info, 2, None, _FRAMES)) if info.details.layout == "pulse set" else None
        return Recording(signals, info.rate_hz, info.name, info.details, info.part, frames)

    def load_scan(self, info: ScanInfo) -> Scan:
        ends = np.cumsum([trace.points for trace in info.traces])
        parts = np.split(self._array(info, 2, int(ends[-1])), ends[:-1], axis=1)
        traces = (
            Trace(trace.name, trace.detector, trace.unit, part[0], part[1], trace.bandwidth_hz)
            for trace, part in zip(info.traces, parts, strict=True)
        )
        return Scan(tuple(traces), info.name, info.details)

    def write_scan(self, info: ScanInfo, scan: Scan) -> None:
        with self._writing(info) as file:
            np.save(
                file, np.hstack([np.array([trace.frequency_hz, trace.level], float) for trace in scan.traces])
            )

    def write(self, info: RecordingInfo, recording: Recording) -> None:
        kind = np.result_type(*(signal.stored for signal in recording.signals))
        header = {"descr": kind.str, "fortran_order": False, "shape": (len(info.signals), info.length)}
        with self._writing(info) as file:
            np.lib.format.write_array_header_1_0(file, header)
            for signal in recording.signals:
                file.write(signal.stored.astype(kind, copy=False).data)
        if recording.frames:
            with self._writing(info, _FRAMES) as file:
                np.save(file, np.array([recording.frames.time_s, recording.frames.phase_deg], float))

    def copy_from(self, other: "SignalFiles", info: RecordingInfo) -> None:
        for suffix in (".npy", _FRAMES) if info.details.layout == "pulse set" else (".npy",):
            with self._writing(info, suffix) as file, other._path(info, suffix).open("rb") as source:
                shutil.copyfileobj(source, file, 1 << 20)

    def delete(self, info: RecordingInfo) -> None:
        with explain_os_error(f"delete the samples of {info.title}"):
            self._path(info).unlink(missing_ok=True)
            self._path(info, _FRAMES).unlink(missing_ok=True)
            sweep_drafts(self._path(info).parent)

    @contextmanager
    def _writing(self, info: RecordingInfo | ScanInfo, suffix: str = ".npy") -> Iterator[BinaryIO]:
        path = self._path(info, suffix)
        with explain_os_error(f"copy {info.title} into the project"):
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(path) as draft, draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())

    def _path(self, info: RecordingInfo | ScanInfo, suffix: str = ".npy") -> Path:
        path = self.project_folder / "signals" / info.id[:2] / f"{info.id}{suffix}"
        if not re.fullmatch("[0-9a-f]{32}", info.id) or os.path.realpath(path) != str(path):
            raise EmilabError(f"The project places the samples of {info.title} outside its own folder.")
        return path

    def _array(
        self, info: RecordingInfo | ScanInfo, count: int, length: int | None, suffix: str = ".npy"
    ) -> NDArray[Any]:
        """Return the file's `count` rows, of `length` or with None of any length."""
        path = self._path(info, suffix)
        advice = "Its labels are safe. Add the original file again to bring the samples back."
        try:
            with NPY_HEADER_LOCK:
                rows = np.lib.format.open_memmap(path, mode="r")
            if rows.shape != (count, length or rows.size // count) or rows.dtype.kind not in "iuf":
                raise ValueError(rows.shape)
        except FileNotFoundError as error:
            raise EmilabError(
                f"The samples of {info.title} are missing from the project. {advice}"
            ) from error
        except (OSError, ValueError, EOFError) as error:
            raise EmilabError(f"The project's copy of {info.title} cannot be read. {advice}") from error
        return np.asarray(rows) if rows.nbytes >= _MAP_FROM_BYTES else np.array(rows)
