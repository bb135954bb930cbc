"""Whether a signal clips, and at which values."""

import math
from collections import Counter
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


def any_between(
    ordered: NDArray[np.intp], first: NDArray[np.intp], last: NDArray[np.intp]
) -> NDArray[np.bool_]:
    return np.searchsorted(ordered, first) < np.searchsorted(ordered, last, "right")


def find_rails(stored: NDArray[Any], *, inverted: bool = False, is_envelope: bool = False) -> Rails:
    """An extreme is a rail if samples pile up there, where a free signal's values thin out.

    That needs no knowledge of the converter's range, which files seldom give. The rails of an `inverted`
    signal are those of its negative, and an envelope's floor is none.
    """
    sign = -1 if inverted else 1
    bottom, top = (stored.min().item(), stored.max().item())[::sign]
    at_top = _piled_up(stored, top, bottom)
    at_bottom = 0 if is_envelope else _piled_up(stored, bottom, top)
    return Rails(sign * bottom if at_bottom else None, sign * top if at_top else None, at_bottom + at_top)


def _piled_up(stored: NDArray[Any], extreme: float, opposite: float) -> int:
    """How many samples have the extreme value, or 0 unless that is far more than the next values have."""
    pieces = [stored[start : start + _READ_AT_ONCE] for start in range(0, len(stored), _READ_AT_ONCE)]
    count = sum(int(np.count_nonzero(piece == extreme)) for piece in pieces)
    if not _FEWEST <= count < len(stored) / 2:
        return 0
    inner = extreme + (opposite - extreme) / 8
    bound = round(inner) if stored.dtype.kind in "iu" else inner
    tally: Counter[float] = Counter()
    for piece in pieces:
        near = piece[piece >= bound if extreme > opposite else piece <= bound]
        depths, counts = np.unique(np.abs(near.astype(np.float64) - extreme), return_counts=True)
        tally.update(dict(zip(depths[: _STEPS_COMPARED + 1].tolist(), counts.tolist(), strict=False)))
    usual = max((tally[depth] for depth in sorted(tally)[1 : _STEPS_COMPARED + 1]), default=0)
    # Beyond what chance, or the crest of a clean sine, would put there.
    return count if count > _PILE_UP * usual + math.sqrt(usual) else 0
