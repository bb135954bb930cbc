"""Bare samples with no header, in the number type that the user gives."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from emilab.core.recording import Recording, Signal
from emilab.core.units import counted
from emilab.formats.assembly import assemble, channel_name, check_size
from emilab.formats.options import NUMBER_TYPES, NeedsOption, ReadOptions, UnreadableFile
from emilab.formats.pulse_records import MIN_PHASE_BINS, phase_sequence

_PREVIEW_VALUES = 6


def recordings(path: Path, options: ReadOptions) -> Iterator[Recording]:
    size_bytes = path.stat().st_size
    if options.number_type is None:
        cause = "It is in no format that emilab knows. If it holds bare samples, their number type is needed."
        raise NeedsOption(cause, "number_type", _preview(path))
    dtype = _dtype(options.number_type)
    channels = options.channel_count or 1
    length, spare_bytes = divmod(size_bytes, dtype.itemsize * channels)
    check_size(length * channels)
    if spare_bytes:
        raise UnreadableFile(
            f"Its {size_bytes:,} bytes are no whole number of {options.number_type} samples in "
            f"{counted(channels, 'channel')}. It is cut off, or stored in another way."
        )
    frames = np.fromfile(path, dtype).reshape(length, channels)
    if options.prps_hz and channels >= MIN_PHASE_BINS:
        yield phase_sequence(frames, options.prps_hz, None, options)
        return
    yield assemble([Signal(channel_name(index), line) for index, line in enumerate(frames.T)], None, options)


def _dtype(number_type: str) -> np.dtype[Any]:
    return np.dtype(number_type.removesuffix("be")).newbyteorder(">" if number_type.endswith("be") else "<")


def _preview(path: Path) -> str:
    """Return the first values as each type would give them. The right one is usually plain to see."""
    lines = []
    for choice in NUMBER_TYPES:
        values = np.fromfile(path, _dtype(choice.value), _PREVIEW_VALUES).tolist()
        lines.append(f"{choice.value:<10}" + "".join(f"{value:>12.4g}" for value in values))
    return "\n".join(lines)
