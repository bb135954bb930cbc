"""Watching a folder.

`emilab watch` runs on simulated signals. A line capture is three files of 800,000 samples. For memory, 10,000 short
EMI recordings arrive, 500 at a time.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from benchmarks.every_feature import command
from benchmarks.timing import Figure
from emilab.formats.audio import write_audio
from emilab.simulate.emi import simulate_emi
from emilab.simulate.line import simulate_line


@contextmanager
def watching(folder: Path, simulated: list[object], *flags: object) -> Iterator[subprocess.Popen[str]]:
    command("simulate", folder / "survey", *simulated)()
    command("add", folder / "project", folder / "survey", "--labels", folder / "survey/labels.csv")()
    (folder / "in").mkdir()
    words = ["-m", "emilab", "watch", folder / "project", folder / "in", "--json", *flags]
    with subprocess.Popen([sys.executable, *map(str, words)], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        line, emi = Path(name, "line"), Path(name, "emi")
        with watching(line, ["--emi", 0], "--pattern", "{asset}_{time}_{phase}") as process:
            waits = []
            for hour in range(7):
                capture = simulate_line("an2", 500 + hour).recording
                for phase, signal in enumerate(capture.signals, 1):
                    path = line / "in" / f"S1_2026-11-02_{hour:02}_L{phase}.flac"
                    write_audio(path, replace(capture, signals=(signal,)), 8)
                start = time.perf_counter()
                assert all(json.loads(process.stdout.readline())["label"] for _ in range(3))
                waits.append(time.perf_counter() - start)
            yield Figure(
                "From a capture's last file to its verdict, the slowest of six", f"{max(waits[1:]):.1f} s"
            )
        with watching(emi, ["--line", 0, "--seconds", 1]) as process:
            long, megabytes = simulate_emi("PD", 1, duration_s=2), []
            for batch in range(20):
                for number in range(500 * batch, 500 * batch + 500):
                    part = replace(long.signals[0], stored=long.signals[0].stored[number : number + 24_000])
                    write_audio(emi / "in" / f"{number}.wav", replace(long, signals=(part,)))
                assert all(process.stdout.readline() for _ in range(500))
                resident = Path(f"/proc/{process.pid}/status").read_text().partition("VmRSS:")[2]
                megabytes.append(int(resident.split()[0]) / 1000)
            yield Figure(
                "Memory after 10,000 arrivals",
                f"{megabytes[-1]:.0f} MB",
                f"{megabytes[1]:.0f} MB after 1,000",
            )
