from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emilab.dsp.pulses.rules import judge, regularly_spaced
from emilab.dsp.pulses.settings import DEFAULT, PAPER
from emilab.dsp.pulses.table import Pulses
from tests.dsp.pulses.signals import on_a_line, train


def verdicts(pulses, settings=DEFAULT, **where):
    return judge({0: on_a_line(pulses, **where)}, settings)[0].pulses.rejected_by


def literal_verdicts(pulses, rate_hz):
    """The paper's Table 2, one pulse after another."""
    answers, last_false_hit = [], -np.inf
    for sample, amp1, amp2 in zip(pulses.sample, pulses.amp1, pulses.amp2, strict=True):
        if min(amp1, amp2) > 0.25 * max(amp1, amp2):
            answer, last_false_hit = "symmetric", sample
        elif max(amp1, amp2) > 10:
            answer, last_false_hit = "too_high", sample
        elif not sample / rate_hz * 50 * 360 % 180 < 75:
            answer = "outside_areas"
        else:
            answer = "after_false_hit" if sample - last_false_hit <= 500 * rate_hz / 20e6 else None
        answers.append(answer)
    return answers


@given(seed=st.integers(0, 1000), count=st.integers(0, 600), rate_hz=st.sampled_from([10e6, 20e6, 40e6]))
def test_verdicts_are_those_of_a_literal_reading(seed, count, rate_hz):
    random = np.random.default_rng(seed)
    samples = np.sort(random.choice(int(rate_hz / 50), count, replace=False))
    pulses = train(samples, *random.lognormal(0.5, 1.5, (2, count)))
    assert verdicts(pulses, replace(PAPER, regular=False), rate_hz=rate_hz) == literal_verdicts(
        pulses, rate_hz
    )


def test_the_limits_are_the_papers():
    pulses = train([1000, 3100, 3600, 3601, 9000, 20_000], [4, 4, 1, 1, 10, 10.1], [1, 1.01, 0, 0, 0, 0])
    assert verdicts(pulses) == [None, "symmetric", "after_false_hit", None, None, "too_high"]


def test_a_pulse_that_is_merely_outside_the_areas_starts_no_dead_time():
    assert verdicts(train([199_900, 200_100])) == ["outside_areas", None]


def test_each_rule_can_be_tuned_or_turned_off():
    pulses = train([1000, 1800, 100_000], [4, 12, 1], [1.6, 0, 0])
    assert verdicts(pulses) == ["symmetric", "too_high", "outside_areas"]
    assert (
        verdicts(pulses, replace(DEFAULT, max_ratio=0.5, max_height=1.5, areas_deg=((350, 95), (180, 255))))
        == [None] * 3
    )
    longer = replace(DEFAULT, too_high=False, outside_areas=False, dead_time_s=50e-6)
    assert verdicts(pulses, longer) == ["symmetric", "after_false_hit", None]


def test_without_a_sine_the_rules_are_off_and_those_that_need_one_reject_nothing():
    pulses = train([1000, 9000, 100_000], [4, 12, 1], [4, 0, 0])
    assert verdicts(pulses, source="assumed") == [None] * 3
    assert verdicts(pulses, PAPER, source="assumed") == ["symmetric", None, None]
    assert judge({0: on_a_line(pulses)}, DEFAULT, "emi")[0].pulses.kept.all()


def test_an_even_train_is_regular_among_other_pulses_and_random_ones_are_not():
    even, others = 5000 + np.rint(1234.4 * np.arange(9)).astype(int), [100, 5300, 7900, 8000, 12_000, 30_000]
    samples = np.sort(np.concatenate([even, others]))
    assert samples[regularly_spaced(samples, 0.01)].tolist() == even.tolist()
    assert not regularly_spaced(even[:5], 0.01).any()
    scattered = np.sort(np.random.default_rng(0).choice(4_000_000, 3000, replace=False))
    assert regularly_spaced(scattered, 0.01).mean() < 0.005


def on_three_phases(units=("V", "V", "V")):
    """Each phase has a pulse at the same two moments, and one of its own. Heights are the same in volts."""
    volts, factors = ([5, 1, 1], [2, 3, 1], [1, 2, 1]), {"V": 1, "mV": 1000, "A": 1000}
    return {
        phase: replace(
            on_a_line(
                train([1000 + phase, 5000, 9000 + 50 * phase], factors[unit] * np.array(volts[phase])),
                "assumed",
            ),
            unit=unit,
        )
        for phase, unit in enumerate(units)
    }


@pytest.mark.parametrize("units", [("V", "V", "V"), ("V", "V", "mV"), ("mV", "V", "V")])
def test_a_pulse_on_all_phases_belongs_to_the_strongest(units):
    found = on_three_phases(units)
    assert [signal.pulses.rejected_by for signal in judge(found, DEFAULT).values()] == [
        [None, "other_phase", None],
        ["other_phase", None, None],
        ["other_phase", "other_phase", None],
    ]
    assert all(signal.pulses.kept.all() for signal in judge({0: found[0], 1: found[1]}, DEFAULT).values())


def test_a_phase_in_another_kind_of_unit_is_not_compared():
    judged = judge(on_three_phases(("V", "V", "A")), DEFAULT)
    assert [signal.pulses.kept.tolist() for signal in judged.values()] == [[1, 0, 1], [0, 1, 1], [1, 1, 1]]


@pytest.mark.parametrize(("count", "room"), [(30, 400_000), (1000, 400_000), (300, 20_000)])
def test_signals_that_were_not_sampled_together_reject_none_of_each_others_pulses(count, room):
    random = np.random.default_rng(count)
    trains = (
        train(np.sort(random.choice(room, count, replace=False)), random.uniform(1, 9, count))
        for _ in range(8)
    )
    judged = judge({channel: on_a_line(each, "assumed") for channel, each in enumerate(trains)}, DEFAULT)
    assert not any("other_phase" in signal.pulses.rejected_by for signal in judged.values())


def test_a_much_weaker_pulse_just_after_another_is_its_echo():
    pulses = train([1000, 1060, 1100, 1300, 2000, 2050], [100, 15, 30, 15, 15, 100])
    assert verdicts(pulses, source="assumed") == [None, "echo", None, None, None, None]
    assert verdicts(pulses, replace(DEFAULT, echo=False), source="assumed") == [None] * 6


def test_polarity_agreement_counts_kept_pulses_against_the_slope():
    few = train([1000, 9000, 100_000, 210_000, 230_000], [1, 1, 1, 0, 1], [0, 0, 0, 1, 0])
    pulses = Pulses.joined([replace(few, sample=few.sample + delay) for delay in (0, 700, 2900)])
    pulses = pulses[np.argsort(pulses.sample)]
    assert judge({0: on_a_line(pulses)}, DEFAULT)[0].polarity_agreement == pytest.approx(3 / 4)
    assert judge({0: on_a_line(pulses, "assumed")}, DEFAULT)[0].polarity_agreement is None
    assert judge({0: on_a_line(few)}, DEFAULT)[0].polarity_agreement is None
