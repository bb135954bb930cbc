"""The BIN container of Keysight (Agilent) oscilloscopes, which Rigol's newer ones write too.

RigolWFM is not used here: it refuses segmented captures, and unpacks Rigol's samples one by one.
"""

import struct
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from emilab.core.recording import Recording, Signal
from emilab.formats import vocabulary
from emilab.formats.assembly import (
    MAX_CHANNELS,
    assemble,
    c_text,
    channel_name,
    check_size,
    cut_off,
    peak_detect,
    spectrum,
)
from emilab.formats.options import ReadOptions, UnreadableFile

# Its own size, type, buffers, points, x increment, x unit, y unit and label.
_WAVEFORM_HEADER = struct.Struct("<4I16xd8x2I56x16s")
_UNITS = {1: "V", 4: "A", 5: "dB"}
_HERTZ = 6
_PEAK_DETECT, _LOGIC = 2, 6
_NORMAL_BUFFER, _MAXIMUM_BUFFER, _MINIMUM_BUFFER = 1, 2, 3


class _Trace(NamedTuple):
    name: str
    unit: str | None
    interval_s: float
    start_byte: int
    length: int


def recordings(path: Path, options: ReadOptions) -> Iterator[Recording]:
    with path.open("rb") as file:
        # A segmented capture repeats each channel, once for each trigger.
        captures: dict[tuple[int, float, int], list[_Trace]] = defaultdict(list)
        seen: dict[str, int] = defaultdict(int)
        for trace in _traces(file, path.stat().st_size):
            captures[seen[trace.name], trace.interval_s, trace.length].append(trace)
            seen[trace.name] += 1
        if not captures:
            raise UnreadableFile("It holds logic lines only, and no measured waveform.")
        for number, ((_, interval_s, length), traces) in enumerate(captures.items(), 1):
            check_size(length, len(traces), len(captures))
            signals = []
            for trace in traces:
                file.seek(trace.start_byte)
                signals.append(Signal(trace.name, np.fromfile(file, "<f4", length), trace.unit))
            part = f"capture {number}" if len(captures) > 1 else ""
            yield assemble(signals, vocabulary.rate_of_interval(interval_s), options, part=part)


def _traces(file: BinaryIO, size_bytes: int) -> Iterator[_Trace]:
    size_code = "Q" if file.read(4).endswith(b"03") else "I"
    _, waveforms = _unpack(file, f"<{size_code}I")
    check_size(1, recordings=waveforms // MAX_CHANNELS)
    for index in range(waveforms):
        start = file.tell()
        header_bytes, kind, buffers, length, interval_s, x_unit, y_unit, label = _unpack(
            file, _WAVEFORM_HEADER.format
        )
        file.seek(start + max(header_bytes, _WAVEFORM_HEADER.size))
        name = c_text(label)
        for _ in range(buffers):
            start = file.tell()
            header_bytes, buffer_kind, point_bytes, buffer_bytes = _unpack(file, f"<IHH{size_code}")
            start = max(start + header_bytes, file.tell())
            if start + buffer_bytes > size_bytes:
                raise cut_off()
            file.seek(start + buffer_bytes)
            if kind == _PEAK_DETECT or buffer_kind in (_MAXIMUM_BUFFER, _MINIMUM_BUFFER):
                raise peak_detect()
            if kind == _LOGIC or buffer_kind != _NORMAL_BUFFER or name.startswith("LA") or x_unit == _HERTZ:
                if x_unit == _HERTZ and waveforms == 1:
                    raise spectrum()
                continue
            if point_bytes != 4 or buffer_bytes != 4 * length:
                raise _contradictory()
            name = f"CH{name}" if name.isdigit() else name or channel_name(index)
            yield _Trace(name, _UNITS.get(y_unit), interval_s, start, length)
    # Some firmware of the Rigol MSO5074 writes a header for 1,000 points, whatever follows it.
    if size_bytes - file.tell() > _WAVEFORM_HEADER.size:
        raise _contradictory()


def _contradictory() -> UnreadableFile:
    return UnreadableFile(
        "Its header does not match its samples. Save the capture as CSV on the oscilloscope."
    )


def _unpack(file: BinaryIO, layout: str) -> tuple[Any, ...]:
    data = file.read(struct.calcsize(layout))
    if len(data) < struct.calcsize(layout):
        raise cut_off()
    return struct.unpack(layout, data)
