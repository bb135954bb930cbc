"""From a line capture to the bytes of its two areas, and their phrases."""

import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from emilab.core.progress import Progress
from emilab.core.recording import Floats, Recording
from emilab.dsp.denoise import area_values, areas_in_force, high_pass
from emilab.dsp.features.lempel_ziv import phrase_keys
from emilab.dsp.features.phrase_index import Keys
from emilab.dsp.mains import NOMINAL_HZ
from emilab.dsp.pulses.detector import Detected, Pulses, synchronise

LEVEL_COLUMN, CHECKSUM_COLUMN, FIRST_OTHER_COLUMN = range(3)

# The usual RMS then takes 3 to 12 steps, which leaves room for pulses ten times as high.
_STEPS_IN_RMS = 6.0
_STEP_BASE = 4.0


class SignalToParse(NamedTuple):
    """A signal to parse. A `step` of 0 stands for its own, where its level cannot be compared with others."""

    load: Callable[[], Recording]
    channel: int
    step: float


def filtered_areas(recording: Recording, channel: int) -> list[Floats]:
    """The two high-passed areas of the first mains cycle."""
    length = math.ceil(recording.rate_hz / (recording.details.mains_hz or min(NOMINAL_HZ)))
    cycle = replace(
        recording, signals=tuple(replace(each, stored=each.stored[:length]) for each in recording.signals)
    )
    mains = synchronise(cycle, {channel: Detected(Pulses.none(), False, 0)})[channel].mains
    areas = area_values(high_pass(cycle.signals[channel].values, cycle.rate_hz), mains)
    lengths = (round((high - low) / 360 / mains.hz * cycle.rate_hz) for low, high in areas_in_force(mains))
    return [area[:length] for area, length in zip(areas, lengths, strict=True)]


def describe(recording: Recording, channel: int) -> tuple[float, float]:
    """The areas' level, and a checksum by which all methods know the same phrases. It fits a float32."""
    areas = filtered_areas(recording, channel)
    return level_of(areas), zlib.crc32(np.concatenate(areas).data) >> 8


def level_of(areas: Sequence[Floats]) -> float:
    """Their RMS."""
    joined = np.concatenate(areas)
    return math.sqrt(joined @ joined / max(len(joined), 1))


def step_for(level: float) -> float:
    """What one byte value stands for. Rounded coarsely, so that new labels seldom change it."""
    return float(_STEP_BASE ** round(math.log(level / _STEPS_IN_RMS, _STEP_BASE))) if level else 0.0


def area_bytes(area: Floats, step: float) -> bytes:
    return np.rint(area / step).clip(-128, 127).astype(np.int8).tobytes()


def read_phrases(readings: Sequence[SignalToParse], progress: Progress) -> list[list[Keys]]:
    """For each signal, the keys of each area."""
    phrases = []
    for load, channel, step in readings:
        progress.check()
        areas = filtered_areas(load(), channel)
        step = step or step_for(level_of(areas)) or 1.0
        phrases.append([phrase_keys(area_bytes(area, step)) for area in areas])
    return phrases
