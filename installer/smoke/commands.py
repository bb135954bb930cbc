"""Every reader, method and export, from emilab's own tables, so that a new one is checked too."""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import docx
import numpy as np

from emilab import __version__
from emilab.learn.catalog import METHODS
from emilab.learn.parallel import Cores
from emilab.project.project import Project
from emilab.workflows.export.exporters import EXPORTERS
from installer.contents import ROOT
from installer.smoke.program import Program, expect
from installer.smoke.samples import READ_FLAGS, write_samples

_PROJECT = "survey project"


def check_start(program: Program) -> str:
    version = program.run("--version").strip()
    expect(version == f"emilab {__version__}", f"It calls itself {version!r}.")
    expect("evaluate" in program.run("--help"), "The help lists no commands.")
    return version


def check_formats(program: Program) -> str:
    files = write_samples(program.scratch / "formats")
    program.run("add", "formats project", *files, *READ_FLAGS)
    count = len(_recordings(program.scratch / "formats project"))
    expect(count == len(files), f"{len(files)} files gave {count} recordings.")
    return f"{count} files"


def check_own_files(program: Program, folders: Sequence[Path]) -> str:
    """The package must read what the source code reads."""
    built, source = program.scratch / "by the package", program.scratch / "by the source"
    arguments = [*folders, "--rate", "8000"]
    summary = program.run("add", built, *arguments, may_refuse=True)
    subprocess.run([sys.executable, "-m", "emilab", "add", source, *arguments], cwd=ROOT, capture_output=True)
    differing = _recordings(built) ^ _recordings(source)
    expect(not differing, f"The package and the source differ on {sorted(differing)}.")
    return f"as the source code: {summary.splitlines()[0]}"


def check_training(program: Program) -> str:
    program.run("simulate", "survey", "--emi", "3", "--line", "2", "--seconds", "2")
    program.run("add", _PROJECT, "survey", "--labels", "survey/labels.csv")
    for method in METHODS:
        scores = json.loads(program.run("evaluate", _PROJECT, "--method", method, "--json"))
        expect(scores["method"] == method and sum(map(sum, scores["confusion"])), f"{method} scored nothing.")
    file = min((program.scratch / "survey").rglob("*.wav"))
    expect(json.loads(program.run("classify", _PROJECT, file, "--json"))[0]["label"], "No suggestion.")
    expect(json.loads(program.run("info", file, "--json"))["recordings"], "No recording is described.")
    capture = max((program.scratch / "survey").rglob("*.flac"))
    for detector in ("adaptive", "wavelet"):
        expect(json.loads(program.run("pulses", capture, "--detector", detector, "--json")), "No pulses.")
    return ", ".join(METHODS)


def check_exports(program: Program) -> str:
    names = []
    for exporter in EXPORTERS.values():
        for suffix in exporter.suffixes or ("",):
            out = program.scratch / f"{exporter.name}{suffix}"
            program.run("export", _PROJECT, out, "--format", exporter.name, "--profile", "emi")
            expect(out.stat().st_size if suffix else any(out.iterdir()), f"{out.name} is empty.")
            names.append(out.name)
    return ", ".join(names)


def check_model_file(program: Program) -> str:
    model = f"shared{EXPORTERS['model'].suffixes[0]}"
    program.run("export", _PROJECT, model, "--profile", "emi", "--examples")
    file = min((program.scratch / "survey").rglob("*.wav"))
    by_file, by_project = (
        json.loads(program.run("classify", judge, file, "--json"))[0]["label"] for judge in (model, _PROJECT)
    )
    expect(by_file == by_project, f"The model file says {by_file}, and its project {by_project}.")
    return by_file


def check_assets(program: Program) -> str:
    assets = json.loads(program.run("assets", _PROJECT, "--json"))
    expect(assets, "No asset is listed.")
    return f"{len(assets)} ranked"


def check_scan(program: Program) -> str:
    rate_hz, tone_hz = 2_000_000, 500_000
    tone = 0.1 * np.sin(2 * np.pi * tone_hz / rate_hz * np.arange(rate_hz // 10))
    np.save(program.scratch / "tone.npy", tone)
    program.run("scan", "tone.npy", "--rate", str(rate_hz), "--out", "scan.csv")
    rows = np.loadtxt(
        program.scratch / "scan.csv", delimiter=",", skiprows=1, usecols=(0, 1), encoding="utf-8"
    )
    loudest_hz = rows[rows[:, 1].argmax(), 0]
    expect(abs(loudest_hz - tone_hz) < 5000, f"A tone of {tone_hz} Hz shows at {loudest_hz} Hz.")
    program.run("add", _PROJECT, "scan.csv", "--level-unit", "dB")
    return f"{len(rows)} frequencies"


def check_watching(program: Program) -> str:
    program.run("simulate", "arrivals", "--emi", "1", "--line", "0", "--seconds", "2", "--seed", "1")
    count = len(list((program.scratch / "arrivals/emi").glob("*.wav")))
    watch = ("watch", _PROJECT, "arrivals/emi", "--once", "--json", "--alarm-after", "100")
    lines = [len(program.run(*watch).splitlines()) for _ in range(2)]
    expect(lines == [count, 0], f"{count} captures gave {lines[0]} verdicts, and then {lines[1]} more.")
    return f"{count} captures, each judged once"


def check_report(program: Program) -> str:
    for name in ("report.html", "report.docx"):
        program.run("report", _PROJECT, name, "--matrix")
    page = (program.scratch / "report.html").read_text(encoding="utf-8")
    expect("<style" in page and "data:image/" in page, "The report lacks its style or its pictures.")
    pictures = len(docx.Document(str(program.scratch / "report.docx")).inline_shapes)
    expect(pictures == page.count("data:image/"), "The Word report lacks pictures.")
    return f"HTML and Word, with {pictures} pictures"


def check_helpers(program: Program) -> str:
    if sys.platform != "linux" or not Cores.available(beside_window=False).workers:
        return "not checked: that needs Linux and two cores"
    # Helpers start only for long work, and emilab carries on silently if they cannot.
    program.run("simulate", "long survey", "--emi", "3", "--line", "0", "--seconds", "60")
    program.run("add", "long project", "long survey", "--labels", "long survey/labels.csv")
    with program.start("evaluate", "long project", "--method", "alif-entropy") as process:
        try:
            while not _has_working_helper(process.pid):
                expect(process.poll() is None, "No helper process took up work.")
                time.sleep(0.1)
        finally:
            process.terminate()
    return "seen at work"


def _has_working_helper(pid: int) -> bool:
    """Only a job loads SciPy in a child process."""
    with suppress(OSError):
        tasks = Path(f"/proc/{pid}/task").glob("*/children")
        children = (child for task in tasks for child in task.read_text().split())
        return any(
            b"--multiprocessing-fork" in Path(f"/proc/{child}/cmdline").read_bytes()
            and "/scipy/" in Path(f"/proc/{child}/maps").read_text()
            for child in children
        )
    return False


def _recordings(folder: Path) -> set[tuple[str, str, float]]:
    with Project.open(folder, read_only=True) as project:
        return {(info.name, info.id, info.rate_hz) for info in project.snapshot.recordings.values()}
