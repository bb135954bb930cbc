"""From samples to a method's features: units, the working rate, long recordings in pieces, and positions."""

import logging
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.cores import keep_freed_memory
from emilab.core.errors import Cancelled, EmilabError
from emilab.core.progress import Progress
from emilab.core.recording import Recording, Signal, Span
from emilab.core.units import microvolts_per
from emilab.learn.catalog import create_method, find_method
from emilab.learn.dataset import Bag
from emilab.learn.methods.base import SEGMENT_LENGTHS, SILENT, Method, Options

_PIECE_SAMPLES = 2_000_000
_MOST_STORED_SAMPLES_OF_A_PIECE = 8_000_000
_SAME_RATE = 1e-3
# The resampling filter has 20 taps for each unit of the ratio's numerator.
_MOST_NUMERATOR = 5000

TOO_SHORT = "It is too short or too flat for this method."


class ExtractionPlan(NamedTuple):
    """All that features depend on, besides the recording. `rate_hz` is None where each keeps its own."""

    method: str
    options: Options
    rate_hz: float | None
    detector: Any
    apart: bool = False
    """Each signal is analysed as if it had been recorded alone."""

    @property
    def extractor(self) -> Method:
        return _extractor(self.method, self.options)


_extractor = lru_cache(maxsize=16)(create_method)


def extract(recording: Recording, plan: ExtractionPlan, span: Span | None, progress: Progress) -> list[Bag]:
    """Return a bag for each measured signal, with spans in stored samples. An empty one has a reason.

    Raises `EmilabError` if the method fails, which may pass.
    """
    if plan.apart and len(recording.channels) > 1:
        return [extract(alone(recording, one), plan, span, progress)[0] for one in recording.channels]
    keep_freed_memory()
    pieces = []
    for piece in _pieces(recording, span, plan):
        progress.check()
        try:
            ready = prepared(recording, piece, plan.rate_hz)
            with _algebra().limit(limits=1):
                found = plan.extractor.extract(ready, plan.detector, progress)
        except (ArithmeticError, ValueError, IndexError, MemoryError) as error:
            logging.getLogger(__name__).warning("%s failed on %s", plan.method, recording.name, exc_info=True)
            raise EmilabError(f"{plan.method} could not analyse it ({error!r}).") from error
        ratio = float(_ratio(recording.rate_hz, ready.rate_hz))
        pieces.append([_placed(bag, piece, ready.length, ratio) for bag in found])
    whole = slice(*span or (None,))
    return [
        Bag.empty(SILENT) if _is_constant(recording.signals[channel].stored[whole]) else _joined(parts)
        for channel, parts in zip(recording.channels, zip(*pieces, strict=True), strict=True)
    ]


@cache
def _algebra() -> Any:
    """Return NumPy's BLAS. A Python caller's threads only slow it on small matrices, and come back afterwards."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def or_reason(work: Callable[[], list[Bag]]) -> list[Bag] | str:
    """Return what `work` returns, or else why it failed."""
    try:
        return work()
    except Cancelled:
        raise
    except EmilabError as error:
        return str(error)


def first_piece(recording: Recording, plan: ExtractionPlan, span: Span | None) -> Recording:
    """Return the span as the method gets it, or the first piece of a long one."""
    piece = _pieces(recording, span, plan)[0]
    return prepared(recording, piece, plan.rate_hz)


def alone(recording: Recording, channel: int) -> Recording:
    """Return one signal, with the voltage reference, if there is one."""
    reference = [one for index, one in enumerate(recording.signals) if index not in recording.channels]
    details = recording.details._replace(reference_channel=1 if reference else None)
    return replace(recording, signals=(recording.signals[channel], *reference), details=details)


def _is_constant(samples: NDArray[Any]) -> bool:
    """A dead sensor shows no pulses, and must not pass for a healthy line."""
    return len(samples) > 1 and all(part.min() == part.max() for part in (samples[:1024], samples))


def _pieces(recording: Recording, span: Span | None, plan: ExtractionPlan) -> list[Span]:
    """Return pieces of whole numbers of segments. The last piece takes the remainder."""
    span, rate_hz, details = span or Span(0, recording.length), recording.rate_hz, recording.details
    if details.layout == "prps" and details.mains_hz:
        # Its phase counts from the first sample.
        return [Span(span.start - round(span.start % (rate_hz / details.mains_hz)), span.stop)]
    if plan.rate_hz is None or find_method(plan.method).profile == "line":
        return [span]
    ratio, segment = _ratio(rate_hz, plan.rate_hz), max(SEGMENT_LENGTHS)
    segments = max(1, min(_PIECE_SAMPLES, _MOST_STORED_SAMPLES_OF_A_PIECE // ratio) // segment)
    step = int(segments * segment * ratio)
    count = max(1, round((span.stop - span.start) / step))
    edges = [*range(span.start, span.start + count * step, step), span.stop]
    return [Span(*pair) for pair in pairwise(edges)]


def _ratio(rate_hz: float, working_hz: float) -> Fraction:
    ratio = rate_hz / working_hz
    if abs(ratio - 1) < _SAME_RATE:
        return Fraction(1)
    return Fraction(ratio).limit_denominator(min(max(int(_MOST_NUMERATOR / ratio), 1), 500))


def prepared(recording: Recording, span: Span, working_hz: float | None) -> Recording:
    """Return the span at the working rate, with voltages in µV."""
    working_hz = working_hz or recording.rate_hz
    ratio = _ratio(recording.rate_hz, working_hz)
    signals = (
        _in_microvolts(replace(item, stored=item.stored[span.start : span.stop]))
        for item in recording.signals
    )
    return replace(recording, signals=tuple(_resampled(item, ratio) for item in signals), rate_hz=working_hz)


def _in_microvolts(signal: Signal) -> Signal:
    factor = microvolts_per(signal.unit)
    if factor is None:
        return signal
    return replace(signal, unit="µV", scale=signal.scale * factor, offset=signal.offset * factor)


def _resampled(signal: Signal, ratio: Fraction) -> Signal:
    if ratio == 1:
        return signal
    from scipy.signal import resample_poly

    stored = signal.stored
    if ratio > _MOST_NUMERATOR:
        # Means of short runs come first. They alias nothing into a band hundreds of times narrower.
        run = min(int(ratio) // 256, len(stored))
        stored = stored[: len(stored) // run * run].reshape(-1, run).mean(axis=1, dtype=np.float64)
        ratio = _ratio(min(float(ratio / run), _MOST_NUMERATOR), 1)
    # Without its mean, an envelope has no step at either end.
    stored = resample_poly(stored.astype(np.float64), ratio.denominator, ratio.numerator, padtype="mean")
    return replace(signal, stored=stored)


def _placed(bag: Bag, piece: Span, length: int, stored_per_sample: float) -> Bag:
    if not len(bag.rows):
        return bag
    rows = np.asarray(bag.rows, np.float32)
    spans = np.minimum(np.rint(bag.spans * stored_per_sample).astype(np.int64) + piece.start, piece.stop)
    spans[bag.spans == length] = piece.stop
    finite = np.isfinite(rows).all(axis=1)
    return Bag(rows[finite], spans[finite])


def _joined(parts: tuple[Bag, ...]) -> Bag:
    filled = [bag for bag in parts if len(bag.rows)]
    if not filled:
        return Bag.empty(parts[0].reason or TOO_SHORT)
    return Bag(np.concatenate([bag.rows for bag in filled]), np.concatenate([bag.spans for bag in filled]))
