import numpy as np
import pytest

from emilab.core.progress import Progress
from emilab.core.recording import Details, Span
from emilab.dsp.features.fingerprint import spectrum, stretches
from emilab.dsp.features.fingerprint.segment import LEVEL_FEATURES, SHORTEST_SEGMENT, continuous_parts

PLAIN, PRPS = Details(), Details(layout="prps", mains_hz=60)
RATE_HZ = 24_000


def noise(length, seed=0):
    return np.random.default_rng(seed).normal(size=length)


def humps(mains_hz, start=0.0, seed=0, length=RATE_HZ):
    """Noise that swells once a cycle."""
    turns = np.arange(length) * mains_hz / RATE_HZ + start
    return np.abs(noise(length, seed)) * (1 + 8 * (turns % 1 < 0.2))


def parts(segment, rate_hz=RATE_HZ, details=PLAIN):
    return stretches.segment_parts(segment, Span(0, len(segment)), rate_hz, details)


def fingerprint(segment, rate_hz, details=PLAIN):
    return np.concatenate([part.ravel() for part in parts(segment, rate_hz, details).values()])


def segment_spans(values, rate_hz):
    return stretches.segment_spans(values, rate_hz, PLAIN)


def cloud(phase_bin, seed=0):
    """A phase-resolved sequence with pulses around one of 128 bins."""
    random = np.random.default_rng(seed)
    there = random.random((200, 128)) < 0.3 * (np.abs(np.arange(128) - phase_bin) < 8)
    return (there * random.uniform(20, 100, there.shape)).ravel()


def test_gain_changes_the_level_and_nothing_else():
    segment = humps(50)
    change = fingerprint(1e-7 * segment, RATE_HZ) - fingerprint(segment, RATE_HZ)
    assert change[:LEVEL_FEATURES] == pytest.approx(np.log(1e-7), abs=1e-4)
    assert change[LEVEL_FEATURES:] == pytest.approx(0, abs=1e-3)
    assert fingerprint(segment, RATE_HZ)[0] == pytest.approx(np.log(segment.std()), abs=1e-5)


def test_the_spectrum_is_that_of_the_filter_which_coloured_the_noise():
    coloured = np.diff(noise(200_001)).astype(np.float32)
    power = spectrum.frame_powers(coloured).mean(axis=0)
    assert power[4:] == pytest.approx(2 - 2 * np.cos(np.pi * np.arange(4, 129) / 128), rel=0.15)


def test_whitening_recovers_what_drove_a_resonance():
    drive = noise(24_000)
    ringing = 0.9 ** np.arange(200) * np.sin(0.6 * np.arange(1, 201))
    samples = np.convolve(drive, ringing)[: len(drive)].astype(np.float32)
    white = spectrum.residual(samples, spectrum.frame_powers(samples).mean(axis=0))
    assert np.corrcoef(white, drive[32:])[0, 1] > 0.99


def test_the_mains_pattern_is_the_same_at_any_frequency_and_start_and_absent_otherwise():
    def pattern(segment):
        return parts(segment)["phase harmonics"]

    tied = pattern(humps(50))
    untied = np.linalg.norm(pattern(humps(71, seed=1)) - tied)
    for other in (humps(60, 0.37, 2), humps(49.7, 0.8, 3), humps(60.2, 0.1, 4, 6000)):
        assert np.linalg.norm(pattern(other) - tied) < untied / 3


def test_the_users_mains_frequency_is_heeded():
    def pattern(segment, mains_hz):
        return parts(segment, details=Details(mains_hz=mains_hz))["phase harmonics"]

    railway, usual = humps(50 / 3, length=3 * RATE_HZ), pattern(humps(50), None)
    assert (
        np.linalg.norm(pattern(railway, 50 / 3) - usual) < np.linalg.norm(pattern(railway, None) - usual) / 2
    )


def test_a_sequences_pattern_keeps_its_absolute_phase_and_survives_even_noise():
    def pattern(values):
        return parts(values, 7680, PRPS)["pattern"]

    random = np.random.default_rng(1)
    noisy = np.maximum(cloud(40, 2), (random.random(25_600) < 0.1) * random.uniform(1, 50, 25_600))
    assert pattern(cloud(40))[-1].argmax() == 40 * 8 // 128
    moved = np.linalg.norm(pattern(cloud(104)) - pattern(cloud(40)))
    assert np.linalg.norm(pattern(noisy) - pattern(cloud(40))) < moved / 3


def test_a_steady_signal_has_one_fingerprint_and_a_brief_source_its_own():
    values = np.abs(noise(10 * RATE_HZ))
    assert stretches.fingerprints(values, RATE_HZ, PLAIN, Progress()).spans.tolist() == [[0, 240_000]]
    values[84_000:108_000] = humps(50, seed=1)
    rows, spans = stretches.fingerprints(values, RATE_HZ, PLAIN, Progress())
    assert spans.tolist() == [[72_000, 120_000], [0, 240_000]]
    assert rows[0] == pytest.approx(fingerprint(humps(50, seed=1), RATE_HZ), abs=1e-4)


@pytest.mark.parametrize("details", [PLAIN, PRPS])
@pytest.mark.parametrize("rate_hz", [1.0, 8e3, 96e3, 1e6, 2e9])
@pytest.mark.parametrize("length", [SHORTEST_SEGMENT, 1001, 12_289])
def test_awkward_segments_give_finite_features(rate_hz, length, details):
    steps = np.arange(length)
    segments = [steps == 0, steps == length - 1, steps == 300, steps % 2, steps, steps > 300, np.sin(steps)]
    segments += [noise(length) + 1e9, noise(length) * 1e-30, np.zeros(length)]
    with np.errstate(all="raise", under="ignore"):
        prints = np.array([fingerprint(np.asarray(one, float), rate_hz, details) for one in segments])
    assert np.isfinite(prints).all()
    assert prints.shape[1] == len(fingerprint(noise(RATE_HZ), RATE_HZ, details))


@pytest.mark.parametrize(("length", "count"), [(599, 0), (600, 1), (35_000, 1), (240_000, 10), (250_001, 10)])
def test_segments_cover_a_signal_without_a_short_tail(length, count):
    spans = segment_spans(noise(length), RATE_HZ)
    assert len(spans) == count
    assert [sample for span in spans for sample in range(*span)] == list(range(length if count else 0))


def test_silence_is_left_out_but_the_gaps_between_pulses_are_not():
    sound = noise(24_000)
    values = np.concatenate([np.zeros(3000), sound, 1e-4 * noise(50_000), sound, np.full(9000, 3.0)])
    assert np.array(segment_spans(values, RATE_HZ)) == pytest.approx(
        np.array([[3000, 27_000], [77_000, 101_000]]), abs=65
    )
    assert segment_spans(np.full(5000, 3.0), RATE_HZ) == []
    assert len(segment_spans((np.arange(24_000) % 2400 == 5) * 1.0, RATE_HZ)) == 1


def test_segments_have_the_same_features_together_as_alone():
    segments = np.array([humps(50), 1e4 * noise(RATE_HZ), np.ones(RATE_HZ), humps(60, seed=1) + 7])
    together = continuous_parts(segments, RATE_HZ)
    for row, segment in enumerate(segments):
        for name, alone in parts(segment).items():
            assert together[name][row] == pytest.approx(alone, abs=1e-4), name
