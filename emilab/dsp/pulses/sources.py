"""The sources of a recording's pulses: those that part by themselves, and those that experts stored."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, compress, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Floats, Recording
from emilab.core.source import Source
from emilab.dsp.arrays import Indices, Singles, nearest, spread_sample
from emilab.dsp.pulses.rules import sampled_together
from emilab.dsp.pulses.settings import DEFAULT
from emilab.dsp.pulses.table import VERDICTS, SignalPulses, SourceKind
from emilab.dsp.pulses.waveforms import frame_rows
from emilab.dsp.separation.clusters import FEWEST_MEMBERS, clusters
from emilab.dsp.separation.shapes import faded, principal_components, root_shares, spectra
from emilab.dsp.separation.timing import in_stripes, in_train
from emilab.dsp.whitening import residual_rows

_SHAPE_S, _SHAPE_SAMPLES = 2e-6, (128, 512)
_RATIO_WEIGHT = 1.5
_BETTER = 1.05
_WIDTH_WEIGHT = 0.3  # Of the logarithm: an envelope's pulses may part if one kind is three times as long.


def with_sources(recording: Recording, found: dict[int, SignalPulses]) -> dict[int, SignalPulses]:
    """Return the same pulses with their source numbers and places in the shape map."""
    return {
        channel: _separated(recording, found, channel) if len(found[channel].pulses) else found[channel]
        for channel in found
    }


def _separated(recording: Recording, found: dict[int, SignalPulses], channel: int) -> SignalPulses:
    """Pulses part by shape and by the ratios between channels, and each group then by timing."""
    signal = found[channel]
    pulses = signal.pulses
    points = _points(recording, found, channel)
    number, real = np.full(len(pulses), -1), ~pulses.by_clipping
    number[real] = clusters(points[real])
    groups: list[tuple[Indices, SourceKind]] = []
    for each in range(number.max() + 1):
        groups += _by_timing(signal, np.flatnonzero(number == each))
    groups.sort(key=lambda group: -len(group[0]))
    source = np.full(len(pulses), -1, np.int32)
    for each, (rows, _) in enumerate(groups):
        source[rows] = each
    # An envelope's pulses all have the receiver's shape, and differ only in length and height.
    second = np.log(pulses.height) if signal.is_envelope and points.shape[1] == 1 else points[:, 1]
    return replace(
        signal,
        pulses=replace(
            pulses, source=source, shape_map=np.stack([points[:, 0], second], axis=1, dtype=np.float32)
        ),
        source_ids=("",) * len(groups),
        source_kinds=tuple(kind for _, kind in groups),
    )


def _points(recording: Recording, found: dict[int, SignalPulses], channel: int) -> Floats:
    """Return a row for each pulse, near the rows of pulses with like shapes and like ratios between channels."""
    signal = found[channel]
    own = _around(recording, channel, signal, signal.pulses.sample)
    features: list[NDArray[Any]]
    if signal.is_envelope:
        features = [_WIDTH_WEIGHT * np.log(signal.pulses.width_s[:, None] * signal.rate_hz + 2)]
    else:
        features = [spectra(own)]
    if partners := [other for other in found if other != channel and sampled_together(signal, found[other])]:
        peaks = []
        for each in (channel, *partners):
            rows = own if each == channel else _around(recording, each, found[each], signal.pulses.sample)
            # Against the channel's own high pulses, since sensors differ in gain and unit.
            peaks.append(np.abs(rows).max(axis=1) / np.quantile(found[each].pulses.height, 0.9))
        features.append(_RATIO_WEIGHT * root_shares(np.square(peaks, dtype=np.float32).T))
    return principal_components(np.hstack(features))


def _around(recording: Recording, channel: int, found: SignalPulses, sample: Indices) -> Singles:
    """Return a channel at these samples, shape (samples, n): a frame, an envelope's peak or the AR residual."""
    signal = recording.signals[channel]
    if recording.frames:
        return frame_rows(recording, channel, sample // (recording.length // len(recording.frames)))
    if found.is_envelope:
        baseline = np.median(spread_sample(signal.stored))
        return np.asarray(
            (signal.stored.take(sample[:, None] + np.arange(-1, 2), mode="clip") - baseline) * signal.scale,
            np.float32,
        )
    size = int(np.clip(_SHAPE_S * found.rate_hz, *_SHAPE_SAMPLES))
    rows = residual_rows(signal.stored, sample - size // 4, size)
    return faded(rows) * np.float32(signal.scale)


def _by_timing(found: SignalPulses, rows: Indices) -> list[tuple[Indices, SourceKind]]:
    """A converter switches several times in each period, so all trains are one source. A few left over are none."""
    mains, regular = found.mains, dict[SourceKind, Indices]()
    while found.duration_s() > 0:
        sample, height = found.pulses.sample[rows], found.pulses.height[rows]
        stripes = in_stripes(mains.turns_at(sample), height, mains.hz / found.rate_hz)
        train = stripes if found.frames else in_train(sample, height, found.rate_hz / mains.hz)
        # Stripes that slip against the mains, as it was followed, are a train too, and better found as one.
        kind: SourceKind = "train" if train.sum() > _BETTER * stripes.sum() else "stripes"
        keeps_time = train if kind == "train" else stripes
        if not keeps_time.any():
            break
        regular[kind], rows = np.append(regular.get(kind, rows[:0]), rows[keeps_time]), rows[~keeps_time]
    groups = [(members, kind) for kind, members in regular.items()]
    return groups if groups and len(rows) < FEWEST_MEMBERS else [*groups, (rows, "")]


def rows_of(found: SignalPulses, samples: Iterable[int]) -> Indices:
    """Return the rising indices of the pulses that peak at these samples, or near them under other settings."""
    pulses, wanted = found.pulses, np.fromiter(samples, np.int64)
    if not len(pulses):
        return np.zeros(0, np.intp)
    rows = nearest(pulses.sample, wanted)
    # An envelope's peaks never move, and its pulses may lie side by side.
    within = 0 if found.is_envelope else DEFAULT.reach(found.rate_hz)
    half_width = pulses.width_s[rows] * found.rate_hz / 2
    return np.unique(rows[np.abs(pulses.sample[rows] - wanted) <= np.maximum(within, half_width)])


def split_in_two(found: SignalPulses, rows: Indices) -> tuple[Indices, Indices]:
    """Return two or more pulses in two parts, the larger first, cut where their shape map parts best."""
    places = found.pulses.shape_map[rows].astype(np.float64)
    places -= places.mean(axis=0)
    along = places @ np.linalg.eigh(places.T @ places)[1][:, -1]
    order, count = np.argsort(along, kind="stable"), np.arange(1, len(rows))
    # Otsu's method: the cut with the most variance between the parts.
    cut = 1 + int(np.argmax(np.cumsum(along[order])[:-1] ** 2 / (count * count[::-1])))
    larger, smaller = sorted(np.split(rows[order], [cut]), key=len, reverse=True)
    return np.sort(larger), np.sort(smaller)


def with_stored(found: SignalPulses, stored: Iterable[Source]) -> SignalPulses:
    """Return one signal's pulses as experts left them. Where records name the same pulse, the latest holds.

    A stored source that takes the place of a found one takes its number too. The others follow those found,
    and keep a number even while they have no pulses.
    """
    records = sorted(stored, key=lambda record: (record.when, record.id))
    if not records:
        return found
    verdict, source, ids = found.pulses.verdict.copy(), found.pulses.source.copy(), list(found.source_ids)
    for record in records:
        rows = rows_of(found, record.samples)
        if record.role != "source":
            verdict[rows] = VERDICTS.index("by_hand" if record.role == "rejected" else None)
            continue
        before = source[rows]
        source[rows] = -1
        emptied = [number for number in np.setdiff1d(before, [-1, *np.unique(source)]) if not ids[number]]
        number = emptied[0] if emptied else len(ids)
        source[rows], ids[number : number + 1] = number, [record.id]
    remains = np.isin(np.arange(len(ids)), source) | np.array([bool(each) for each in ids], np.bool_)
    numbers = np.append(np.cumsum(remains) - 1, -1).astype(np.int32)
    return replace(
        found,
        pulses=replace(found.pulses, verdict=verdict, source=numbers[source]),
        source_ids=tuple(compress(ids, remains)),
        source_kinds=tuple(compress(chain(found.source_kinds, repeat("")), remains)),
    )
