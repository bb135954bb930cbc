"""The papers' methods beside the usual libraries.

Processor time on one core, taking turns with the peer, on simulated signals. It needs the `bench` extra.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.timing import Figure
from emilab.core.progress import Progress
from emilab.dsp.features.lempel_ziv import key_similarity, lz_phrases, phrase_keys
from emilab.dsp.features.textures import gaf_features
from emilab.learn.catalog import create_method
from emilab.learn.methods.base import Options
from emilab.learn.methods.papers.forest import EMI_FOREST, LINE_FOREST, ForestSettings, fit_forest
from emilab.learn.methods.papers.lz.encoding import area_bytes, filtered_areas, level_of, step_for
from emilab.simulate.emi import EMI_CLASSES, simulate_emi
from emilab.simulate.line import LINE_CLASSES, simulate_line
from tests.dsp import literal
from tests.learn.surveys import new_trainer, snapshot_of, train

CAPTURES = 200
CAPTURES_INTERSECTED = 50

Work = Callable[[], object]


def pyts_fields(segments, image_size=1.0):
    """For each segment, its GASF and GADF."""
    from pyts.image import GramianAngularField

    both = (GramianAngularField(image_size, method=name).transform(segments) for name in ("s", "d"))
    return list(zip(*both, strict=True))


def seconds_in_turn(*works: Work, repeats: int) -> list[float]:
    """The least processor time of each. Taking turns gives them the same share of any disturbance."""
    times = np.empty((repeats, len(works)))
    for repeat, number in np.ndindex(times.shape):
        started = time.process_time()
        works[number]()
        times[repeat, number] = time.process_time() - started
    return list(times.min(axis=0))


def against(work: str, ours_s: float, peer_s: float) -> Figure:
    work, peer = work.split(", against ")
    return Figure(
        work, f"{ours_s * 1e3:,.2f} ms", f"{peer_s * 1e3:,.0f} ms with {peer} ({peer_s / ours_s:,.1f}×)"
    )


def textures(segments: np.ndarray) -> Iterator[Figure]:
    few = segments[:: len(segments) // 3][:3]

    def at_full_size() -> None:
        for pair in pyts_fields(few):
            literal.histograms([literal.skimage_lbp(literal.pillow_resized(field)) for field in pair], 59)

    def by_shortcut() -> None:
        for pair in pyts_fields(segments[:20], literal.SIZE):
            literal.histograms([literal.skimage_lbp(field) for field in pair], 59)
            literal.histograms([literal.scipy_lpq(field) for field in pair], 256)

    lbp_s, lpq_s, full_s, shortcut_s = seconds_in_turn(
        lambda: gaf_features(segments, "lbp"),
        lambda: gaf_features(segments, "lpq"),
        at_full_size,
        by_shortcut,
        repeats=7,
    )
    work = "GASF + GADF + LBP of 2000 samples, against pyts at full size, Pillow and scikit-image"
    yield against(work, lbp_s / len(segments), full_s / len(few))
    work = "The same with LPQ too, against pyts's shortcut, scikit-image and SciPy"
    yield against(work, (lbp_s + lpq_s) / len(segments), shortcut_s / 20)


def phrases() -> Iterator[Figure]:
    import antropy

    areas = []
    for seed in range(CAPTURES):
        recording = simulate_line(LINE_CLASSES[seed % 7], seed, asset=f"station {seed % 20}").recording
        areas.append(np.concatenate(filtered_areas(recording, 0), dtype=np.float32)[:90_000])
    step = step_for(float(np.median([level_of([area]) for area in areas])))
    texts = [area_bytes(area, step) for area in areas]

    symbols = np.frombuffer(texts[0], np.uint8)
    antropy.lziv_complexity(symbols[:100])  # Compiles it.
    (peer_s,) = seconds_in_turn(lambda: antropy.lziv_complexity(symbols), repeats=1)
    (ours_s,) = seconds_in_turn(lambda: [lz_phrases(texts[0]) for _ in range(20)], repeats=3)
    yield against("Lempel-Ziv phrases of 90,000 bytes, against antropy", ours_s / 20, peer_s)

    keys = [phrase_keys(text) for text in texts]
    pairs = list(combinations([set(lz_phrases(text)) for text in texts[:CAPTURES_INTERSECTED]], 2))
    ours_s, peer_s = seconds_in_turn(
        lambda: key_similarity(keys), lambda: [literal.set_similarity(*pair) for pair in pairs], repeats=2
    )
    work = f"Similarity of {CAPTURES} captures from their phrases, against sets (scaled from {len(pairs):,} pairs)"
    yield against(work, ours_s, peer_s / len(pairs) * CAPTURES * (CAPTURES - 1) / 2)


def fleet(count: int = 60) -> Iterator[Figure]:
    captures = [
        simulate_line(LINE_CLASSES[seed % 7], seed, asset=f"station {seed % 10}") for seed in range(count + 1)
    ]
    rows = [(replace(one.recording, name=str(n)), LINE_CLASSES[n % 7]) for n, one in enumerate(captures)]
    whole, trainer = snapshot_of(rows, profile="line"), new_trainer()
    fewer = replace(whole, recordings=dict(list(whole.recordings.items())[:count]))
    first_s, more_s = seconds_in_turn(
        *(partial(train, one, "lz-forest", trainer=trainer) for one in (fewer, whole)), repeats=1
    )
    yield Figure(
        f"`lz-forest`: one more capture beside {count}, to new scores",
        f"{more_s:.1f} s",
        f"{first_s:.1f} s for all",
    )


def alif() -> Iterator[Figure]:
    method, recording = create_method("alif-entropy", Options()), simulate_emi("PD")
    (seconds,) = seconds_in_turn(lambda: method.extract(recording, None, Progress()), repeats=2)
    yield Figure("`alif-entropy` features of 10 s at 24 kHz", f"{seconds:.2f} s")


def forest(name: str, recipe: ForestSettings, rows: np.ndarray, classes: np.ndarray) -> Iterator[Figure]:
    from sklearn.ensemble import RandomForestClassifier

    peer = RandomForestClassifier(
        recipe.trees,
        criterion="entropy",
        max_depth=None if recipe.depth == np.inf else recipe.depth,
        max_features=None if recipe.all_features else "sqrt",
    )
    ours_s, peer_s = seconds_in_turn(
        lambda: fit_forest(rows, classes, np.ones(len(rows)), recipe, Progress()).predict_proba(rows),
        lambda: peer.fit(rows, classes).predict_proba(rows),
        repeats=2,
    )
    yield against(f"{name}, fitted and applied to {len(rows)} rows, against scikit-learn", ours_s, peer_s)


def figures() -> Iterator[Figure]:
    recordings = [simulate_emi(name, duration_s=5) for name in EMI_CLASSES]
    segments = np.concatenate([each.signals[0].values.reshape(-1, 2000)[:59] for each in recordings])
    rows, classes = gaf_features(segments).astype(np.float32), np.arange(len(segments)) // 59
    with threadpool_limits(1):
        yield from textures(segments[::3])
        yield from phrases()
        yield from fleet()
        yield from alif()
        yield from forest("The EMI paper's forest", EMI_FOREST, rows, classes)
        yield from forest("The line paper's forest", LINE_FOREST, rows[:, :14], classes)
