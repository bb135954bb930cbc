"""Tektronix WFM, versions 1 to 3. Each frame of a FastFrame capture is a recording of its own."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from RigolWFM import (
    tektronix_wfm_001_be_wfm,
    tektronix_wfm_001_le_wfm,
    tektronix_wfm_002_be_wfm,
    tektronix_wfm_002_le_wfm,
)

from emilab.core.recording import Recording, Signal
from emilab.formats import vocabulary
from emilab.formats.assembly import (
    assemble,
    c_text,
    channel_name,
    check_size,
    cut_off,
    peak_detect,
    spectrum,
)
from emilab.formats.options import ReadOptions, UnreadableFile

_PARSERS = {
    (True, "<"): tektronix_wfm_001_le_wfm.TektronixWfm001LeWfm,
    (True, ">"): tektronix_wfm_001_be_wfm.TektronixWfm001BeWfm,
    (False, "<"): tektronix_wfm_002_le_wfm.TektronixWfm002LeWfm,
    (False, ">"): tektronix_wfm_002_be_wfm.TektronixWfm002BeWfm,
}
_NUMBER_TYPES = ("i2", "i4", "u4", "u8", "f4", "f8", "u1", "i1")
_HEAD_BYTES = 1024
_VECTOR = 2
_MIN_MAX_STORAGE = 1


def recordings(path: Path, options: ReadOptions) -> Iterator[Recording]:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    order = "<" if head[0] == 0x0F else ">"
    parsed = _PARSERS[b"WFM#001" in head[:10], order].from_bytes(head)
    info, header = parsed.static_file_info, parsed.wfm_header
    level, time, curve = header.exp_dim1, header.imp_dim1, header.curve
    if int(header.data_type) != _VECTOR:
        raise UnreadableFile("It holds logic lines or a picture of the screen, not a measured waveform.")
    if int(level.storage_type) == _MIN_MAX_STORAGE:
        raise peak_detect()
    if vocabulary.hertz_per(c_text(time.units)):
        raise spectrum()
    dtype = np.dtype(order + _NUMBER_TYPES[int(level.format)])
    frames, frame_bytes = info.n_fast_frames_minus_1 + 1, curve.end_of_curve_buffer_offset
    length = (curve.postcharge_start_offset - curve.data_start_offset) // dtype.itemsize
    check_size(length, recordings=frames)
    end = info.byte_offset_to_curve_buffer + frames * frame_bytes
    if end > path.stat().st_size or curve.postcharge_start_offset > frame_bytes:
        raise cut_off()
    with path.open("rb") as file:
        file.seek(end)
        # Only the notes after the samples tell that they are pairs of I and Q.
        is_iq = b"IQ_" in file.read(_HEAD_BYTES)
        names = ("I", "Q") if is_iq else (c_text(info.waveform_label) or channel_name(0),)
        for frame in range(frames):
            file.seek(info.byte_offset_to_curve_buffer + frame * frame_bytes + curve.data_start_offset)
            counts = np.fromfile(file, dtype, length).reshape(-1, len(names))
            signals = [
                Signal(name, line, c_text(level.units) or None, level.dim_scale, level.dim_offset)
                for name, line in zip(names, counts.T, strict=True)
            ]
            part = f"frame {frame + 1}" if frames > 1 else ""
            yield assemble(signals, vocabulary.rate_of_interval(time.dim_scale), options, part=part)
