"""The remaining oscilloscope files that RigolWFM knows: Rigol WFM, Siglent, Rohde & Schwarz and Yokogawa."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from RigolWFM import siglent, wfm

from emilab.core.recording import Recording, Signal
from emilab.formats import vocabulary
from emilab.formats.arrays import raw
from emilab.formats.assembly import assemble, check_size, settings_beside
from emilab.formats.options import ReadOptions, UnreadableFile

# The parser of the DHO family leaves the unit unknown, and gives volts.
_UNITS = {"v": "V", "unknown": "V", "a": "A", "w": "W"}
_HEAD_BYTES = 8192
_SIGLENT_RATE_UNIT_AT = {"v1": 0x104, "v0_2": 0xDE8, "v0_1": 0xAB4}
_SIGLENT_SAMPLES = (15).to_bytes(4, "little")


def recordings(path: Path, options: ReadOptions) -> Iterator[Recording]:
    path = settings_beside(path) or path
    try:
        model = wfm.detect_model(str(path))
    except wfm.Parse_WFM_Error:
        model = None
    if model in (None, "SiglentOld") and not options.number_type and (mended := _mended_siglent(path)):
        # RigolWFM never closes the file, and Windows cannot delete an open one.
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            (Path(folder) / "mended.bin").write_bytes(mended)
            yield from recordings(Path(folder) / "mended.bin", options)
        return
    # Siglent files have no signature. They are known by plausible numbers, which bare samples can also be.
    if model is None or (model.startswith("Siglent") and options.number_type):
        yield from raw.recordings(path, options)
        return
    if model == "Z":
        raise UnreadableFile(
            "The volts in a WFM file of the Rigol DS1000Z family cannot be read reliably. "
            "Save the capture as CSV on the oscilloscope."
        )
    check_size(path.stat().st_size)
    channels = [
        channel for channel in wfm.Wfm.from_file(str(path), model).channels if channel.volts is not None
    ]
    if not channels:
        raise UnreadableFile("No channel in it was switched on.")
    intervals = {float(channel.seconds_per_point) for channel in channels}
    if len(intervals) > 1:
        raise UnreadableFile("Its channels have different time bases. Save each channel as its own file.")
    yield assemble(
        [_signal(channel) for channel in channels], vocabulary.rate_of_interval(intervals.pop()), options
    )


def _mended_siglent(path: Path) -> bytes | None:
    """Return the file with the unit of its rate set, which the X-E models leave as rubbish and RigolWFM checks."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        for revision, at in _SIGLENT_RATE_UNIT_AT.items():
            mended = head[:at] + _SIGLENT_SAMPLES + head[at + len(_SIGLENT_SAMPLES) :]
            with suppress(ValueError):
                if siglent.detect_revision_from_bytes(mended, path.stat().st_size) == revision:
                    return mended + file.read()
    return None


def _signal(channel: Any) -> Signal:
    """Return the channel, as bytes with a scale where those give the volts: an eighth of the room."""
    unit = _UNITS.get(getattr(channel.unit, "name", "").lower())
    counts, volts = channel.raw, channel.volts
    if counts is not None and len(counts) == len(volts) and len(counts):
        low, high = int(counts.argmin()), int(counts.argmax())
        scale = float(volts[high] - volts[low]) / max(int(counts[high]) - int(counts[low]), 1)
        offset = float(volts[low]) - scale * int(counts[low])
        if scale and np.abs(counts * scale + offset - volts).max() <= abs(scale) * 1e-9:
            return Signal(channel.name, counts, unit, scale, offset)
    return Signal(channel.name, volts, unit)
