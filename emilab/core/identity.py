"""The smallest lossless form of a recording's samples, and the id that follows from it."""

import hashlib
import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Recording, Signal
from emilab.core.scan import Scan

_INTEGER_TYPES = (np.int8, np.uint8, np.int16, np.uint16, np.int32)
_PROBE_LENGTH = 1024


def compacted(recording: Recording) -> Recording:
    """The same values, bit for bit, in the one form that any container of them leads to."""
    return replace(recording, signals=tuple(_compacted(signal) for signal in recording.signals))


def recording_id(compact: Recording) -> str:
    """The hash of a `compacted` recording's samples, whatever its name, rate or profile."""
    digest = hashlib.sha256()
    for signal in compact.signals:
        digest.update(f"{signal.stored.dtype.str} {len(signal)} {signal.scale!r} {signal.offset!r};".encode())
        digest.update(signal.stored.data)
    if compact.frames:
        digest.update(np.array([compact.frames.time_s, compact.frames.phase_deg], "<f8").tobytes())
    return digest.hexdigest()[:32]


def scan_id(scan: Scan) -> str:
    """Return the hash of a scan's frequencies and levels, whatever its name."""
    digest = hashlib.sha256(b"scan")
    for trace in scan.traces:
        digest.update(np.array([trace.frequency_hz, trace.level], "<f8").tobytes())
    return digest.hexdigest()[:32]


def _compacted(signal: Signal) -> Signal:
    stored = np.asarray(signal.stored)
    if stored.dtype.kind == "b":
        stored = stored.astype(np.uint8)
    whole = _as_integers(stored) if stored.dtype.kind == "f" else (stored, 0)
    if whole is None:
        narrow, exponent = _narrowest_float(stored), 0
    else:
        narrow, shift = _narrowest_integer(whole[0])
        exponent = whole[1] + shift
    if not (narrow[:_PROBE_LENGTH].any() or narrow.any()):
        return replace(signal, stored=np.zeros(len(narrow), np.int8), scale=1.0, offset=float(signal.offset))
    little_endian = np.ascontiguousarray(narrow, dtype=narrow.dtype.newbyteorder("<"))
    scale = math.ldexp(signal.scale, exponent)
    return replace(signal, stored=little_endian, scale=scale, offset=float(signal.offset))


def _as_integers(floats: NDArray[Any]) -> tuple[NDArray[Any], int] | None:
    """Integers and e with floats = integers × 2^e, as in counts read from text or audio read as floats."""
    for part in (floats[:_PROBE_LENGTH], floats):
        exponent = math.frexp(max(float(part.max()), -float(part.min())))[1] - 31
        scaled = np.ldexp(part.astype(np.promote_types(part.dtype, np.float32), copy=False), -exponent)
        integers = scaled.astype(np.int32)
        if not np.array_equal(integers, scaled) or np.count_nonzero(integers) != np.count_nonzero(part):
            return None
    return integers, exponent


def _narrowest_integer(integers: NDArray[Any]) -> tuple[NDArray[Any], int]:
    """Without the low bits that no sample uses, and their count."""
    used_bits = int(np.bitwise_or.reduce(integers[:_PROBE_LENGTH]))
    if not used_bits & 1:
        used_bits = int(np.bitwise_or.reduce(integers))
    shift = max((used_bits & -used_bits).bit_length() - 1, 0)
    shifted = integers >> shift if shift else integers
    low, high = int(shifted.min()), int(shifted.max())
    fitting = (kind for kind in _INTEGER_TYPES if np.iinfo(kind).min <= low and high <= np.iinfo(kind).max)
    return shifted.astype(next(fitting, shifted.dtype), copy=False), shift


def _narrowest_float(floats: NDArray[Any]) -> NDArray[Any]:
    if floats.itemsize <= 4:
        return floats.astype(np.float32, copy=False)
    with np.errstate(over="ignore"):
        for part in (floats[:_PROBE_LENGTH], floats):
            single = part.astype(np.float32)
            if not np.array_equal(single, part):
                return floats.astype(np.float64, copy=False)
    return single
