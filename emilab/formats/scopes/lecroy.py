"""Teledyne LeCroy traces. A sequence of triggers is a pulse set."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from RigolWFM import lecroy_1_0_be_trc, lecroy_1_0_le_trc, lecroy_2_3_be_trc, lecroy_2_3_le_trc

from emilab.core.recording import Recording, Signal
from emilab.formats import vocabulary
from emilab.formats.assembly import c_text, check_size, cut_off, peak_detect, spectrum
from emilab.formats.options import ReadOptions
from emilab.formats.pulse_records import triggered

_PARSERS = {
    (True, "<"): lecroy_1_0_le_trc.Lecroy10LeTrc,
    (True, ">"): lecroy_1_0_be_trc.Lecroy10BeTrc,
    (False, "<"): lecroy_2_3_le_trc.Lecroy23LeTrc,
    (False, ">"): lecroy_2_3_be_trc.Lecroy23BeTrc,
}
_BYTE_ORDER_AT = 34
_HEAD_BYTES = 1024
_EXTREMA, _PEAK_DETECT = 6, 9


def recordings(path: Path, options: ReadOptions) -> Iterator[Recording]:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    start = head.index(b"WAVEDESC")
    order = "<" if head[start + _BYTE_ORDER_AT] else ">"
    is_old = b"LECROY_1_0" in head
    about = _PARSERS[is_old, order].from_bytes(head[start:]).wavedesc
    if int(about.record_type) in (_EXTREMA, _PEAK_DETECT):
        raise peak_detect()
    if vocabulary.hertz_per(c_text(about.hor_unit)):
        raise spectrum()
    count, triggers = about.wave_array_count, max(about.subarray_count, 1)
    check_size(count, recordings=triggers)
    dtype = np.dtype(f"{order}i{2 if about.is_16bit else 1}")
    times_at = start + about.wave_descriptor + about.user_text_len
    start = times_at + about.trigtime_array_len + getattr(about, "ris_time_array_len", 0)
    if start + count * dtype.itemsize > path.stat().st_size:
        raise cut_off()
    counts = np.fromfile(path, dtype, count, offset=start)
    offset = -(about.acq_vert_offset if is_old else about.vertical_offset)
    source = int(about.wave_source) + (0 if is_old else 1)
    name = c_text(about.trace_label) or (f"C{source}" if source <= 4 else "Trace")
    # A thinned trace keeps every n-th sample, and the interval of the whole one.
    thinning = max(getattr(about, "sparsing_factor", 1), 1)
    rate_hz = vocabulary.rate_of_interval(about.horiz_interval * thinning)
    # Each trigger has its time since the first, and the offset of its first sample.
    times = np.fromfile(path, f"{order}f8", about.trigtime_array_len // 8, offset=times_at)[::2]
    signal = Signal(
        name, counts.reshape(triggers, -1), c_text(about.vert_unit) or None, about.vertical_gain, offset
    )
    yield from triggered([signal], rate_hz, times if len(times) == triggers else 0, "trigger", options)
