"""The folder `signals/`: one NPY file for each recording, a row for each signal, named by the hash of its samples.

A pulse set has a second file, with its frames' times and phases. A scan's rows are frequencies and levels.
"""

import os
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tokenize import TokenError
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from emilab.core.errors import EmilabError, explain_os_error
from emilab.core.files import atomic_write, sweep_drafts
from emilab.core.identity import compacted, recording_id, scan_id
from emilab.core.recording import Frames, Recording, RecordingInfo, Signal
from emilab.core.scan import Scan, ScanInfo, Trace

_SAMPLES, _FRAMES = ".npy", ".frames.npy"
# Samples are read and not mapped, since cutting a mapped file short ends the program. So that several views
# can ask for one recording at no cost, those in use and the latest few are remembered as checked.
_checked: WeakValueDictionary[object, NDArray[Any]] = WeakValueDictionary()
_latest: deque[NDArray[Any]] = deque(maxlen=2)


class DamagedSamples(EmilabError):
    """A recording's or scan's file in the project is missing, or does not hold what was put there."""


@dataclass(frozen=True)
class SignalFiles:
    project_folder: Path
    """Absolute, without links."""

    def any_stored(self) -> bool:
        return any(self.project_folder.glob("signals/??/*.npy"))

    def holds(self, info: RecordingInfo | ScanInfo) -> bool:
        """Return whether its file is there and sound."""
        try:
            self.load_scan(info) if isinstance(info, ScanInfo) else self.load(info)
        except EmilabError:
            return False
        return True

    def size_bytes(self, info: RecordingInfo | ScanInfo) -> int:
        path = self._path(info)
        return path.stat().st_size if path.exists() else 0

    def load(self, info: RecordingInfo) -> Recording:
        """Return the recording, with read-only samples that match its id."""
        with _explained(info):
            beside = [self._path(info, _FRAMES)] if info.details.layout == "pulse set" else []
            frames = Frames(*_read(*beside)) if beside else None

            def stored(rows: NDArray[Any]) -> Recording:
                signals = (
                    Signal(each.name, row, each.unit, each.scale, each.offset, each.clipped)
                    for each, row in zip(info.signals, rows, strict=True)
                )
                return Recording(tuple(signals), info.rate_hz, info.name, info.details, info.part, frames)

            def is_sound(rows: NDArray[Any]) -> bool:
                # Signals of several number types were widened to share a file.
                found = stored(rows)
                return found.length == info.length and (
                    recording_id(found) == info.id or recording_id(compacted(found)) == info.id
                )

            recording = stored(_read_checked(self._path(info), is_sound, *beside))
        factor = info.details.microvolts_per_unit or 1.0
        scaled = (
            replace(
                signal, unit=info.unit(channel), scale=signal.scale * factor, offset=signal.offset * factor
            )
            for channel, signal in enumerate(recording.signals)
        )
        return replace(recording, signals=tuple(scaled))

    def load_scan(self, info: ScanInfo) -> Scan:
        def stored(rows: NDArray[Any]) -> Scan:
            parts = np.split(rows, np.cumsum([trace.points for trace in info.traces])[:-1], axis=1)
            traces = (
                Trace(trace.name, trace.detector, trace.unit, frequency_hz, level, trace.bandwidth_hz)
                for trace, (frequency_hz, level) in zip(info.traces, parts, strict=True)
            )
            return Scan(tuple(traces), info.name, info.details)

        with _explained(info):
            return stored(_read_checked(self._path(info), lambda rows: scan_id(stored(rows)) == info.id))

    def write(self, info: RecordingInfo, recording: Recording) -> None:
        if frames := recording.frames:
            self._write(info, [frames.time_s, frames.phase_deg], _FRAMES)
        self._write(info, [signal.stored for signal in recording.signals])

    def write_scan(self, info: ScanInfo, scan: Scan) -> None:
        self._write(info, list(np.hstack([[trace.frequency_hz, trace.level] for trace in scan.traces])))

    def copy_from(self, other: SignalFiles, info: RecordingInfo | ScanInfo) -> None:
        if isinstance(info, ScanInfo):
            self.write_scan(info, other.load_scan(info))
        else:
            self.write(info, other.load(info))

    def delete(self, info: RecordingInfo) -> None:
        with explain_os_error(f"delete the samples of {info.title}"):
            for suffix in (_SAMPLES, _FRAMES):
                self._path(info, suffix).unlink(missing_ok=True)
            sweep_drafts(self._path(info).parent)

    def _write(
        self, info: RecordingInfo | ScanInfo, rows: Sequence[NDArray[Any]], suffix: str = _SAMPLES
    ) -> None:
        path, kind = self._path(info, suffix), np.result_type(*rows)
        header = {"descr": kind.str, "fortran_order": False, "shape": (len(rows), len(rows[0]))}
        with explain_os_error(f"copy {info.title} into the project"):
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(path, disposable=True) as draft, draft.open("wb") as file:
                np.lib.format.write_array_header_1_0(file, header)
                for row in rows:
                    file.write(np.ascontiguousarray(row, kind).data)
                file.flush()
                os.fsync(file.fileno())

    def _path(self, info: RecordingInfo | ScanInfo, suffix: str = _SAMPLES) -> Path:
        path = self.project_folder / "signals" / info.id[:2] / f"{info.id}{suffix}"
        if not re.fullmatch("[0-9a-f]{32}", info.id) or os.path.realpath(path) != str(path):
            raise EmilabError(f"The project places the samples of {info.title} outside its own folder.")
        return path


@contextmanager
def _explained(info: RecordingInfo | ScanInfo) -> Iterator[None]:
    advice = "Its labels are safe. Add the original file again to bring the samples back."
    try:
        yield
    except FileNotFoundError as error:
        raise DamagedSamples(f"The samples of {info.title} are missing from the project. {advice}") from error
    except OSError as error:
        raise EmilabError(f"The project's copy of {info.title} cannot be read: {error.strerror}.") from error
    except (ValueError, TypeError, EOFError, SyntaxError, TokenError) as error:
        raise DamagedSamples(f"The project's copy of {info.title} is damaged. {advice}") from error


def _read_checked(path: Path, is_sound: Callable[[NDArray[Any]], bool], *beside: Path) -> NDArray[Any]:
    version = (
        path,
        *((each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in map(Path.stat, (path, *beside))),
    )
    if (rows := _checked.get(version)) is None:
        if not is_sound(rows := _read(path)):
            raise ValueError(path)
        _checked[version] = rows
        _latest.append(rows)
    return rows


def _read(path: Path) -> NDArray[Any]:
    """Return the file's numbers, shape (rows, samples). A header that the file's size belies raises `ValueError`."""
    with path.open("rb") as file:
        np.lib.format.read_magic(file)
        (count, length), _, kind = np.lib.format.read_array_header_1_0(file)
        if kind.kind not in "iuf" or count * length * kind.itemsize != path.stat().st_size - file.tell():
            raise ValueError(path)
        rows = np.empty((count, length), kind)
        file.readinto(rows.data)
    rows.flags.writeable = False
    return rows
