"""The sources of a recording's pulses: those that part by themselves, and those that experts stored."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from emilab.core.recording import Recording
from emilab.core.source import Source
from emilab.dsp.arrays import Indices, nearest
from emilab.dsp.pulses.settings import DEFAULT
from emilab.dsp.pulses.table import VERDICTS, SignalPulses


def with_sources(recording: Recording, found: dict[int, SignalPulses]) -> dict[int, SignalPulses]:
    """Return the same pulses with their source numbers and places in the shape map."""
    return {
        channel: replace(
            each,
            pulses=replace(each.pulses, source=np.zeros(len(each.pulses), np.int32)),
            source_ids=("",) * bool(len(each.pulses)),
        )
        for channel, each in found.items()
    }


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
        source_ids=tuple(each for each, stays in zip(ids, remains, strict=True) if stays),
    )
