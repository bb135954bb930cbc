"""Speed of finding and separating pulses

emilab's times include phase, measures, sources and rules. The paper's chain, in SciPy and PyWavelets, only filters
and finds peaks. Separation is set beside scikit-learn's PCA and HDBSCAN on the same spectra.
"""

from collections.abc import Iterator

import numpy as np
import pywt
from scipy import signal
from sklearn.cluster import HDBSCAN
from sklearn.decomposition import PCA

import emilab
from benchmarks import antenna
from benchmarks.timing import SHARED, Figure, best_seconds
from emilab.dsp.pulses.detector import signal_pulses
from emilab.dsp.separation.shapes import spectra
from emilab.simulate.emi import RATE_HZ, simulate_emi
from emilab.simulate.line import simulate_line


def paper_chain(counts):
    sections = signal.butter(4, 10e3, "highpass", fs=antenna.RATE_HZ, output="sos")
    approximation, detail = pywt.dwt(signal.sosfiltfilt(sections, counts.astype(float)), "db4")
    sigma = np.median(np.abs(detail)) / 0.6745
    kept = pywt.threshold(detail, sigma * np.sqrt(2 * np.log(len(detail))), "hard")
    magnitude = np.abs(pywt.idwt(approximation, kept, "db4"))
    return signal.find_peaks(magnitude, 5.2 * np.median(magnitude) / 0.6745, distance=20)[0]


def with_hdbscan(waveforms):
    return HDBSCAN(min_cluster_size=20, copy=True).fit_predict(PCA(4).fit_transform(spectra(waveforms)))


def timed(work, *arguments, repeats=5):
    return f"{best_seconds(lambda: work(*arguments), repeats) * 1e3:,.0f} ms"


def figures() -> Iterator[Figure]:
    by_name = {capture.name: capture.counts for capture in antenna.captures()}
    captures = {
        "measured": by_name["DP19/500945.npy"],
        "measured and clipping": by_name["52007/575923.npy"],
        "simulated": simulate_line("an6", 1, rate_hz=antenna.RATE_HZ).recording.signals[0].stored,
    }
    for title, counts in captures.items():
        ours = timed(signal_pulses, counts, antenna.RATE_HZ)
        yield Figure(
            f"Pulses of 800,000 samples, {title}", ours, f"the paper's chain {timed(paper_chain, counts)}"
        )

    hour = np.tile(simulate_emi("PD", 1, duration_s=60).signals[0].stored, 60)
    yield Figure("Pulses of a simulated hour at 24 kHz", timed(signal_pulses, hour, RATE_HZ, repeats=1))

    waveforms = np.load(SHARED / "data" / "pulse-sets" / "corona_ch1.npz")["pulses"]
    ours = timed(emilab.separate_pulses, waveforms)
    yield Figure("Separating 2,000 pulses of 500 samples", ours, f"HDBSCAN {timed(with_hdbscan, waveforms)}")
    yield Figure("Separating 100,000", timed(emilab.separate_pulses, np.tile(waveforms, (50, 1)), repeats=2))
