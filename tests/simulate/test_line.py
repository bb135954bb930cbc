import numpy as np
import pytest

from emilab import EmilabError
from emilab.simulate.line import LINE_CLASSES, simulate_line
from tests.dsp.pulses.signals import degrees_apart, noise

RATE_HZ = 5e6


def test_equal_arguments_give_equal_samples_marked_as_simulated():
    first, again, other = (
        simulate_line("an1", seed, asset="A", rate_hz=RATE_HZ).recording for seed in (1, 1, 2)
    )
    assert np.array_equal(first.signals[2].stored, again.signals[2].stored)
    assert not np.array_equal(first.signals[2].stored, other.signals[2].stored)
    assert (first.details.simulated, first.details.asset, first.length) == (True, "A", 100_000)


@pytest.mark.parametrize(("name", "faulted"), list(zip(LINE_CLASSES, [0, 1, 2, 1, 1, 1, 2], strict=True)))
def test_discharges_lie_on_the_faulted_phases_with_the_polarity_of_the_slope(name, faulted):
    line = simulate_line(name, 3, rate_hz=RATE_HZ)
    assert sum(each != "an0" for each in line.classes) == faulted
    for phase_class, truth in zip(line.classes, line.pulses, strict=True):
        kept = truth[truth.kept]
        agreeing = np.count_nonzero(kept.polarity == np.where(kept.phase_deg < 180, 1, -1))
        assert agreeing <= 3 if phase_class == "an0" else agreeing >= max(4, len(kept) - 3)


def test_another_rate_and_starting_phase_give_the_same_pulses():
    first = simulate_line("an5", 1, rate_hz=10e6, start_deg=0).pulses
    second = simulate_line("an5", 1, rate_hz=20e6, start_deg=111).pulses
    for one, other in zip(first, second, strict=True):
        one, other = one[np.argsort(one.phase_deg)], other[np.argsort(other.phase_deg)]
        assert one.rejected_by == other.rejected_by
        assert degrees_apart(one.phase_deg, other.phase_deg).max() < 0.02


def test_the_truth_is_what_lies_on_a_background():
    background = np.rint(noise(250_000, level=40))
    line = simulate_line("an3", 2, rate_hz=10e6, background=background)
    for signal, truth in zip(line.recording.signals, line.pulses, strict=True):
        laid = signal.values - background * signal.scale
        assert laid[truth.sample] - laid[truth.sample - 15] == pytest.approx(
            truth.height * truth.polarity, abs=1.3 * signal.scale
        )


@pytest.mark.parametrize(("name", "rate_hz"), [("an7", 20e6), ("an1", 1e6)])
def test_what_cannot_be_simulated_is_refused(name, rate_hz):
    with pytest.raises(EmilabError):
        simulate_line(name, rate_hz=rate_hz)
