"""What stands out in a trace: broadband humps, as discharges make them, and narrow carriers."""

import math
from typing import NamedTuple

import numpy as np

from emilab.core.scan import Trace
from emilab.dsp.arrays import MEDIAN_PER_SIGMA

_CELLS_PER_DECADE = 60
_NARROW_SHARE = 0.04
_NARROW_BANDWIDTHS = 5
_NARROW_POINTS = 4
_STANDS_OUT_DB = 6.0
_CROWDED_SHARE = 0.25
_MOST_CARRIERS = 60


class Hump(NamedTuple):
    """`hz` is a place near its top that is clear of carriers. It spans its upper half."""

    hz: float
    low_hz: float
    high_hz: float
    level: float


class Landmarks(NamedTuple):
    """Each from the highest down."""

    humps: tuple[Hump, ...] = ()
    carriers_hz: tuple[float, ...] = ()


def landmarks(trace: Trace) -> Landmarks:
    """Return the humps of the broadband level, and the carriers above it.

    The broadband level is the lower quartile over a few per cent of frequency. A crowd of stations is no hump.
    """
    from scipy.signal import find_peaks

    hz, level = trace.frequency_hz, trace.level
    cells = np.geomspace(hz[0], hz[-1], max(math.ceil(_CELLS_PER_DECADE * math.log10(hz[-1] / hz[0])), 30))
    reach = np.maximum(
        min(_NARROW_SHARE, (hz[-1] / hz[0] - 1) / 20) * cells, _NARROW_BANDWIDTHS * (trace.bandwidth_hz or 0)
    )
    middles = np.searchsorted(hz, cells)
    starts = np.minimum(np.searchsorted(hz, cells - reach), middles - _NARROW_POINTS).clip(0)
    stops = np.maximum(np.searchsorted(hz, cells + reach), middles + _NARROW_POINTS + 1)
    windows = [level[start:stop] for start, stop in zip(starts, stops, strict=True)]
    broadband, typical = np.array([np.quantile(window, [0.25, 0.5]) for window in windows]).T
    scatter = float(np.median(typical - broadband)) / MEDIAN_PER_SIGMA
    above = level - np.interp(hz, cells, typical)
    least = max(_STANDS_OUT_DB, 4 * scatter)
    carriers = find_peaks(np.pad(above, 1), height=least, prominence=least)[0] - 1
    clear = np.flatnonzero(above <= 0)
    tops, shape = find_peaks(broadband, prominence=max(_STANDS_OUT_DB, 2.5 * scatter), width=0)
    humps = []
    for top, *edges in zip(tops, shape["left_ips"], shape["right_ips"], strict=True):
        low_hz, high_hz = np.interp(edges, np.arange(len(cells)), cells).tolist()
        within = slice(*np.searchsorted(hz, [low_hz, high_hz]) + np.array([0, 1]))
        if np.mean(level[within] > np.interp(hz[within], cells, broadband) + least) > _CROWDED_SHARE:
            continue
        spot = clear[np.abs(hz[clear] - cells[top]).argmin()]
        humps.append(Hump(float(hz[spot]), low_hz, high_hz, float(typical[top])))
    strongest = carriers[np.argsort(-level[carriers])[:_MOST_CARRIERS]]
    return Landmarks(tuple(sorted(humps, key=lambda hump: -hump.level)), tuple(hz[strongest].tolist()))
