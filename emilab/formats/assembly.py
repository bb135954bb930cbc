"""What every reader does last: hold to the limits, make the samples finite, and settle the rate."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Details, Recording, Signal
from emilab.core.units import counted
from emilab.formats import vocabulary
from emilab.formats.options import MAX_RATE_HZ, MIN_RATE_HZ, NeedsOption, ReadOptions, UnreadableFile

MAX_CHANNELS = 64
MAX_VALUES = 500_000_000
MAX_RECORDINGS = 100_000
_PREVIEW_ROWS = 8
_PREVIEW_COLUMNS = 6


def check_size(length: int, channels: int = 1, recordings: int = 1) -> None:
    """Call it with what a header claims, before anything of that size is made."""
    for count, limit, noun, where in (
        (channels, MAX_CHANNELS, "channel", "recording"),
        (length * channels, MAX_VALUES, "sample", "recording"),
        (recordings, MAX_RECORDINGS, "recording", "file"),
    ):
        if count > limit:
            raise UnreadableFile(
                f"It has {counted(count, noun)}; the limit for one {where} is {limit:,}. Save it in parts."
            )


def cut_off(found: str = "it ends before its samples do") -> UnreadableFile:
    return UnreadableFile(f"It is cut off: {found}. Copy or save it again.")


def no_samples() -> UnreadableFile:
    return UnreadableFile("It holds no samples.")


def spectrum() -> UnreadableFile:
    return UnreadableFile(
        "It holds a spectrum: its axis is frequency, not time. "
        "Save the waveform, or the scan as a CSV table that starts with the frequency."
    )


def peak_detect() -> UnreadableFile:
    return UnreadableFile(
        "It was captured in peak-detect (envelope) mode, so it holds pairs of lowest and highest values "
        "and not the waveform. Capture it in sample mode."
    )


def stacked(column: str) -> UnreadableFile:
    return UnreadableFile(
        f"Its column “{column}” divides the rows among several signals. "
        "Give each signal a column or a file of its own, or delete that column."
    )


def settings_beside(path: Path) -> Path | None:
    """Return a.bin for a.Wfm.bin, and a.csv for a.Wfm.csv, where it exists."""
    beside = path.with_name(path.stem[: -len(".wfm")] + path.suffix)
    return beside if path.stem.lower().endswith(".wfm") and beside.is_file() else None


def c_text(field: bytes) -> str:
    """Return a text field of a binary header."""
    return field.partition(b"\0")[0].decode("latin-1").strip()


def at_sample(index: int) -> str:
    return f"at sample {index:,}"


def preview_of(columns: Sequence[NDArray[Any]]) -> str:
    """Return the first values, as a small table."""
    rows = zip(*(column[:_PREVIEW_ROWS] for column in columns[:_PREVIEW_COLUMNS]), strict=False)
    return "\n".join("".join(f"{float(value):>14.6g}" for value in row) for row in rows)


def channel_name(index: int) -> str:
    return f"Channel {index + 1}"


def assemble(
    signals: Sequence[Signal],
    rate_hz: float | None,
    options: ReadOptions,
    *,
    part: str = "",
    details: Details = Details(),  # noqa: B008 (immutable)
    preview: str = "",
    place: Callable[[int], str] = at_sample,
) -> Recording:
    """Return the checked recording. `rate_hz` is the file's own, and `place` names a sample in messages."""
    if not signals or not len(signals[0]):
        raise no_samples()
    if len({len(signal) for signal in signals}) > 1:
        lengths = ", ".join(f"{signal.name} has {len(signal):,}" for signal in signals)
        raise UnreadableFile(f"Its channels differ in length: {lengths} samples.")
    check_size(len(signals[0]), len(signals))
    preview = preview or preview_of([signal.between(0, _PREVIEW_ROWS) for signal in signals])
    repaired = [_finite(_with_unit(signal, options, preview), options, preview, place) for signal in signals]
    bridged = [f"{counted(count, 'missing sample')} of {signal.name}" for signal, count in repaired if count]
    if bridged:
        note = f"Bridged at import: {', '.join(bridged)}."
        details = details._replace(note=f"{details.note} {note}".strip())
    if rate_hz is None or not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        rate_hz = options.rate_hz
    if rate_hz is None:
        no_matrix = " It is no matrix of mains cycles and phase bins." if options.prps_hz else ""
        raise NeedsOption(f"It holds no sample rate.{no_matrix}", "rate_hz", preview)
    return Recording(tuple(signal for signal, _ in repaired), float(rate_hz), details=details, part=part)


def _with_unit(signal: Signal, options: ReadOptions, preview: str) -> Signal:
    """Return the signal with the user's answer for a doubtful unit, since a wrong prefix is 60 dB out."""
    name, written = (signal.name, signal.unit) if signal.unit else vocabulary.split_brackets(signal.name)
    if not written or not vocabulary.is_doubtful_unit(written):
        return signal
    if options.unit is None:
        raise NeedsOption(
            f"The unit of {name or 'its signal'}, “{written}”, is not understood.", "unit", preview
        )
    return replace(
        signal,
        name=name or channel_name(0),
        unit=written if options.unit == "other" else vocabulary.tidy_unit(options.unit),
    )


def _finite(
    signal: Signal, options: ReadOptions, preview: str, place: Callable[[int], str]
) -> tuple[Signal, int]:
    """Return the signal with over-range samples clamped and gaps bridged, and the count bridged."""
    if not (np.isfinite(signal.scale) and np.isfinite(signal.offset) and signal.scale):
        raise UnreadableFile(f"The scale that it gives for {signal.name} is not a usable number.")
    if signal.stored.dtype.kind != "f":
        # Channels that take turns are parted once, which makes every later pass several times as fast.
        return replace(signal, stored=np.ascontiguousarray(signal.stored)), 0
    finite = np.isfinite(signal.stored)
    if finite.all():
        return signal, 0
    if not finite.any():
        raise UnreadableFile(f"{signal.name} holds no numbers: every sample is NaN, empty or over range.")
    known = signal.stored[finite]
    stored = np.clip(np.asarray(signal.stored), known.min(), known.max())
    missing = np.isnan(stored)
    gaps = np.flatnonzero(missing)
    if len(gaps):
        if options.gaps != "fill":
            lacking = f"{signal.name} lacks {counted(len(gaps), 'sample')} (empty or NaN)"
            raise NeedsOption(f"{lacking}, the first {place(int(gaps[0]))}.", "gaps", preview)
        stored[gaps] = np.interp(gaps, np.flatnonzero(~missing), stored[~missing])
    clipped = signal.clipped or len(known) + len(gaps) < len(stored)
    return replace(signal, stored=stored, clipped=clipped), len(gaps)
