"""The demo in a real window. On Linux the keyboard, the sound and the system libraries are checked too."""

import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
from PIL import ImageGrab

from emilab.project.project import Project, is_project
from installer.smoke.program import Failure, Program, expect, wait_until

# The Gramian fields bring hundreds of these. The desktop and an empty window have hardly any.
_VIVID_COLOURS_WHEN_DRAWN = 200
_TRAINING_S = 15
_DEMO = "^Demo.*emilab$"
_PICTURES = {"svg": b"<?xml", "pdf": b"%PDF", "png": b"\x89PNG", "jpg": b"\xff\xd8"}
_OFTEN_MISSING = r"libxcb-(cursor|icccm|image|keysyms|render-util|util|xkb)|libxkbcommon|libpython|libQt6"


def check_window(program: Program, screenshot: Path | None) -> str:
    with ExitStack() as stack:
        heard = stack.enter_context(_sound_server(program)) if sys.platform == "linux" else None
        process = program.start("demo")
        stack.callback(process.kill)

        def has_features() -> bool:
            _log_without_errors(program)
            expect(process.poll() is None, f"The window ended with {process.returncode}.")
            return any(path.is_file() for path in program.data_folder.glob("Demo*/cache/*/*"))

        try:
            wait_until(has_features, "the demo to start training", 180)
            time.sleep(_TRAINING_S)
            if heard:
                wait_until(_is_drawn, "the views to be drawn", 60)
                _use_keyboard(program, heard)
                _save_pictures(program)
                _check_libraries(program, process.pid)
        finally:
            if screenshot:
                ImageGrab.grab().save(screenshot)
        expect(process.poll() is None, f"The window ended with {process.returncode}.")
        process.terminate()
        # Windows has no signal that asks a program to quit.
        expect(process.wait(30) == 0 or sys.platform == "win32", f"SIGTERM gave {process.returncode}.")
    log = _log_without_errors(program)
    return ("drew, played sound, took a label, saved pictures and quit" if heard else "ran") + (
        log and f". Its log:\n{log}"
    )


def _log_without_errors(program: Program) -> str:
    path = program.data_folder / "emilab.log"
    log = path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
    expect("Traceback" not in log and " ERROR " not in log, f"The log holds an error:\n{log}")
    return log


def _is_drawn() -> bool:
    pixels = np.asarray(ImageGrab.grab().convert("RGB")).reshape(-1, 3)
    return len(np.unique(pixels[np.ptp(pixels, axis=1) > 60], axis=0)) > _VIVID_COLOURS_WHEN_DRAWN


def _use_keyboard(program: Program, heard: Path) -> None:
    demo = next(filter(is_project, program.data_folder.glob("Demo*")))

    def labels() -> int:
        with Project.open(demo, read_only=True) as project:
            return sum(map(len, project.snapshot.labels.values()))

    before = labels()
    _in_window(_DEMO, "key", "space")
    wait_until(lambda: np.count_nonzero(np.fromfile(heard, np.int16)) > 4000, "sound", 60)
    _in_window(_DEMO, "key", "4")
    wait_until(lambda: labels() > before, "the label to be saved", 60)


def _save_pictures(program: Program) -> None:
    """Use the last entry in the waveform's menu."""
    for suffix, signature in _PICTURES.items():
        path = program.scratch / f"plot.{suffix}"
        _in_window(_DEMO, "mousemove", "--window", "%1", "550", "130", "click", "3")
        _xdotool("sleep", "2", "key", "Up", "Return")
        _in_window("^Save as picture", "sleep", "1", "key", "ctrl+a")
        _xdotool("type", str(path))
        _xdotool("key", "Return")
        wait_until(path.exists, path.name, 30)
        expect(path.read_bytes().startswith(signature), f"{path.name} is of another type.")


def _in_window(title: str, *actions: str) -> None:
    find = ("search", "--onlyvisible", "--name", title)
    # A search also fails if a menu closes meanwhile.
    wait_until(lambda: not subprocess.run(["xdotool", *find], capture_output=True).returncode, title, 60)
    _xdotool(*find, "windowfocus", "--sync", *actions)


def _xdotool(*words: str) -> None:
    try:
        subprocess.run(["xdotool", *words], check=True, timeout=60)
    except subprocess.SubprocessError as error:
        raise Failure(str(error)) from error


def _check_libraries(program: Program, pid: int) -> None:
    folder = program.executable.parent
    if (folder / "_internal").exists():
        loaded = set(re.findall(r"(?m) (/.*\.so.*)$", Path(f"/proc/{pid}/maps").read_text()))
        foreign = [name for name in loaded if not Path(name).is_relative_to(folder)]
        lacking = sorted(name for name in foreign if re.search(_OFTEN_MISSING, name))
        expect(not lacking, f"The package lacks {', '.join(lacking)}.")


@contextmanager
def _sound_server(program: Program) -> Iterator[Path]:
    """A PulseAudio of its own, with no loudspeaker. Gives the file that records what is played."""
    socket, heard = program.scratch / "sound.socket", program.scratch / "heard.raw"
    program.environment["PULSE_SERVER"] = f"unix:{socket}"
    server = f"--server=unix:{socket}"
    private = {"HOME": str(program.scratch), "XDG_RUNTIME_DIR": str(program.scratch), "PATH": "/usr/bin"}
    modules = ["-Lmodule-null-sink", f"-Lmodule-native-protocol-unix auth-anonymous=1 socket={socket}"]
    quiet = ["--exit-idle-time=-1", "--realtime=no", "--high-priority=no"]
    with ExitStack() as stack:

        def start(*command: str, **streams) -> None:
            stack.callback(stack.enter_context(subprocess.Popen(command, env=private, **streams)).terminate)

        start("pulseaudio", "-n", *quiet, *modules, stderr=subprocess.DEVNULL)
        ask = ["pactl", server, "info"]
        wait_until(
            lambda: not subprocess.run(ask, env=private, capture_output=True).returncode, "PulseAudio", 60
        )
        record = ["parec", server, "--device=null.monitor", "--latency-msec=100"]
        start(*record, stdout=stack.enter_context(heard.open("wb")))
        yield heard
