"""The labelled sets that `fingerprint` is measured on, and the splits that every method gets."""

import csv
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.timing import SHARED
from emilab.formats.reading import ReadOptions, read_each
from emilab.simulate.survey import simulate_survey

DRAWS = 12
_FOLDS = 5
_REPORT_SEED = 100  # The method was developed on other seeds.


class LabelledSet(NamedTuple):
    """One entry for each signal. A recording without an asset is its own."""

    name: str
    rate_hz: float
    signals: list[np.ndarray]
    classes: np.ndarray
    recordings: np.ndarray
    assets: np.ndarray

    @property
    def digest(self) -> str:
        return f"{self.name}-{zlib.crc32(np.concatenate([*self.signals, self.classes])):08x}"


def simulator() -> LabelledSet:
    survey = enumerate(simulate_survey("emi", 9 * 30, _REPORT_SEED, duration_s=3))
    entries = [(one.signals[0].values, name, index, one.details.asset) for index, (one, (name,)) in survey]
    return _set("simulator", 24_000, entries)


def measured(name: str) -> LabelledSet:
    rate_hz = {"acoustic": 96e3, "defects": 1e6, "bearings": 12e3, "antenna": 40e6}[name]
    folder, entries = SHARED / "data" / name, []
    for row in csv.DictReader((folder / "labels.csv").read_text(encoding="utf-8").splitlines()):
        (recording,) = read_each(folder / row["file"], ReadOptions(rate_hz=rate_hz))
        asset = row.get("asset", row["file"])
        entries += [(signal.values, row["label"], row["file"], asset) for signal in recording.signals]
    return _set(name, rate_hz, entries)


def which_asset(name: str, length: int, pieces: int) -> LabelledSet:
    """A check set: tell the assets of a measured set apart from short pieces, split by recording."""
    whole = measured(name)
    entries = [
        (signal[start : start + length], asset, recording, recording)
        for signal, recording, asset in zip(whole.signals, whole.recordings, whole.assets, strict=True)
        for start in np.linspace(0, len(signal) - length, pieces, dtype=int)
    ]
    return _set(f"{name}, which asset", whole.rate_hz, entries)


def appliances(aeon_python: Path) -> LabelledSet:
    """A check set of another kind: ACSF1, the power drawn by ten kinds of appliance, which aeon ships."""
    files = sorted(aeon_python.parents[1].glob("**/aeon/datasets/data/ACSF1/*.ts"))
    lines = [line for file in files for line in file.read_text(encoding="utf-8").splitlines()]
    pairs = [line.split(":") for line in lines if line and line[0] not in "#@"]
    entries = [(np.array(text.split(","), float), name, i, i) for i, (text, name) in enumerate(pairs)]
    return _set("appliances", 1.0, entries)


def splits(data: LabelledSet, per_class: int | None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Training and test signals, never of one asset: folds, or else draws of recordings of each class."""
    random = np.random.default_rng(per_class or 0)
    for _ in range(DRAWS if per_class else 1):
        folds = _asset_folds(data, random)
        if per_class is None:
            yield from ((np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in set(folds))
            continue
        pools = [np.unique(data.recordings[(data.classes == one) & (folds > 0)]) for one in set(data.classes)]
        training = np.isin(
            data.recordings, np.concatenate([random.permutation(p)[:per_class] for p in pools])
        )
        yield np.flatnonzero(training), np.flatnonzero(~np.isin(data.assets, data.assets[training]))


def _asset_folds(data: LabelledSet, random: np.random.Generator) -> np.ndarray:
    """Dealt out class by class, so that no fold takes all assets of one."""
    _, firsts = np.unique(data.assets, return_index=True)
    order = np.lexsort((random.random(len(firsts)), data.classes[firsts]))
    return (np.argsort(order) % _FOLDS)[data.assets]


def _set(name: str, rate_hz: float, entries: list[tuple]) -> LabelledSet:
    signals, *names = zip(*entries, strict=True)
    return LabelledSet(name, rate_hz, list(signals), *(np.unique(n, return_inverse=True)[1] for n in names))
