"""A cache's version must rise when its code gives other answers. Run this module to record them anew."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from emilab.core.progress import Progress
from emilab.core.recording import Details, Recording, Signal
from emilab.learn import copies
from emilab.learn.catalog import METHODS, create_method
from emilab.learn.extraction import ExtractionPlan, extract
from emilab.learn.methods.base import Options
from emilab.learn.methods.papers.lz import encoding, library

RECORDED = Path(__file__).with_name("cache_versions.json")


def capture(rate_hz, seconds, seed=0):
    """Noise and pulses in two clouds. It is made here, so that a change of the simulator changes nothing."""
    random, time_s = np.random.default_rng(seed), np.arange(round(rate_hz * seconds)) / rate_hz
    sine = np.sin(2 * np.pi * 50 * time_s)
    pulses = (
        random.exponential(60, len(sine)) * (random.random(len(sine)) < 200 / len(sine)) * (abs(sine) > 0.8)
    )
    values = (
        random.normal(size=len(sine))
        + np.convolve(pulses, [1, -0.6, 0.2], "same")
        + 100 * sine * (rate_hz > 1e6)
    )
    return Recording((Signal("", values, "mV"),), rate_hz, "capture")


def features(name):
    method, is_line = create_method(name, Options()), METHODS[name].profile == "line"
    plan = ExtractionPlan(name, Options(), (10e6 if is_line else 8e3) if method.resampled else None, None)
    recordings = [capture(10e6, 0.02, seed) if is_line else capture(12e3, 2, seed) for seed in (0, 1)]
    if name == "fingerprint":
        recordings.append(replace(capture(8e3, 1), details=Details(layout="prps", mains_hz=50)))
        recordings.append(method.mix([replace(one, rate_hz=8e3) for one in recordings[:2]], "0"))
    rows = [extract(one, plan, None, Progress())[0].rows for one in recordings]
    # The Lempel-Ziv methods' checksum follows the last bit of every sample.
    return method.version, np.concatenate(
        [np.delete(one, [1] * method.reads_samples, 1).ravel() for one in rows]
    )


def phrases():
    (areas,) = encoding.read_phrases(
        [encoding.SignalToParse(lambda: capture(10e6, 0.02), 0, 4.0)], Progress()
    )
    return library.VERSION, np.array([len(keys) for keys in areas])


CACHES = {name: lambda name=name: features(name) for name in METHODS} | {
    "copies": lambda: (copies.VERSION, copies.signal_marks(capture(8e3, 2).signals[0].values) / 2**32),
    "lempel-ziv": phrases,
}


def state(name):
    """Its version, and a few weighted sums of its answers, which rounding on another computer hardly moves."""
    version, values = CACHES[name]()
    sums = np.random.default_rng(0).normal(size=(4, len(values))) @ np.arcsinh(values)
    return {"version": version, "size": len(values), "sums": sums.round(4).tolist()}


def is_same(now, then):
    return now["size"] == then["size"] and now["sums"] == pytest.approx(then["sums"], abs=0.02)


@pytest.mark.parametrize("name", CACHES)
def test_a_cache_has_the_answers_that_its_version_had(name):
    now, then = state(name), json.loads(RECORDED.read_text())[name]
    assert now["version"] == then["version"], f"Record it anew: python -m {__name__}"
    assert is_same(now, then), "Its answers have changed, so raise its version."


if __name__ == "__main__":
    before, after = json.loads(RECORDED.read_text()), {name: state(name) for name in CACHES}
    for key in before.keys() & after.keys():
        assert after[key]["version"] > before[key]["version"] or is_same(after[key], before[key]), (
            f"Raise {key}'s version."
        )
    RECORDED.write_text(json.dumps(after, indent=1) + "\n")
