"""The line paper's stages (Butterworth filter, wavelet denoising) and its two areas."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Floats, Span
from emilab.dsp.arrays import MEDIAN_PER_SIGMA
from emilab.dsp.mains import Mains
from emilab.dsp.pulses.settings import BY_ENERGY, PAPER, WAVELETS, Areas, PulseSettings

HALF_CYCLES: Areas = ((0.0, 180.0), (180.0, 360.0))

_BUTTERWORTH_ORDER = 4
_HIGHEST_CUTOFF = 0.01  # Of the sample rate, so that a slow signal keeps its pulses.
_SETTLING_PERIODS = 3


class Stages(NamedTuple):
    raw: Floats
    filtered: Floats
    denoised: Floats
    wavelet: str
    """The one that was used."""


def stages(values: NDArray[Any], rate_hz: float, settings: PulseSettings = PAPER) -> Stages:
    raw = np.asarray(values, np.float64)
    filtered = high_pass(raw, rate_hz, settings.cutoff_hz)
    wavelet = wavelet_by_energy(filtered) if settings.wavelet == BY_ENERGY else settings.wavelet
    return Stages(raw, filtered, wavelet_denoise(filtered, wavelet), wavelet)


def high_pass(values: NDArray[Any], rate_hz: float, cutoff_hz: float = PAPER.cutoff_hz) -> Floats:
    """Return the values through a Butterworth filter (equation 2), run both ways so that no pulse moves."""
    from scipy import signal

    cutoff_hz = min(cutoff_hz, _HIGHEST_CUTOFF * rate_hz)
    sections = signal.butter(_BUTTERWORTH_ORDER, cutoff_hz, "highpass", fs=rate_hz, output="sos")
    floats, period = np.asarray(values, np.float64), round(rate_hz / cutoff_hz)
    before, after = (_mirrored(end, period) for end in (floats, floats[::-1]))
    padded = np.concatenate([before[::-1], floats, after])
    return np.asarray(signal.sosfiltfilt(sections, padded, padlen=0)[len(before) : len(before) + len(floats)])


def _mirrored(values: Floats, period: int) -> Floats:
    """Return what goes before `values`, nearest first. It keeps their level and slope, against ringing."""
    start = values[: period // 4 + 2]
    level = np.polyfit(np.arange(len(start)), start, 1)[1] if len(start) > 1 else start[0]
    return np.asarray(2 * level - values[1 : _SETTLING_PERIODS * period])


def wavelet_denoise(values: NDArray[Any], wavelet: str = "db4") -> Floats:
    """Return the values after one level with the hard threshold σ√(2 ln N) and σ = median|d| / 0.6745 (equation 5)."""
    import pywt

    approximation, detail = pywt.dwt(np.array(values, np.float64), wavelet)
    magnitude = np.abs(detail)
    sigma = np.median(magnitude) / MEDIAN_PER_SIGMA
    detail[magnitude < sigma * math.sqrt(2 * math.log(len(detail)))] = 0
    return np.asarray(pywt.idwt(approximation, detail, wavelet)[: len(values)])


def wavelet_by_energy(values: NDArray[Any]) -> str:
    """Return the wavelet that keeps the largest share of the energy in its approximation (equation 4)."""
    import pywt

    floats = np.array(values, np.float64)

    def share(wavelet: str) -> float:
        kept, rest = (float(part @ part) for part in pywt.dwt(floats, wavelet, "periodization"))
        return kept / (kept + rest) if kept else 0.0

    return max(WAVELETS, key=share)


def areas_in_force(mains: Mains, areas_deg: Areas = PAPER.areas_deg) -> Areas:
    return HALF_CYCLES if mains.relative else areas_deg


def area_of(phase_deg: Floats, areas_deg: Areas) -> NDArray[np.int8]:
    """Return 0 or 1 for a phase in the first or second area, and -1 outside both."""
    area = np.full(len(phase_deg), -1, np.int8)
    for number, (low, high) in reversed(list(enumerate(areas_deg))):
        area[(phase_deg - low) % 360 < _extent_deg(low, high)] = number
    return area


def area_spans(mains: Mains, areas_deg: Areas = PAPER.areas_deg) -> tuple[list[Span], list[Span]]:
    """Return the samples of each area in force, in order of time, for every cycle of the signal."""
    first, second = (_spans(mains, low, high) for low, high in areas_in_force(mains, areas_deg))
    return first, second


def area_values(values: NDArray[Any], mains: Mains, areas_deg: Areas = PAPER.areas_deg) -> list[NDArray[Any]]:
    """Return each area's samples, synchronised: a piece that the start of the capture cut into goes last."""
    joined = []
    for spans in area_spans(mains, areas_deg):
        ordered = (
            spans[1:] + spans[:1]
            if spans and spans[0].start == 0 and spans[-1].stop == len(values)
            else spans
        )
        joined.append(np.concatenate([values[:0], *(values[start:stop] for start, stop in ordered)]))
    return joined


def _extent_deg(low: float, high: float) -> float:
    return high - low if high > low else high - low + 360


def _spans(mains: Mains, low: float, high: float) -> list[Span]:
    openings = np.arange(math.floor(mains.turns[0]) - 1, math.ceil(mains.turns[-1])) + low / 360
    edges = mains.samples_at([openings, openings + _extent_deg(low, high) / 360])
    starts, stops = np.ceil(edges - 1e-6).astype(np.int64).tolist()
    return [Span(start, stop) for start, stop in zip(starts, stops, strict=True) if stop > start]
