"""The program under test, with an empty home and nothing on the PATH."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

_PATIENCE_S = 600
_INHERITED = (
    "DISPLAY",
    "XAUTHORITY",
    "LANG",
    "SYSTEMROOT",
    "USERNAME",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
)


class Failure(Exception):
    pass


def expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise Failure(otherwise)


def wait_until(condition: Callable[[], object], what: str, patience_s: float = _PATIENCE_S) -> None:
    deadline = time.monotonic() + patience_s
    while not condition():
        expect(time.monotonic() < deadline, f"Waited in vain for {what}.")
        time.sleep(0.1)


class Program:
    def __init__(self, executable: Path, scratch: Path) -> None:
        self.executable, self.scratch = executable, scratch
        self.data_folder = scratch / "home" / "emilab"
        console = executable.with_name("emilab-cli.exe")
        self._console = console if console.exists() else executable
        folders = {"HOME": "home", "USERPROFILE": "home", "PATH": "nothing", "TEMP": "temp", "TMPDIR": "temp"}
        self.environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        self.environment["EMILAB_HOME"] = str(self.data_folder)
        for name, folder in folders.items():
            (scratch / folder).mkdir(exist_ok=True)
            self.environment[name] = str(scratch / folder)

    def run(self, *arguments: str | Path, may_refuse: bool = False) -> str:
        """Gives standard output."""
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            process = self._start(self._console, *arguments, stdout=output, stderr=errors)
            try:
                wait_until(lambda: process.poll() is not None, f"emilab {arguments[0]} to end")
            finally:
                process.kill()
            output.seek(0)
            errors.seek(0)
            printed, complaint = (file.read().decode(errors="replace") for file in (output, errors))
        is_sound = process.returncode in (0, int(may_refuse)) and "Traceback" not in complaint
        expect(is_sound, f"emilab {' '.join(map(str, arguments))} gave {process.returncode}:\n{complaint}")
        return printed

    def start(self, *arguments: str | Path) -> subprocess.Popen[bytes]:
        return self._start(self.executable, *arguments)

    def _start(self, *command: str | Path, **streams) -> subprocess.Popen[bytes]:
        return subprocess.Popen(command, cwd=self.scratch, env=self.environment, **streams)
