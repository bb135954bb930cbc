"""Whether a signal clips, and at which values."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_READ_AT_ONCE = 1 << 20
_FEWEST = 3
_PILE_UP = 2.0
_STEPS_COMPARED = 3


class Rails(NamedTuple):
    """The stored values at which a signal clips, if it does, and how many samples lie there."""

    low: float | None = None
    high: float | None = None
    count: int = 0

    def touched(self, stored: NDArray[Any]) -> NDArray[np.intp]:
        """The indices of the clipped samples."""
        rails = [np.flatnonzero(stored == rail) for rail in (self.low, self.high) if rail is not None]
        return np.sort(np.concatenate([np.zeros(0, np.intp), *rails]))


def any_between(ordered: NDArray[np.intp], first: NDArray[np.intp], last: NDArray[np.intp]) -> NDArray[np.bool_]:
    return np.searchsorted(ordered, first) < np.searchsorted(ordered, last, "right")


def find_rails(stored: NDArray[Any], *, is_envelope: bool = False) -> Rails:
    """An extreme is a rail if samples pile up there, where a free signal's values thin out.

    That needs no knowledge of the converter's range, which files seldom give.
    """
    lowest, highest = stored.min().item(), stored.max().item()
    if lowest == highest:
        return Rails()
    band = (highest - lowest) / 8
    at_high = _piled_up(stored, highest, highest - band)
    at_low = 0 if is_envelope else _piled_up(stored, lowest, lowest + band)
    return Rails(lowest if at_low else None, highest if at_high else None, at_low + at_high)


def _piled_up(stored: NDArray[Any], extreme: float, inner: float) -> int:
    """How many samples have the extreme value, or 0 unless that is far more than have each of the next values."""
    bound = round(inner) if stored.dtype.kind in "iu" else inner
    at_extreme, next_values = 0, np.zeros(0)
    counts = np.zeros(0)
    for start in range(0, len(stored), _READ_AT_ONCE):
        piece = stored[start : start + _READ_AT_ONCE]
        near = piece[piece >= bound if extreme > inner else piece <= bound]
        depth = np.abs(near.astype(np.float64) - extreme)
        at_extreme += np.count_nonzero(depth == 0)
        values, tally = np.unique(depth[depth > 0], return_counts=True)
        next_values, place = np.unique(np.append(next_values, values[:_STEPS_COMPARED]), return_inverse=True)
        counts = np.bincount(place, np.append(counts, tally[:_STEPS_COMPARED]))
    is_rail = at_extreme >= _FEWEST and at_extreme > _PILE_UP * counts[:_STEPS_COMPARED].max(initial=0)
    return int(at_extreme) if is_rail and at_extreme < len(stored) / 2 else 0
