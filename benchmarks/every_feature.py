"""Commands and Python.

On 45 simulated recordings of 10 s, or on one such signal, and beside that on ten times as much. A command's time
includes starting Python.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import emilab
from benchmarks.timing import Figure, best_seconds
from emilab.simulate.emi import simulate_emi


def command(*words: object) -> Callable[[], object]:
    return partial(
        subprocess.run, [sys.executable, "-m", "emilab", *map(str, words)], check=True, capture_output=True
    )


def work_of(folder: Path, size: int) -> dict[str, Callable[[], object]]:
    """In order, since each command leaves what the next one needs."""
    survey, project, long = folder / "survey", folder / "project", folder / "long.npy"
    values = simulate_emi("PD", 4321, duration_s=10 * size).signals[0].values
    np.save(long, values)
    segments, data = values.reshape(-1, 2000), (values % 256).astype(np.uint8)
    exports = {
        "labels": "out.csv",
        "npz": "out.npz",
        "features": "features.parquet",
        "wav": "clips",
        "pulses": "p.parquet",
    }
    return {
        "`simulate`": command("simulate", survey, "--emi", 5 * size, "--line", 0, "--seed", 4321),
        "`add` with labels": command("add", project, survey, "--labels", survey / "labels.csv"),
        "`evaluate`, first": command("evaluate", project),
        "`evaluate`, again": command("evaluate", project),
        "`evaluate --method gaf-lbp`": command("evaluate", project, "--method", "gaf-lbp"),
        "`classify`": command("classify", project, survey),
        **{
            f"`export --format {name}`": command("export", project, folder / out, "--format", name)
            for name, out in exports.items()
        },
        "`export --format model`": command("export", project, folder / "m.emimodel", "--format", "model"),
        "`classify` one file with the model file": command(
            "classify", folder / "m.emimodel", long, "--rate", 24000
        ),
        "`assets`, first": command("assets", project),
        "`report`, HTML": command("report", project, folder / "report.html"),
        "`report`, Word": command("report", project, folder / "report.docx"),
        "`merge` into a project of one recording": lambda: (
            command("add", folder / "other", long, "--rate", 24000)(),
            command("merge", folder / "other", project)(),
        ),
        "`info`": command("info", long, "--rate", 24000),
        "`pulses`": command("pulses", long, "--rate", 24000),
        "`emilab.read`": lambda: emilab.read(long, 24000)[0].signals[0].values,
        "`emilab.gaf_images`, every segment": lambda: [
            emilab.gaf_images(segment)[0][0, 0] for segment in segments
        ],
        "`emilab.gaf_features`": lambda: emilab.gaf_features(segments, "lbp"),
        "`emilab.find_pulses`": lambda: emilab.find_pulses(values, 24000),
        "`emilab.lz_phrases`": lambda: emilab.lz_phrases(data.tobytes()),
        "`emilab.lz_similarity`, 10 parts": lambda: emilab.lz_similarity([*map(bytes, data.reshape(10, -1))]),
    }


def figures() -> Iterator[Figure]:
    seconds: dict[str, list[str]] = {}
    for size in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            for name, work in work_of(Path(folder), size).items():
                repeats = 3 if name.startswith("`emilab.") else 1
                seconds.setdefault(name, []).append(f"{best_seconds(work, repeats):.2g} s")
    return (Figure(name, *times) for name, times in seconds.items())
