"""What an expert reads from a line capture's pulses, as numbers that do not depend on gain or sample rate."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Floats
from emilab.dsp.pulses.rules import Flags, breaking
from emilab.dsp.pulses.settings import PulseSettings
from emilab.dsp.pulses.table import Pulses, SignalPulses

_SECTORS = 12
_USUAL_PATTERN_DEG = 45.0
_ORDERS = np.array([1, 2, 3, 6])
_QUANTILES = (0.25, 0.5, 0.9)
_FEW = 3.0  # A share or a mean of fewer pulses than this says little, and is drawn toward 0.
_CLEAR = 1.5  # Times the threshold: a pulse so strong counts in full.
_SUMMARY = 6  # How many of a signal's first features are shown to the other phases.


def pattern_features(found: Mapping[int, SignalPulses], settings: PulseSettings) -> Floats:
    """Return a row for each signal: its own features, then those of the most and least active other phase.

    Counts and heights are logarithms, so that a difference of about 1 means as much in any column.
    """
    own = np.array(
        [
            _own_features(signal, settings, [other for other in found.values() if other is not signal])
            for signal in found.values()
        ]
    )
    sines = np.array([signal.sine_amplitude for signal in found.values()])
    rows = []
    for index, row in enumerate(own):
        others = np.delete(own[:, :_SUMMARY], index, axis=0) if len(own) > 1 else np.zeros((1, _SUMMARY))
        busiest = others.max(axis=0)
        sag = 4 * np.log(sines[index] / np.median(sines)) if sines.all() else 0.0
        rows.append(np.concatenate([row, busiest, others.min(axis=0), row[:_SUMMARY] - busiest, [sag]]))
    return np.array(rows)


def _own_features(signal: SignalPulses, settings: PulseSettings, others: list[SignalPulses]) -> Floats:
    """The rules sort the pulses into kinds here, whether they are on or not: false hits are evidence too."""
    pulses, cycles = signal.pulses, max(signal.mains.cycles, 1)
    real = ~pulses.by_clipping & ~breaking("echo", signal, settings, others)
    symmetric, too_high, regular, coupled = (
        real & breaking(rule, signal, settings, others)
        for rule in ("symmetric", "too_high", "regular", "other_phase")
    )
    own = real & ~regular & ~coupled
    one_sided = own & ~symmetric & ~too_high
    phase = np.radians(_aligned(pulses.phase_deg, own) if signal.mains.relative else pulses.phase_deg)
    # Discharges in insulation come while the voltage grows, with the polarity of its slope.
    growing, first_half = phase % np.pi < np.pi / 2, phase < np.pi
    agreement = pulses.polarity * np.where(first_half, 1, -1)
    if signal.mains.relative and agreement[one_sided].sum() < 0:
        agreement = -agreement
    # The paper takes pulses above the sine for false hits, but a fault that has grown so far must not vanish.
    tall = own & ~symmetric & too_high
    if np.count_nonzero(tall & growing & (agreement > 0)) > np.count_nonzero(tall) / 2 + 1:
        one_sided, too_high = one_sided | tall, too_high & ~tall
    discharge = one_sided & growing & (agreement > 0)

    # Whether a peak near the threshold is found is chance, and a noisy station has many of them.
    weight = np.interp(pulses.strength / settings.threshold, (1, _CLEAR), (signal.is_given, 1)) / cycles

    def rate(*kinds: Flags) -> Floats:
        return np.log1p([weight[kind].sum() for kind in kinds])

    halves = [np.sort(rate(kind & first_half, kind & ~first_half)) for kind in (discharge, own & growing)]
    sector = (phase * (_SECTORS / (2 * np.pi))).astype(np.intp) % _SECTORS
    return np.concatenate(
        [
            rate(discharge, pulses.kept | (discharge & tall), own, coupled),
            [halves[0][0], halves[1][0], halves[0][1], halves[1][1]],
            rate(real, one_sided, one_sided & ~discharge, own & symmetric, own & ~growing, too_high, regular),
            0.5 * np.log1p(np.bincount(sector[one_sided], weight[one_sided], _SECTORS)),
            0.5 * np.log1p(np.bincount(sector[own] % (_SECTORS // 2), weight[own], _SECTORS // 2)),
            2 * np.abs(_mean(np.exp(1j * np.outer(phase[own], _ORDERS)))),
            2 * _mean(np.stack([agreement, np.sin(2 * phase), np.cos(2 * phase)], axis=1)[one_sided]),
            _shapes(pulses[own], signal.sine_amplitude),
            _shapes(pulses[discharge], signal.sine_amplitude),
            _spread(phase[discharge] % np.pi),
        ]
    )


def _aligned(phase_deg: Floats, chosen: Flags) -> Floats:
    """Return relative phase, turned so that pulses gather where discharges do, and more in the first half."""
    turned = (
        phase_deg
        + _USUAL_PATTERN_DEG
        - np.degrees(np.angle(np.exp(2j * np.radians(phase_deg[chosen])).sum())) / 2
    )
    is_heavier_first = np.cos(np.radians(turned[chosen] - _USUAL_PATTERN_DEG)).sum() >= 0
    return np.asarray((turned + (0 if is_heavier_first else 180)) % 360)


def _mean(rows: NDArray[Any]) -> Floats:
    return np.asarray(rows.sum(axis=0) / (len(rows) + _FEW))


def _shapes(pulses: Pulses, sine_amplitude: float) -> Floats:
    """Return strength, height against the sine, width and symmetry."""
    if not len(pulses):
        return np.zeros(2 * len(_QUANTILES) + 3)
    height = np.maximum(pulses.height, np.finfo(np.float64).tiny)
    against_sine = 2 * np.log1p(height * (10 / sine_amplitude)) if sine_amplitude else 0 * height
    levels = np.quantile([np.log(pulses.strength / 4), against_sine], _QUANTILES, axis=1).ravel()
    symmetry = np.minimum(pulses.amp1, pulses.amp2) / height
    rest = [np.log(height).std() * 2, np.log1p(pulses.width_s * 1e7).mean(), 2 * symmetry.mean()]
    return np.asarray(np.concatenate([levels, rest]) * len(pulses) / (len(pulses) + 1))


def _spread(within_half: Floats) -> Floats:
    """Return where in their half cycle the discharges begin, centre and end."""
    if not len(within_half):
        return np.zeros(3)
    offsets = np.quantile(within_half, (0.1, 0.5, 0.9)) - np.radians(_USUAL_PATTERN_DEG)
    return np.asarray(3 * offsets * len(within_half) / (len(within_half) + _FEW))
