"""Tektronix ISF: the oscilloscope's answers to WFMPRE? and CURVE?, saved as they came.

RigolWFM is not used here: it strips samples that look like a line end, and reads unsigned ones as signed.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from emilab.core.recording import Recording, Signal
from emilab.formats import vocabulary
from emilab.formats.assembly import assemble, channel_name, check_size, cut_off, peak_detect, spectrum
from emilab.formats.options import ReadOptions, UnreadableFile

_HEAD_BYTES = 4096
_KINDS = {"RI": "i", "RP": "u", "FP": "f"}


def recordings(path: Path, options: ReadOptions) -> Iterator[Recording]:
    with path.open("rb") as file:
        signal, rate_hz = _curve(file, path.stat().st_size)
    yield assemble([signal], rate_hz, options)


def _curve(file: BinaryIO, size_bytes: int) -> tuple[Signal, float | None]:
    head = file.read(_HEAD_BYTES).decode("latin-1")
    block = re.search(r":CURVE? #(\d)", head)
    if not block:
        raise UnreadableFile("It has no block of binary samples. Save it again as ISF, or as CSV.")

    def field(short_name: str, default: str = "") -> str:
        """Return a keyword's value. Keywords have a short and a long form, such as XIN and XINCR."""
        found = re.search(rf'[:;]{short_name}\w* ("[^"]*"|[^;]*)', ";" + head[: block.start()])
        return found[1].strip('" ') if found else default

    if field("PT_F").startswith("ENV"):
        raise peak_detect()
    if vocabulary.hertz_per(field("XUN")):
        raise spectrum()
    order = "<" if field("BYT_O") == "LSB" else ">"
    dtype = np.dtype(f"{order}{_KINDS[field('BN_F', 'RI')]}{field('BYT_N')}")
    start = block.end() + int(block[1])
    length = int(head[block.end() : start]) // dtype.itemsize
    check_size(length)
    if start + length * dtype.itemsize > size_bytes:
        raise cut_off()
    file.seek(start)
    scale = float(field("YMU"))
    offset = float(field("YZE", "0")) - scale * float(field("YOF", "0"))
    name = field("WFI").partition(",")[0] or channel_name(0)
    signal = Signal(name, np.fromfile(file, dtype, length), field("YUN") or None, scale, offset)
    return signal, vocabulary.rate_of_interval(float(field("XIN", "0")))
