"""Sets emilab up in .venv, from pinned versions, and starts it. It needs nothing but Python.

python installer/launch.py              open the demo
python installer/launch.py test [ARGS]  run the tests, passing ARGS to pytest
python installer/launch.py ARGS         run `emilab ARGS`
"""

from __future__ import annotations

import ctypes
import hashlib
import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON = (ROOT / ".python-version").read_text().strip()

# What the window and its sound load, with the package that has it on Debian and on Arch.
# Fedora and openSUSE find a package by the library's own name.
LIBRARIES = {
    "libEGL.so.1": ("libegl1", "libglvnd"),
    "libGL.so.1": ("libgl1", "libglvnd"),
    "libX11.so.6": ("libx11-6", "libx11"),
    "libX11-xcb.so.1": ("libx11-xcb1", "libx11"),
    "libdbus-1.so.3": ("libdbus-1-3", "dbus"),
    "libfontconfig.so.1": ("libfontconfig1", "fontconfig"),
    "libglib-2.0.so.0": ("libglib2.0-0", "glib2"),
    "libxcb-cursor.so.0": ("libxcb-cursor0", "xcb-util-cursor"),
    "libxcb-icccm.so.4": ("libxcb-icccm4", "xcb-util-wm"),
    "libxcb-image.so.0": ("libxcb-image0", "xcb-util-image"),
    "libxcb-keysyms.so.1": ("libxcb-keysyms1", "xcb-util-keysyms"),
    "libxcb-randr.so.0": ("libxcb-randr0", "libxcb"),
    "libxcb-render.so.0": ("libxcb-render0", "libxcb"),
    "libxcb-render-util.so.0": ("libxcb-render-util0", "xcb-util-renderutil"),
    "libxcb-shape.so.0": ("libxcb-shape0", "libxcb"),
    "libxcb-shm.so.0": ("libxcb-shm0", "libxcb"),
    "libxcb-sync.so.1": ("libxcb-sync1", "libxcb"),
    "libxcb-util.so.1": ("libxcb-util1", "xcb-util"),
    "libxcb-xfixes.so.0": ("libxcb-xfixes0", "libxcb"),
    "libxcb-xkb.so.1": ("libxcb-xkb1", "libxcb"),
    "libxkbcommon.so.0": ("libxkbcommon0", "libxkbcommon"),
    "libxkbcommon-x11.so.0": ("libxkbcommon-x11-0", "libxkbcommon-x11"),
    "libpulse.so.0": ("libpulse0", "libpulse"),
}
ONLY_FOR_SOUND = {"libpulse.so.0"}
FONT = "a font"
VENV = "Python's venv module"
MANAGERS = {
    "apt-get": (["install", "-y", "--no-install-recommends"], "fonts-dejavu-core"),
    "dnf": (["install", "-y"], "dejavu-sans-fonts"),
    "zypper": (["--non-interactive", "install"], "dejavu-fonts"),
    "pacman": (["-S", "--needed", "--noconfirm"], "ttf-dejavu"),
}
# Wheels cannot be installed in part. emilab loads none of this: Qt's QML toolkit, and libraries' own tests.
UNUSED = (
    *(f"PySide6/**/{name}" for name in ("qml", "metatypes", "translations")),
    *(f"PySide6/**/*Qt*{name}*" for name in ("Quick", "Qml", "Labs", "Designer")),
    *(f"{library}/**/tests" for library in ("scipy", "pandas", "pywt", "pyarrow", "matplotlib")),
)


class SetupError(Exception):
    """Its text names the cause and the fix."""


def main(arguments: list[str]) -> int:
    arguments = arguments or ["demo"]
    is_test = arguments[0] == "test"
    try:
        if not is_right_python():
            return subprocess.call([*right_python(), __file__, *arguments])
        if sys.platform == "linux":
            prepare_system(opens_demo=arguments == ["demo"])
        python = prepare_environment(ROOT, with_tests=is_test)
        if not is_test:
            return subprocess.call([str(python), "-m", "emilab", *arguments])
        # Each worker has a core to itself.
        one_thread = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", **os.environ}
        pytest = [str(python), "-m", "pytest", "-n", "2", *arguments[1:]]
        return subprocess.call(pytest, cwd=ROOT, env=one_thread)
    except SetupError as error:
        say(str(error))
        return 1
    except KeyboardInterrupt:
        return 130


def is_right_python() -> bool:
    return sys.version.startswith(f"{PYTHON}.")


def right_python() -> list[str]:
    """Return the command that starts the Python that all the libraries have builds for."""
    ask = ["py", f"-{PYTHON}"] if sys.platform == "win32" else [f"python{PYTHON}"]
    if shutil.which(ask[0]):
        # From the checkout, where pyenv finds the version.
        found = subprocess.run(
            [*ask, "-c", "import sys; print(sys.executable)"], cwd=ROOT, capture_output=True
        )
        if not found.returncode:
            return [os.fsdecode(found.stdout.strip())]
    raise SetupError(
        f"Python {PYTHON} is needed, and this is {sys.version.split()[0]}. Install it from python.org, and try again."
    )


def make_environment(folder: Path) -> Path:
    """Return the Python of the virtual environment there. One of another Python is made anew."""
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    stamp = folder / f"python-{PYTHON}"
    if not (python.exists() and stamp.exists()):
        base = [sys.executable] if is_right_python() else right_python()
        if not succeeds([*base, "-m", "venv", "--clear", str(folder)]):
            raise SetupError(f"Could not create {folder}. Put emilab in a folder that you may write to.")
        stamp.touch()
    return python


def say(text: str) -> None:
    """On standard error, so that the output of `--json` stays JSON."""
    print(f"emilab: {text}", file=sys.stderr, flush=True)


def succeeds(command: list[str]) -> bool:
    return subprocess.call(command, stdin=subprocess.DEVNULL, stdout=sys.stderr) == 0


def prepare_system(opens_demo: bool) -> None:
    """Install what Linux lacks, or give the command. Stop only if what was asked for cannot work."""
    missing = find_missing()
    manager = next(filter(shutil.which, MANAGERS), None)
    if missing and manager and (as_root := way_to_root()) is not None:
        say(f"Installing {', '.join(missing)}.")
        for command in install_commands(manager, missing):
            succeeds([*as_root, *command])
        missing = find_missing()
    if not missing:
        return
    advice = f"This computer lacks {', '.join(missing)}. "
    if manager:
        commands = (shlex.join(["sudo", *command]) for command in install_commands(manager, missing))
        advice += f"Run this, or ask an administrator to:\n\n    {' && '.join(commands)}\n"
    else:
        advice += "Install them with your system's package manager."
    if VENV in missing or (opens_demo and set(missing) - ONLY_FOR_SOUND):
        raise SetupError(advice)
    say(advice)


def find_missing() -> list[str]:
    missing = [library for library in LIBRARIES if not can_load(library)]
    folders = (Path("/usr/share/fonts"), Path("/usr/local/share/fonts"), Path.home() / ".local/share/fonts")
    if not any(any(folder.rglob("*.[ot]t[fc]")) for folder in folders):
        missing.append(FONT)
    # Debian ships this part of Python apart.
    if not importlib.util.find_spec("ensurepip"):
        missing.append(VENV)
    return missing


def can_load(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def way_to_root() -> list[str] | None:
    """What to put before a command to run it as root without asking anyone, or None."""
    if os.geteuid() == 0:
        return []
    if shutil.which("sudo") and subprocess.run(["sudo", "-n", "true"], capture_output=True).returncode == 0:
        return ["sudo", "-n"]
    return None


def install_commands(manager: str, missing: list[str]) -> list[list[str]]:
    verb, font = MANAGERS[manager]
    packages = {FONT: font, VENV: f"python{sys.version_info[0]}.{sys.version_info[1]}-venv"}
    for library, (debian, arch) in LIBRARIES.items():
        packages[library] = {"apt-get": debian, "pacman": arch}.get(manager, f"{library}()(64bit)")
    install = [manager, *verb, *sorted({packages[name] for name in missing})]
    return [["apt-get", "update"], install] if manager == "apt-get" else [install]


def prepare_environment(root: Path, with_tests: bool) -> Path:
    """Gives the Python of `root`/.venv. A step runs again only if what it installs from has changed."""
    folder = root / ".venv"
    python = make_environment(folder)
    pins, test_pins = (root / "installer" / name for name in ("pins.txt", "pins-test.txt"))
    steps = [
        ("the libraries", pins, ["-r", str(pins)]),
        *([("the test tools", test_pins, ["-r", str(test_pins)])] if with_tests else []),
        ("emilab", root / "pyproject.toml", ["--no-deps", "--no-build-isolation", "-e", str(root)]),
    ]
    for title, source, pip_arguments in steps:
        stamp = folder / f"installed-{source.stem}"
        # An editable install points at the checkout, so a moved one is installed again.
        state = hashlib.sha256(source.read_bytes() + os.fsencode(root)).hexdigest()
        if stamp.exists() and stamp.read_text() == state:
            continue
        say(f"Installing {title} in {folder}. This is done once, and may take a few minutes.")
        # Compiling every module would add 180 MB. Python compiles the few that are used, as they are used.
        pip = [str(python), "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile"]
        if not succeeds([*pip, *pip_arguments]):
            raise SetupError(
                f"Could not install {title}; the cause stands above. Check the network and the free space, "
                f"and try again. To start afresh, delete {folder}."
            )
        remove_unused(folder)
        stamp.write_text(state)
    return python


def remove_unused(environment: Path) -> None:
    for packages in (environment / "Lib/site-packages", *environment.glob("lib/python*/site-packages")):
        for path in [path for pattern in UNUSED for path in packages.glob(pattern)]:
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink(missing_ok=True)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
