"""What `fingerprint` loses when the judged signals are not recorded as the labelled ones were."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy.signal import resample_poly

from benchmarks import fingerprint_sets as sets
from benchmarks.fingerprint_peers import Ours
from benchmarks.timing import show
from emilab.learn.method import Item

_SHORT = 4096


def errors(data: sets.LabelledSet, method: Ours, judged: Sequence[Item]) -> str:
    figures = []
    for per_class in (3, None):
        wrong = [
            method.predict(training, [judged[index] for index in test]).scores.argmax(axis=1)
            != data.classes[test]
            for training, test in sets.splits(data, per_class)
        ]
        figures.append(np.concatenate(wrong).mean())
    return "{:.1%} wrong with 3 a class, {:.1%} with all".format(*figures)


def resampled(up: int, down: int, values: np.ndarray) -> np.ndarray:
    return resample_poly(values, up, down, padtype="mean")


def middle(values: np.ndarray) -> np.ndarray:
    return values[(len(values) - _SHORT) // 2 :][:_SHORT]


def in_silence(values: np.ndarray) -> np.ndarray:
    dither = np.random.default_rng(0).normal(0, np.diff(values).std() / 1000, len(values))
    return np.concatenate([dither, values, np.zeros(len(values))])


def after_quiet(values: np.ndarray) -> np.ndarray:
    quiet = np.random.default_rng(0).normal(values.mean(), values.std() / 30, len(values))
    return np.concatenate([quiet, values])


CHANGES: dict[str, tuple[Callable[[np.ndarray], np.ndarray], float]] = {
    "unchanged": (np.asarray, 1),
    "+20 dB": (partial(np.multiply, 10), 1),
    "-20 dB": (partial(np.multiply, 0.1), 1),
    "twice the rate": (partial(resampled, 2, 1), 2),
    f"cut to {_SHORT:,} samples": (middle, 1),
    "two thirds silence": (in_silence, 1),
    "half noise at -30 dB": (after_quiet, 1),
}


def main() -> None:
    for data in (sets.measured("acoustic"), sets.measured("defects"), sets.simulator()):
        method = Ours("fingerprint", data)
        for name, (change, speed) in CHANGES.items():
            judged = method.items_of(list(map(change, data.signals)), data.rate_hz * speed)
            show(f"{data.name}, {name}", errors(data, method, judged))
        # A much slower recording is judged by a model of the band that it shares with the labelled ones.
        for down in (2, 4):
            slower = Ours("fingerprint", data, data.rate_hz / down)
            judged = slower.items_of([resampled(1, down, one) for one in data.signals], data.rate_hz / down)
            show(f"{data.name}, 1/{down} of the rate", errors(data, slower, judged))


if __name__ == "__main__":
    main()
