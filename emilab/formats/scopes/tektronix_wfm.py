"""Tektronix WFM, versions 1 to 3. A FastFrame capture is a pulse set."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
from RigolWFM import (
    tektronix_wfm_001_be_wfm,
    tektronix_wfm_001_le_wfm,
    tektronix_wfm_002_be_wfm,
    tektronix_wfm_002_le_wfm,
)

from emilab.core.recording import Details, Recording, Signal
from emilab.formats import vocabulary
from emilab.formats.assembly import c_text, channel_name, check_size, cut_off, peak_detect, spectrum
from emilab.formats.options import ReadOptions, UnreadableFile
from emilab.formats.pulse_records import triggered

_PARSERS = {
    (True, "<"): tektronix_wfm_001_le_wfm.TektronixWfm001LeWfm,
    (True, ">"): tektronix_wfm_001_be_wfm.TektronixWfm001BeWfm,
    (False, "<"): tektronix_wfm_002_le_wfm.TektronixWfm002LeWfm,
    (False, ">"): tektronix_wfm_002_be_wfm.TektronixWfm002BeWfm,
}
_NUMBER_TYPES = ("i2", "i4", "u4", "u8", "f4", "f8", "u1", "i1")
_HEAD_BYTES = 1024
_NOTES_BYTES = 65_536
_FRAME_HEADER_BYTES = 54
_TRIGGER_TIME = np.dtype([("point", "u4"), ("offset", "f8"), ("fraction", "f8"), ("second", "i4")])
_VECTOR = 2
_MIN_MAX_STORAGE = 1


def recordings(path: Path, options: ReadOptions) -> Iterator[Recording]:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    order: Literal["<", ">"] = "<" if head[0] == 0x0F else ">"
    parsed = _PARSERS[b"WFM#001" in head[:10], order].from_bytes(head)
    info, header = parsed.static_file_info, parsed.wfm_header
    level, time, curve = header.exp_dim1, header.imp_dim1, header.curve
    if int(header.data_type) != _VECTOR:
        raise UnreadableFile("It holds logic lines or a picture of the screen, not a measured waveform.")
    if vocabulary.hertz_per(c_text(time.units)):
        raise spectrum()
    dtype = np.dtype(order + _NUMBER_TYPES[int(level.format)])
    frames, frame_bytes = info.n_fast_frames_minus_1 + 1, curve.end_of_curve_buffer_offset
    length = (curve.postcharge_start_offset - curve.data_start_offset) // dtype.itemsize
    check_size(length * frames, recordings=frames)
    end = info.byte_offset_to_curve_buffer + frames * frame_bytes
    if end > path.stat().st_size or curve.postcharge_start_offset > frame_bytes:
        raise cut_off()
    # Only the notes after the samples tell that they are pairs of I and Q.
    notes = np.fromfile(path, np.uint8, _NOTES_BYTES, offset=end).tobytes()
    is_iq = b"IQ_" in notes
    centre = re.search(rb"IQ_centerFrequency\x03(.{8})", notes, re.DOTALL)
    details = Details(tuned_hz=float(np.frombuffer(centre[1], f"{order}f8")[0]) or None if centre else None)
    if int(level.storage_type) == _MIN_MAX_STORAGE and not is_iq:
        raise peak_detect()
    names = ("I", "Q") if is_iq else (c_text(info.waveform_label) or channel_name(0),)
    buffer = np.fromfile(path, np.uint8, frames * frame_bytes, offset=info.byte_offset_to_curve_buffer)
    counts = buffer.reshape(frames, -1)[:, curve.data_start_offset : curve.postcharge_start_offset].view(
        dtype
    )
    # A summary frame, the mean or envelope of the others, comes last.
    counts = counts[:-1] if frames > 1 and int(getattr(header, "summary_frame_type", 0)) else counts
    # The maker's library writes an IQ waveform's scale in the place of its offset too.
    offset = 0.0 if is_iq and level.dim_offset == level.dim_scale else level.dim_offset
    signals = [
        Signal(
            name,
            counts[:, index :: len(names)],
            c_text(level.units) or None,
            level.dim_scale,
            offset,
        )
        for index, name in enumerate(names)
    ]
    later_at = info.byte_offset_to_curve_buffer - (frames - 1) * _FRAME_HEADER_BYTES
    later = np.fromfile(path, _TRIGGER_TIME.newbyteorder(order), frames - 1, offset=later_at)
    first = header.update_spec
    times = [0.0, *((later["second"] - first.gmt_sec) + (later["fraction"] - first.frac_sec))]
    rate_hz = vocabulary.rate_of_interval(time.dim_scale * len(names))
    for recording in triggered(signals, rate_hz, times[: len(counts)], "frame", options):
        yield replace(recording, details=details._replace(layout=recording.details.layout))
