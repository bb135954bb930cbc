"""From samples to a method's rows: units, the working rate, long recordings in pieces, and positions."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.errors import Cancelled, EmilabError
from emilab.core.progress import Progress
from emilab.core.recording import Recording, Signal, Span
from emilab.core.units import microvolts_per
from emilab.learn.catalog import create_method, find_method
from emilab.learn.method import SEGMENT_LENGTHS, SILENT, Method, Options, Rows, SampleSource, no_rows

_PIECE_SAMPLES = 2_000_000
_MOST_STORED_SAMPLES_OF_A_PIECE = 8_000_000
_SAME_RATE = 1e-3

TOO_SHORT = "It is too short or too flat for this method."


class ExtractionPlan(NamedTuple):
    """All that features depend on, besides the recording. `rate_hz` is None where each keeps its own."""

    method: str
    options: Options
    rate_hz: float | None
    detector: Any
    apart: bool = False
    """Each signal is analysed as if it had been recorded alone."""


@dataclass(frozen=True, slots=True)
class Samples:
    """An `Item.source`: loads a recording, or a span of it, as its method gets it."""

    load: Callable[[], Recording]
    recipe: ExtractionPlan
    span: Span | None = None

    def __call__(self, progress: Progress) -> SampleSource:
        recording = self.load()
        span = self.span or Span(0, recording.length)
        return SampleSource(_prepared(recording, span, self.recipe.rate_hz), self.recipe.detector, progress)


@lru_cache(maxsize=16)
def extractor(name: str, options: Options) -> Method:
    """An instance that only extracts, and so holds no state."""
    return create_method(name, options)


def extract(
    recording: Recording, recipe: ExtractionPlan, span: Span | None, progress: Progress
) -> list[Rows]:
    """Rows for each measured signal, with spans in stored samples. A signal that gives none has a reason."""
    if recipe.apart and len(recording.channels) > 1:
        return [extract(_alone(recording, one), recipe, span, progress)[0] for one in recording.channels]
    method = extractor(recipe.method, recipe.options)
    pieces = []
    for piece in _pieces(span or Span(0, recording.length), recording.rate_hz, recipe):
        progress.check()
        try:
            prepared = _prepared(recording, piece, recipe.rate_hz)
            found = method.extract(SampleSource(prepared, recipe.detector, progress))
            ratio = float(_ratio(recording.rate_hz, prepared.rate_hz))
            pieces.append([_placed(rows, piece, prepared.length, ratio) for rows in found])
        except Cancelled:
            raise
        except EmilabError as error:
            pieces.append([no_rows(str(error))] * len(recording.channels))
        except (ArithmeticError, ValueError, IndexError, MemoryError) as error:
            logging.getLogger(__name__).warning(
                "%s failed on %s", recipe.method, recording.name, exc_info=True
            )
            pieces.append(
                [no_rows(f"{recipe.method} could not analyse it ({error!r}).")] * len(recording.channels)
            )
    whole = slice(*span or (None,))
    return [
        no_rows(SILENT) if _is_constant(recording.signals[channel].stored[whole]) else _joined(parts)
        for channel, parts in zip(recording.channels, zip(*pieces, strict=True), strict=True)
    ]


def _alone(recording: Recording, channel: int) -> Recording:
    """With the voltage reference, if there is one."""
    reference = [one for index, one in enumerate(recording.signals) if index not in recording.channels]
    details = recording.details._replace(reference_channel=1 if reference else None)
    return replace(recording, signals=(recording.signals[channel], *reference), details=details)


def _is_constant(samples: NDArray[Any]) -> bool:
    """A dead sensor shows no pulses, and must not pass for a healthy line."""
    return len(samples) > 1 and all(part.min() == part.max() for part in (samples[:1024], samples))


def _pieces(span: Span, rate_hz: float, recipe: ExtractionPlan) -> list[Span]:
    """Whole numbers of segments. The last piece takes the remainder."""
    if recipe.rate_hz is None or find_method(recipe.method).profile == "line":
        return [span]
    ratio, segment = _ratio(rate_hz, recipe.rate_hz), max(SEGMENT_LENGTHS)
    segments = max(1, min(_PIECE_SAMPLES, _MOST_STORED_SAMPLES_OF_A_PIECE // ratio) // segment)
    step = int(segments * segment * ratio)
    count = max(1, round((span.stop - span.start) / step))
    edges = [*range(span.start, span.start + count * step, step), span.stop]
    return [Span(*pair) for pair in pairwise(edges)]


def _ratio(rate_hz: float, working_hz: float) -> Fraction:
    ratio = rate_hz / working_hz
    return Fraction(1) if abs(ratio - 1) < _SAME_RATE else Fraction(ratio).limit_denominator(500)


def _prepared(recording: Recording, span: Span, working_hz: float | None) -> Recording:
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

    # Without its mean, an envelope has no step at either end.
    stored = resample_poly(
        signal.stored.astype(np.float64), ratio.denominator, ratio.numerator, padtype="mean"
    )
    return replace(signal, stored=stored)


def _placed(rows: Rows, piece: Span, length: int, stored_per_sample: float) -> Rows:
    if not len(rows.values):
        return rows
    values = np.asarray(rows.values, np.float32)
    spans = np.minimum(np.rint(rows.spans * stored_per_sample).astype(np.int64) + piece.start, piece.stop)
    spans[rows.spans == length] = piece.stop
    finite = np.isfinite(values).all(axis=1)
    return Rows(values[finite], spans[finite])


def _joined(parts: tuple[Rows, ...]) -> Rows:
    filled = [rows for rows in parts if len(rows.values)]
    if not filled:
        return no_rows(parts[0].reason or TOO_SHORT)
    return Rows(
        np.concatenate([rows.values for rows in filled]), np.concatenate([rows.spans for rows in filled])
    )
