from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import resample_poly

from emilab.core.recording import Details, Recording, Signal
from emilab.simulate.emi import simulate_emi
from tests.learn.spy import tone
from tests.learn.surveys import snapshot_of, train

COPIES = {
    "another gain and sign": lambda values: [3 - 0.7 * values],
    "16 bits": lambda values: [np.rint(values / np.abs(values).max() * 32767)],
    "cut": lambda values: [values[1001:-500]],
    "one of two channels": lambda values: [values[::-1], values],
    "twice the rate": lambda values: [resample_poly(values, 2, 1, padtype="mean")],
}


def capture(name, channels, rate_hz=24000, asset=""):
    return Recording(tuple(Signal("", values) for values in channels), rate_hz, name, Details(asset=asset))


@pytest.fixture(scope="module")
def sources():
    return [simulate_emi("PD", seed, duration_s=0.5).signals[0].values for seed in range(20)]


@pytest.mark.parametrize("how", COPIES)
def test_copies_under_other_names_cannot_lift_arbitrary_labels_above_chance(sources, how):
    rate_hz = 48000 if "rate" in how else 24000
    rows = [
        (one, "ab"[index % 2])
        for index, values in enumerate(sources)
        for one in (capture(f"{index}", [values]), capture(f"copy {index}", COPIES[how](values), rate_hz))
    ]
    scores, _ = train(snapshot_of(rows))
    assert (scores.split, scores.accuracy < 0.75) == ("recording", True)
    note = scores.notes[0]
    assert note.startswith("Copies or overlapping cuts of one capture were kept together")
    assert int(note.split()[-2]) >= (30 if "rate" in how else 40)


def test_a_copy_joins_the_asset_of_its_original(spy, sources):
    rows = [(capture(f"{n}", [values], asset=f"T{n // 4}"), "ab"[n % 2]) for n, values in enumerate(sources)]
    copies = [(replace(one, name=f"copy {one.name}", details=Details()), name) for one, name in rows]
    snapshot = snapshot_of([*rows, *copies])
    assert train(snapshot, "spy")[0].split == "asset"
    for sides in spy.judged:
        seen, tested = (
            {int(snapshot.recordings[item.recording_id].name.split()[-1]) // 4 for item in side}
            for side in sides
        )
        assert not seen & tested


def test_captures_of_one_steady_source_are_no_copies(spy):
    rows = [(tone(f"{pitch} {n}", pitch), str(pitch)) for pitch in (1700, 2000) for n in range(30)]
    assert not any("Copies" in note for note in train(snapshot_of(rows), "spy")[0].notes)
