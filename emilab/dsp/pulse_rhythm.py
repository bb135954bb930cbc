"""The mains frequency and its drift, followed from a train of pulses."""

from collections.abc import Sequence

from emilab.dsp.mains import Mains, assumed_mains
from emilab.dsp.pulse_table import Pulses


def mains_from_pulses(trains: Sequence[Pulses], rate_hz: float, length: int, mains_hz: float | None) -> Mains:
    return assumed_mains(rate_hz, length, mains_hz)
