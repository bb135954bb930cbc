"""Simulated recordings of the nine EMI classes: a source and noise, through a receiver, as a magnitude."""

import math
import zlib
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from emilab.core.errors import EmilabError
from emilab.core.profile import PAPER_CLASSES, find_class
from emilab.core.recording import Details, Floats, Recording, Signal
from emilab.simulate.emi_sources import SOURCES, Complexes, Emission, EmissionContext, decibels, exciter

EMI_CLASSES = tuple(SOURCES)
RATE_HZ = 24_000.0

_BANDWIDTH_HZ = 9_000.0
_NOISE_UV = 10.0
_MARGIN = 256  # Samples that take the filter's wrap-around.


class Bursts(NamedTuple):
    """What the source emitted, in order: pulses, arcs or packets. Noise and tones have none.

    `sample` is a pulse's peak, or the middle of a longer burst, and `length` is 1 for a pulse. `phase_deg`
    is the first phase's. Pulses may overlap, or lie below `noise_uv`, the RMS of the noise.
    """

    sample: NDArray[np.int64]
    length: NDArray[np.int64]
    height_uv: Floats
    phase_deg: Floats
    mains_hz: float
    noise_uv: float


class _Plant(NamedTuple):
    """What stays the same from one recording of an asset to the next."""

    gain: float
    noise: float
    mains_hz: float
    phases: int
    ringing_s: float
    carrier: float
    crosstalk: float


class Circumstances(NamedTuple):
    """How a source is recorded.

    `under` names a second class, which is there throughout. The source itself lasts for `during_s`, a start and a
    stop, and is `stronger_db` above its usual level. `textbook` gives one phase, with nothing else in it but
    noise, and the voltage as a reference signal.
    """

    under: str = ""
    during_s: tuple[float, float] = (0.0, math.inf)
    stronger_db: float = 0.0
    textbook: bool = False


_PLAIN = Circumstances()


def simulate_emi(
    class_name: str,
    seed: int = 0,
    *,
    asset: str = "",
    duration_s: float = 10.0,
    rate_hz: float = RATE_HZ,
    circumstances: Circumstances = _PLAIN,
) -> Recording:
    """Return one signal in µV of the class with this name or abbreviation. Equal arguments give equal samples.

    Recordings of one `asset` share its gain, noise, mains and ringing. Without one, the seed picks those.
    """
    return _simulated(class_name, seed, asset, duration_s, rate_hz, circumstances)[0]


def simulate_emi_with_bursts(
    class_name: str, seed: int = 0, *, asset: str = "", duration_s: float = 10.0, rate_hz: float = RATE_HZ
) -> tuple[Recording, Bursts]:
    """Return the recording that `simulate_emi` gives, and the truth about it."""
    return _simulated(class_name, seed, asset, duration_s, rate_hz, _PLAIN)


def _simulated(
    class_name: str, seed: int, asset: str, duration_s: float, rate_hz: float, circumstances: Circumstances
) -> tuple[Recording, Bursts]:
    name, asset_seed = _full_name(class_name), zlib.crc32(asset.encode()) if asset else seed
    plant = _plant(np.random.default_rng([asset_seed, 0]))
    random = np.random.default_rng([seed, asset_seed, 1 + EMI_CLASSES.index(name)])
    scene = _scene(random, plant, duration_s, rate_hz)
    if circumstances.textbook:
        plant, scene = plant._replace(carrier=0, crosstalk=0), scene._replace(phases=1)
    gain = _NOISE_UV * plant.gain * decibels(random.normal(0, 1.5))
    noise = plant.noise * decibels(random.normal(0, 1.5))
    emissions = [_limited(SOURCES[name](scene), circumstances, scene)]
    if circumstances.under:
        emissions.append(SOURCES[_full_name(circumstances.under)](scene))
    signals = [_digitised(gain * _received(scene, plant, emissions, noise))]
    details = Details(asset=asset, simulated=True)
    if circumstances.textbook:
        cycles = np.interp(np.arange(scene.length) / rate_hz, scene.knots_s, scene.cycles)
        signals.append(Signal("Voltage", np.sin(2 * np.pi * cycles).astype(np.float32)))
        details = details._replace(reference_channel=1)
    recording = Recording(tuple(signals), rate_hz, f"simulated {name} {seed}", details)
    return recording, _bursts(scene, emissions[0], gain, noise)


def _full_name(class_name: str) -> str:
    found = find_class(PAPER_CLASSES, "emi", class_name)
    if found is None:
        raise EmilabError(f"“{class_name}” cannot be simulated. Choose from: {', '.join(EMI_CLASSES)}.")
    return found.name


def _limited(emission: Emission, circumstances: Circumstances, scene: EmissionContext) -> Emission:
    """Return the emission at its own level, and with no height outside its time."""
    (start_s, stop_s), gain = circumstances.during_s, decibels(circumstances.stronger_db)

    def gains(time_s: Floats) -> Floats:
        return np.where((start_s <= time_s) & (time_s < stop_s), gain, 0.0)

    wave = emission.wave
    if wave is not None:
        wave = (wave * gains(np.arange(scene.length) / scene.rate_hz)).astype(np.complex64)
    return emission._replace(height=emission.height * gains(emission.time_s), wave=wave)


def _plant(random: np.random.Generator) -> _Plant:
    return _Plant(
        gain=decibels(random.normal(0, 3)),
        noise=decibels(random.normal(0, 2)),
        mains_hz=float(random.choice([50.0, 60.0])),
        phases=int(random.integers(1, 4)),
        ringing_s=random.uniform(0, 80e-6),
        carrier=random.uniform(0.3, 1.5) * (random.random() < 0.3),
        crosstalk=random.uniform(0.05, 0.2) * (random.random() < 0.3),
    )


def _scene(random: np.random.Generator, plant: _Plant, duration_s: float, rate_hz: float) -> EmissionContext:
    knots_s = np.arange(-1.0, duration_s + 2)
    wander_hz = 0.02 * np.sin(2 * np.pi * (knots_s / random.uniform(15, 90) + random.random()))
    cycles = random.random() + np.cumsum(plant.mains_hz + random.normal(0, 0.03) + wander_hz)
    phases = plant.phases if random.random() < 0.7 else int(random.integers(1, 4))
    return EmissionContext(random, round(duration_s * rate_hz), rate_hz, knots_s, cycles, phases)


def _received(
    scene: EmissionContext, plant: _Plant, emissions: list[Emission], noise: float
) -> NDArray[np.float32]:
    size = fft.next_fast_len(scene.length + _MARGIN)
    response, delay, pulse_gain = _receiver(size, scene.rate_hz, plant.ringing_s)
    baseband = scene.noise(size) * np.float32(noise / np.sqrt(np.mean(np.abs(response) ** 2)))
    baseband += np.float32(plant.carrier * noise)
    for emission in emissions:
        if emission.wave is None:
            _add_impulses(baseband, scene, emission, pulse_gain)
        else:
            baseband[: scene.length] += emission.wave
    if plant.crosstalk:
        _add_impulses(baseband, scene, exciter(scene), pulse_gain * plant.crosstalk)
    filtered = fft.ifft(fft.fft(baseband, overwrite_x=True) * response, overwrite_x=True)
    magnitude: NDArray[np.float32] = np.abs(filtered[delay : delay + scene.length])
    return magnitude


@lru_cache(maxsize=1)
def _receiver(size: int, rate_hz: float, ringing_s: float) -> tuple[Complexes, int, float]:
    """Return the frequency response, the samples from an impulse to its peak, and the impulse that peaks at 1.

    The filter is two critically coupled pairs of tuned circuits, 6 dB down at the band's edges.
    """

    def response(points: int) -> Complexes:
        s = (2j * np.pi * rate_hz) * fft.fftfreq(points).astype(np.float32)
        pair = 2 / ((1 + s * (math.sqrt(2) / (math.pi * _BANDWIDTH_HZ))) ** 2 + 1)
        return np.asarray(pair * pair / (1 + s * ringing_s), np.complex64)

    impulse_response = np.abs(fft.ifft(response(2 * _MARGIN)))[:_MARGIN]
    return response(size), int(impulse_response.argmax()), 1 / float(impulse_response.max())


def _add_impulses(baseband: Complexes, scene: EmissionContext, pulses: Emission, gain: float) -> None:
    """Add each at a random radio phase, and between samples by cubic Lagrange weights."""
    inside = scene.holds(pulses.time_s)
    whole, d = np.divmod(pulses.time_s[inside] * scene.rate_hz, 1)
    impulses = gain * pulses.height[inside] * np.exp(2j * np.pi * scene.random.random(len(d)))
    weights = (
        -d * (d - 1) * (d - 2) / 6,
        (d + 1) * (d - 1) * (d - 2) / 2,
        -(d + 1) * d * (d - 2) / 2,
        (d + 1) * d * (d - 1) / 6,
    )
    for offset, weight in enumerate(weights, -1):
        np.add.at(baseband, whole.astype(np.intp) + offset, (impulses * weight).astype(np.complex64))


def _digitised(microvolts: NDArray[np.float32]) -> Signal:
    """Return 16 bits, on the narrowest range that holds the peak."""
    scale = 2.0 ** math.ceil(math.log2(float(microvolts.max()) / np.iinfo(np.int16).max))
    return Signal("EMI", np.rint(microvolts / scale).astype(np.int16), "µV", scale)


def _bursts(scene: EmissionContext, emission: Emission, gain: float, noise: float) -> Bursts:
    order = np.argsort(emission.time_s)
    order = order[scene.holds(emission.time_s[order])]
    time_s = emission.time_s[order]
    length_s = np.broadcast_to(emission.length_s, emission.time_s.shape)[order]
    return Bursts(
        sample=np.rint(time_s * scene.rate_hz).astype(np.int64),
        length=np.maximum(np.rint(length_s * scene.rate_hz), 1).astype(np.int64),
        height_uv=gain * emission.height[order],
        phase_deg=np.interp(time_s, scene.knots_s, scene.cycles) % 1 * 360,
        mains_hz=float(np.diff(scene.cycles).mean()),
        noise_uv=gain * noise,
    )
