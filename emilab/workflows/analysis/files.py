"""Saving what the views show: the table of pulses, and the sound."""

import math
from pathlib import Path, PurePosixPath

import numpy as np

from emilab.core.errors import explain_os_error
from emilab.core.files import atomic_write
from emilab.core.recording import Details, Recording, RecordingInfo, Signal
from emilab.dsp.audible import Sound
from emilab.dsp.pulses.settings import RULE_TEXTS
from emilab.dsp.pulses.table import VERDICTS, SignalPulses
from emilab.formats.safe_names import safe_name
from emilab.workflows.analysis.selection import Rows

VERDICT_TEXTS = tuple(RULE_TEXTS[rule] if rule else "Kept" for rule in VERDICTS)
"""By the codes of `Pulses.verdict`."""


def proposed_name(name: str, ending: str) -> str:
    """Return a file name from a recording's, which may hold folders or signs that no file name can."""
    return safe_name(PurePosixPath(name).stem) + ending


def save_pulses(path: Path, info: RecordingInfo, channel: int, found: SignalPulses, rows: Rows) -> None:
    """Write these rows, in this order. The ratio is left empty where AMP2 is 0."""
    from emilab.formats.spreadsheet import write_table

    pulses = found.pulses[rows]
    columns = {
        "recording": [info.title] * len(rows),
        "channel": [channel] * len(rows),
        "sample": pulses.sample.tolist(),
        "time_s": [time if math.isfinite(time) else None for time in found.time_s(pulses.sample).tolist()],
        "phase_deg": pulses.phase_deg.tolist(),
        "phase_is_relative": [found.mains.relative] * len(rows),
        "amp1": pulses.amp1.tolist(),
        "amp2": pulses.amp2.tolist(),
        "unit": [info.unit(channel)] * len(rows),
        "ratio": [ratio if math.isfinite(ratio) else None for ratio in pulses.ratio.tolist()],
        "rejected_by": pulses.rejected_by,
        "verdict": [VERDICT_TEXTS[code] for code in pulses.verdict.tolist()],
        "source": [number if number >= 0 else None for number in pulses.source.tolist()],
    }
    write_table(path, list(columns), zip(*columns.values(), strict=True))


def save_sound(path: Path, sound: Sound, *, simulated: bool) -> None:
    """Write a 16-bit WAV file of just what would have been heard."""
    from emilab.formats.audio import write_audio

    counts = np.empty(len(sound), np.int16)
    for start in range(0, len(sound), sound.rate_hz):
        stop = min(start + sound.rate_hz, len(sound))
        counts[start:stop] = np.rint(sound.frames(start, stop, len(sound)) * np.iinfo(np.int16).max)
    signal = Signal("Envelope" if sound.is_envelope else "Sound", counts, scale=2.0**-15)
    with explain_os_error(f"save {path.name}"), atomic_write(path) as draft:
        write_audio(draft, Recording((signal,), sound.rate_hz, details=Details(simulated=simulated)), 16)
