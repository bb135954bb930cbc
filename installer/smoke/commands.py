"""Every reader, method and export, from emilab's own tables, so that a new one is checked too."""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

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


def check_report(program: Program) -> str:
    program.run("report", _PROJECT, "report.html", "--matrix", "--suggestions")
    page = (program.scratch / "report.html").read_text(encoding="utf-8")
    expect("<style" in page and "data:image/" in page, "The report lacks its style or its pictures.")
    return f"{len(page) // 1000} kB"


def check_helpers(program: Program) -> str:
    if sys.platform != "linux" or not Cores.available(beside_window=False).helpers:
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
