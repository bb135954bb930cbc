"""The adaptive detector on measured captures with known pulses added, and on simulated signals."""

import csv

import numpy as np
from scipy import signal

import emilab
from benchmarks import antenna
from benchmarks.antenna import AGE, RATE_HZ, one_sided, ringing
from benchmarks.timing import SHARED, show
from emilab.dsp.arrays import nearest
from emilab.dsp.pulses.detector import Pulses, recording_pulses, signal_pulses
from emilab.dsp.pulses.settings import DEFAULT, PAPER
from emilab.simulate.emi import simulate_emi_with_bursts
from emilab.simulate.line import LINE_CLASSES, simulate_line

CAPTURES = antenna.captures()
STATIONS = sorted({capture.station for capture in CAPTURES})
ADDED = 50  # To one capture.
FEWEST_ADDED = 900  # At one station.


def added(title, shapes, height, symmetric=None, target=None, speed=1.0):
    """Found, and on the right side of the 25% ratio. `speed` resamples the background first."""
    by_station = {station: [] for station in STATIONS}
    for seed, capture in enumerate(CAPTURES):
        healthy = sum(other.station == capture.station and not other.faulty for other in CAPTURES)
        for draw in range(0 if capture.faulty else -(-FEWEST_ADDED // (ADDED * healthy))):
            counts = signal.resample_poly(capture.counts.astype(float), round(2 * speed), 2)
            values, peaks = antenna.with_pulses(counts, shapes, height, [seed, draw], ADDED)
            found = antenna.found_among(signal_pulses(values, speed * RATE_HZ).pulses, peaks)
            by_station[capture.station].append(found)
    pooled = {name: Pulses.joined(parts) for name, parts in by_station.items()}
    shares = {"found": {name: len(pooled[name]) / (ADDED * len(parts)) for name, parts in by_station.items()}}
    if symmetric is not None:
        shares["right side"] = {
            name: np.mean(antenna.is_symmetric(found) == symmetric) for name, found in pooled.items()
        }
    for what, share in shares.items():
        figure = ", ".join(f"{name} {value:.1%}" for name, value in share.items())
        goal = ("90%", min(share.values()) >= 0.9) if what == target else ()
        show(f"{title}, height {height}: {what}", figure, *goal)


def real_shapes():
    """The strongest pulses of the real faults, less the interference below 6 MHz, scaled to a height of 1."""
    sections = signal.butter(4, 6e6, "highpass", fs=RATE_HZ, output="sos")
    shapes = []
    for capture in CAPTURES:
        if capture.faulty:
            pulses = signal_pulses(capture.counts, RATE_HZ).pulses
            pulses, fast = pulses[pulses.kept], signal.sosfiltfilt(sections, capture.counts.astype(float))
            for sample in pulses.sample[np.argsort(-pulses.strength)[:10]]:
                cut = fast[sample - 16 : sample + 64] * signal.windows.tukey(80, 0.2)
                shapes.append(cut / np.abs(cut).max())
    return shapes


def other_pulses():
    found = {capture.name: signal_pulses(capture.counts, RATE_HZ).pulses for capture in CAPTURES}
    kept = {name: int(pulses.kept.sum()) for name, pulses in found.items()}
    for station in ("all", *STATIONS):
        members = [capture for capture in CAPTURES if station in ("all", capture.station)]
        healthy = [kept[capture.name] for capture in members if not capture.faulty]
        clipped = sum(
            found[capture.name].rejected_by.count("clipped") for capture in members if not capture.faulty
        )
        figure = f"median {np.median(healthy):g}, most {max(healthy)}, in {len(healthy)} captures; {clipped} clipped"
        goal = ("5 and 40", np.median(healthy) <= 5 and max(healthy) <= 40) if station == "all" else ()
        show(f"Kept pulses without a fault, {station}", figure, *goal)
        for capture in members:
            if capture.faulty and station != "all":
                rank = sum(kept[other.name] >= kept[capture.name] for other in members)
                show(
                    f"Real fault {capture.name}", f"{kept[capture.name]} kept, rank {rank} of {len(members)}"
                )


def simulated_lines(title, rate_hz, settings=DEFAULT, radio=1.0):
    totals, errors = np.zeros(4), []
    for seed in range(2 * len(LINE_CLASSES)):
        line = simulate_line(LINE_CLASSES[seed % len(LINE_CLASSES)], seed, rate_hz=rate_hz, radio=radio)
        for found, truth in zip(
            recording_pulses(line.recording, settings).values(), line.pulses, strict=True
        ):
            clear = truth[truth.height > 10 * line.recording.signals[0].scale]
            if len(found.pulses) and len(clear):
                partner = found.pulses[nearest(found.pulses.sample, clear.sample)]
                hit = np.abs(partner.sample - clear.sample) <= settings.reach(rate_hz)
                distance = np.abs(
                    truth.sample[nearest(truth.sample, found.pulses.sample)] - found.pulses.sample
                )
                totals[1:] += (
                    hit.sum(),
                    (partner.verdict == clear.verdict)[hit].sum(),
                    np.sum(distance > settings.reach(rate_hz)),
                )
                worse = np.maximum(np.abs(partner.amp1 - clear.amp1), np.abs(partner.amp2 - clear.amp2))
                errors.extend((worse / clear.height)[hit])
            totals[0] += len(clear)
    count, hits, agreed, extra = totals
    figure = (
        f"{hits / count:.1%} of {count:,.0f} found, {agreed / hits:.1%} with the true verdict, "
        f"AMPs off by {np.median(errors):.1%} of the height (median), {extra:.0f} false"
    )
    show(f"Simulated lines, {title}", figure)


def simulated_envelopes(name):
    clear_count = once = count = strays = 0
    slips = []
    for seed in range(10):
        recording, bursts = simulate_emi_with_bursts(name, seed)
        found = recording_pulses(recording)[0]
        reach = np.maximum(bursts.length // 2, 2)
        gaps = np.diff(bursts.sample) - reach[:-1] - reach[1:]
        is_clear = (
            (bursts.height_uv > 6 * bursts.noise_uv) & (np.append(gaps, 9) > 1) & (np.append(9, gaps) > 1)
        )
        first, last = np.searchsorted(found.pulses.sample, [bursts.sample - reach, bursts.sample + reach + 1])
        clear_count, once = clear_count + is_clear.sum(), once + np.sum((last - first == 1)[is_clear])
        count += len(found.pulses)
        strays += np.sum(
            np.searchsorted(np.sort(bursts.sample - reach), found.pulses.sample, "right")
            == np.searchsorted(np.sort(bursts.sample + reach), found.pulses.sample)
        )
        if found.mains.source == "pulses":
            slip = np.exp(1j * np.radians(found.mains.phase_deg(bursts.sample) - bursts.phase_deg))
            slips.append(np.degrees(np.angle(slip / slip.mean())).std())
    tracked = f"mains followed in {len(slips)} of 10" + (
        f", to {np.median(slips):.1f}° (median RMS)" if slips else ""
    )
    show(
        f"Simulated {name}",
        f"exactly one pulse for {once / clear_count:.1%} of {clear_count:,} bursts; "
        f"{strays / count:.1%} of {count:,} pulses at none (crosstalk included); {tracked}",
    )


def measured_bursts(folder, rate_hz=None):
    with (SHARED / "data" / folder / "labels.csv").open(newline="") as table:
        rows = list(csv.DictReader(table))
    for label in sorted({row["label"] for row in rows}):
        files = sorted({row["file"] for row in rows if row["label"] == label})
        found = [
            recording_pulses(emilab.read(SHARED / "data" / folder / name, rate_hz)[0])[0] for name in files
        ]
        at_60 = sum(each.mains.hz > 55 for each in found)
        figure = f"median {np.median([len(each.pulses) for each in found]):g} pulses; 60 Hz in {at_60} of {len(found)}"
        show(f"{folder}, {label}", figure)


if __name__ == "__main__":
    added("Decay 2.5", [one_sided()], 10, target="found")
    added("Decay 2.5", [one_sided()], 15, symmetric=False, target="right side")
    added("Symmetric, period 8", [ringing()], 15, symmetric=True, target="right side")
    for level in (5, 7, 40):
        added("Decay 2.5", [one_sided()], level, symmetric=False)
    for decay in (1, 8):
        added(f"Decay {decay}", [one_sided(decay)], 15, symmetric=False)
    for level in (15, 30):
        added("Bell, σ 1.2", [np.exp(-0.5 * ((AGE - 5) / 1.2) ** 2)], level, symmetric=False)
    for spread in (4, 10, 25):
        bell = np.exp(-0.5 * (np.arange(-4 * spread, 4 * spread) / spread) ** 2)
        added(f"Bell, σ {spread}", [bell], 30, symmetric=False)
    added("Symmetric, period 12 as the interference", [ringing(12, 10)], 15, symmetric=True)
    added("Cut from the real faults", real_shapes(), 10)
    for factor in (0.5, 2):
        added(f"At {40 * factor:g} MS/s", [one_sided(2.5 * factor)], 15, symmetric=False, speed=factor)
    other_pulses()
    for rate in (10e6, 20e6, 40e6, 100e6):
        simulated_lines(f"adaptive, {rate / 1e6:g} MS/s", rate)
    simulated_lines("the paper's chain", 20e6, PAPER)
    simulated_lines("the paper's chain without radio", 20e6, PAPER, radio=0)
    for class_name in ("PD", "Minor PD", "Exciter", "Corona", "Micro sparking", "Arcing"):
        simulated_envelopes(class_name)
    measured_bursts("acoustic")
    measured_bursts("defects", 1e6)
