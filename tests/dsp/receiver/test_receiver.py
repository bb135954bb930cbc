import numpy as np
import pytest

from benchmarks.literal_receiver import PULSE_TABLES, literal_envelopes, literal_readings, pulse_train
from emilab.core.errors import Cancelled, EmilabError
from emilab.core.progress import Progress
from emilab.core.recording import Details, Recording, Signal, Span
from emilab.dsp.receiver.bands import BANDS, ReceiverInput
from emilab.dsp.receiver.scanning import scan, scan_band
from emilab.dsp.receiver.tuning import each_meter_readings, meter_readings, tune

LEVELS = ["peak_dbuv", "quasi_peak_dbuv", "average_dbuv"]


def sine(hz, rate_hz, duration_s):
    """Of 1 mV RMS, which is 60 dBµV."""
    return 2**0.5 * 1e-3 * np.sin(2 * np.pi * hz * np.arange(round(duration_s * rate_hz)) / rate_hz + 1)


@pytest.mark.parametrize("share", [0, 0.3, 0.5])
@pytest.mark.parametrize(
    ("band", "rate_hz", "duration_s", "step_hz"),
    [
        ("A", 48e3, 1.0, 50),
        ("A", 5e6, 0.1, 100),
        ("B", 1e6, 0.001, 2250),
        ("B", 1234567, 0.02, 2500),
        ("B", 400e3, 0.3, 4500),
        ("CD", 100e6, 0.002, 30e3),
    ],
)
def test_a_sine_reads_its_rms_at_and_between_steps(band, rate_hz, duration_s, step_hz, share):
    hz = BANDS[band].start_hz + (3 + share) * step_hz
    table = scan(sine(hz, rate_hz, duration_s), rate_hz, band, step_hz)
    assert list(table[LEVELS].max()) == pytest.approx([60] * 3, abs=0.1)
    assert table.peak_dbuv[abs(table.frequency_hz - hz) > 2 * BANDS[band].bandwidth_hz].max() < 5
    assert table.attrs["estimate"]


def test_the_filter_is_6_db_down_at_the_bandwidths_edges():
    table = scan(sine(195e3, 1e6, 0.02), 1e6).set_index("frequency_hz")
    assert table.loc[[190.5e3, 199.5e3], LEVELS].to_numpy() == pytest.approx(54, abs=0.1)


@pytest.mark.parametrize("band", PULSE_TABLES)
def test_pulses_read_as_the_standards_tables_say(band):
    area_vs, reference_per_s, cells = PULSE_TABLES[band]

    def reading(per_s):
        if band == "CD":
            # IQ spares the samples below 30 MHz, and an impulse is twice as high in it.
            iq = 2 * pulse_train(area_vs, per_s, 600e3, 2).astype(np.complex64)
            return scan(iq, 600e3, band, 1e6, centre_hz=50e6).quasi_peak_dbuv[0]
        rate_hz = 24e3 if band == "A" else 360e3
        return scan(pulse_train(area_vs, per_s, rate_hz, 2), rate_hz, band, 1e6).quasi_peak_dbuv[0]

    reference = reading(reference_per_s)
    assert reference == pytest.approx(60, abs=1.5)
    for per_s, (decibels, tolerance) in cells.items():
        assert reading(per_s) - reference == pytest.approx(decibels, abs=tolerance), per_s


@pytest.mark.parametrize("duration_s", [0.02, 0.1])
def test_a_short_capture_reads_as_a_long_one_of_the_same_pulses(duration_s):
    short, long = (scan(pulse_train(1e-7, 100, 400e3, length), 400e3) for length in (duration_s, 2))
    assert short[LEVELS].to_numpy() == pytest.approx(long[LEVELS].to_numpy(), abs=0.25)


def test_bursts_in_noise_read_as_by_the_literal_receiver():
    random = np.random.default_rng(0)
    volts = random.normal(0, 1e-4, 480_000)
    volts[200_000:201_300] += 30 * sine(160e3, 400e3, 1300 / 400e3)
    volts[random.choice(len(volts), 30)] += 0.01
    table = scan(volts, 400e3, step_hz=10e3)
    envelopes, interval_s = literal_envelopes(volts, 400e3, table.frequency_hz, BANDS["B"])
    right = literal_readings(envelopes[:, ::4], 4 * interval_s, BANDS["B"])
    assert pytest.approx(right, abs=0.4) == table[LEVELS].to_numpy().T


def test_a_measured_capture_reads_as_by_the_literal_receiver(shared):
    volts = np.load(shared / "data/antenna/52007/575454.npy").ravel() * 1e-3
    table = scan(volts, 40e6, step_hz=2500)[::997]
    envelopes, interval_s = literal_envelopes(volts, 40e6, table.frequency_hz, BANDS["B"])
    right = literal_readings(envelopes[:, ::3], 3 * interval_s, BANDS["B"], repeats=60)
    assert pytest.approx(right, abs=0.5) == table[LEVELS].to_numpy().T


def test_an_iq_recording_is_scanned_about_its_tuned_frequency():
    iq = 2**0.5 * np.exp(-2j * np.pi * 100e3 * np.arange(20_000) / 1e6)
    signals = (Signal("I", iq.real, "mV"), Signal("Q", iq.imag, "mV"))
    source = ReceiverInput.of(Recording(signals, 1e6, details=Details(tuned_hz=8e6)), 1)
    readings = scan_band(source, BANDS["B"])
    assert readings.frequency_hz[readings.peak_dbuv.argmax()] == pytest.approx(7.9e6, abs=1200)
    assert readings.quasi_peak_dbuv.max() == pytest.approx(60, abs=0.1)


def test_a_scan_reports_progress_and_can_be_cancelled():
    done = []
    progress = Progress(
        lambda count, total, _: (done.append(count / total), len(done) == 3 and progress.cancel())
    )
    with pytest.raises(Cancelled):
        scan(np.zeros(400_000), 400e3, progress=progress)
    assert 0 == done[0] < done[1] < done[2] < 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: scan(np.zeros(9999), 40e6, "CD"), "does not reach band C/D"),
        (lambda: scan(np.zeros(9999), 40e6), "lasts 250 µs"),
        (lambda: scan(np.zeros(9999), 1e6, "E"), "no band"),
        (lambda: scan(np.zeros(9999), 1e6, step_hz=0), "step"),
        (lambda: scan(np.full(9999, np.nan), 1e6), "NaN"),
        (lambda: scan(np.zeros((2, 9999)), 1e6), "one dimension"),
        (lambda: tune(np.zeros(9999), 1e6, 6e5), "from 9 kHz to 491 kHz"),
    ],
)
def test_what_cannot_be_measured_is_refused(call, cause):
    with pytest.raises(EmilabError, match=cause):
        call()


def test_tuning_gives_the_modulation_of_one_carrier():
    swing = 1 + 0.5 * np.sin(2 * np.pi * 100 * np.arange(100_000) / 2e6)
    recording = tune(swing * sine(700.1e3, 2e6, 0.05) + 50 * sine(730.03e3, 2e6, 0.05), 2e6, 700.1e3)
    assert (recording.rate_hz, recording.details.tuned_hz, recording.signals[0].unit) == (24e3, 700.1e3, "µV")
    right = 1000 + 500 * np.sin(2 * np.pi * 100 * np.arange(1200) / 24e3)
    assert recording.signals[0].values == pytest.approx(right, rel=0.06)


def test_the_meter_reads_a_tuned_envelope_as_the_scan_reads_the_capture():
    noise = np.random.default_rng(1).normal(0, 1e-4, 1_400_000)
    volts = noise + pulse_train(1e-7, 20, 400e3, 3.5)
    (signal,) = tune(volts, 400e3, 150e3).signals
    readings, row = meter_readings(signal, 24e3), scan(volts, 400e3, step_hz=1e6).iloc[0]
    assert readings.quasi_peak.decibels == pytest.approx(row.quasi_peak_dbuv, abs=0.2)
    assert readings.peak.decibels == pytest.approx(row.peak_dbuv, abs=0.5)
    noise_rms = tune(noise, 400e3, 150e3).signals[0].values
    assert readings.noise_floor.decibels == pytest.approx(10 * np.log10(np.mean(noise_rms**2)), abs=0.5)
    assert meter_readings(signal, 24e3, Span(100, 103)).is_estimate


@pytest.mark.parametrize("duty", [0.3, 0.7])
def test_a_keyed_carrier_reads_as_by_the_literal_receiver(duty):
    volts = sine(160e3, 400e3, 0.02) * (np.arange(8000) % 4000 < duty * 4000)
    table = scan(np.roll(volts, 500), 400e3, step_hz=10e3)[1:2]
    envelopes, interval_s = literal_envelopes(volts, 400e3, table.frequency_hz, BANDS["B"])
    _, right, _ = literal_readings(envelopes, interval_s, BANDS["B"], repeats=60)
    assert table.quasi_peak_dbuv.to_numpy() == pytest.approx(right, abs=0.1)


def test_signals_read_side_by_side_read_their_own_levels():
    signals = [Signal("", np.full(80_000, microvolts), "µV") for microvolts in (10.0, 1000.0, 100.0)]
    levels = [(each.peak.decibels, each.quasi_peak.decibels) for each in each_meter_readings(signals, 24e3)]
    assert levels == pytest.approx(np.array([[20, 20], [60, 60], [40, 40]]), abs=0.1)
