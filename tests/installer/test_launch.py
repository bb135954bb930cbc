"""The launcher's decisions, with the commands that it would run recorded instead."""

import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from installer import launch

ROOT = Path(__file__).resolve().parents[2]
XCB = ["libxcb-cursor.so.0", "libxkbcommon-x11.so.0"]


@pytest.fixture
def commands(monkeypatch):
    ran = []

    def call(command, **_):
        ran.append(command)
        if "venv" in command:
            for python in (Path(command[-1], "bin/python"), Path(command[-1], "Scripts/python.exe")):
                python.parent.mkdir(parents=True, exist_ok=True)
                python.touch()
        return 0

    monkeypatch.setattr(launch.subprocess, "call", call)
    return ran


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    root = tmp_path / "my emilab"
    (root / "installer").mkdir(parents=True)
    for name in ("installer/pins.txt", "installer/pins-test.txt", "pyproject.toml"):
        (root / name).write_text(name)
    monkeypatch.setattr(launch, "ROOT", root)
    monkeypatch.setattr(launch, "find_missing", list)
    return root


def linux(monkeypatch, manager, as_root, *missing_in_turn):
    monkeypatch.setattr(launch.shutil, "which", lambda name: name == manager)
    monkeypatch.setattr(launch, "way_to_root", lambda: as_root)
    monkeypatch.setattr(launch, "find_missing", iter(missing_in_turn).__next__)


def installed(commands):
    return [Path(command[-1]).name for command in commands if "pip" in command]


@pytest.mark.parametrize(
    ("arguments", "last"),
    [
        ([], ["-m", "emilab", "demo"]),
        (["info", "a b.wav"], ["-m", "emilab", "info", "a b.wav"]),
        (["test", "-k", "wav"], ["-m", "pytest", "-n", "2", "-k", "wav"]),
    ],
)
def test_arguments_choose_what_runs(checkout, commands, capsys, arguments, last):
    assert launch.main(arguments) == 0
    assert Path(commands[-1][0]).is_relative_to(checkout / ".venv")
    assert commands[-1][1:] == last
    assert ("pins-test.txt" in installed(commands)) == ("pytest" in last)
    assert capsys.readouterr().out == ""


def test_only_what_changed_is_installed_again(checkout, commands):
    launch.main([])
    assert installed(commands) == ["pins.txt", "my emilab"]
    commands.clear()
    launch.main([])
    assert len(commands) == 1
    (checkout / "installer/pins.txt").write_text("numpy==9")
    launch.main([])
    assert installed(commands) == ["pins.txt"]


@pytest.mark.parametrize("packages", ["Lib/site-packages", "lib/python3.14/site-packages"])
def test_only_parts_that_are_never_loaded_are_removed(checkout, commands, packages):
    used = [
        "PySide6/Qt/lib/libQt6Widgets.so.6",
        "PySide6/Qt6Svg.dll",
        "pandas/testing.py",
        "scipy/stats/a.py",
    ]
    unused = ["PySide6/Qt/qml/QtQuick/a.qml", "PySide6/Qt6Quick.dll", "scipy/stats/tests/test_a.py"]
    folder = checkout / ".venv" / packages
    for name in used + unused:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    launch.main([])
    assert [name for name in used + unused if (folder / name).exists()] == used


def test_a_moved_checkout_is_installed_again(checkout, commands):
    launch.prepare_environment(checkout, with_tests=False)
    launch.prepare_environment(checkout.rename(checkout.with_name("moved")), with_tests=False)
    assert installed(commands)[-1] == "moved"


def test_a_failed_install_is_tried_again_next_time(checkout, commands, monkeypatch, capsys):
    launch.main([])
    (checkout / "installer/pins.txt").write_text("numpy==9")
    with monkeypatch.context() as offline:
        offline.setattr(launch.subprocess, "call", lambda *_, **__: 1)
        assert launch.main([]) == 1
    assert "Could not install the libraries" in capsys.readouterr().err
    commands.clear()
    assert launch.main([]) == 0
    assert installed(commands) == ["pins.txt"]


def test_windows_has_its_python_elsewhere(checkout, commands, monkeypatch):
    with monkeypatch.context() as windows:
        windows.setattr(sys, "platform", "win32")
        python = launch.prepare_environment(checkout, with_tests=False)
    assert python == checkout / ".venv" / "Scripts" / "python.exe"


def test_a_python_that_is_missing_is_named(checkout, commands, monkeypatch, capsys):
    monkeypatch.setattr(launch, "PYTHON", "3.99")
    assert launch.main([]) == 1
    assert "Python 3.99 is needed" in capsys.readouterr().err
    assert not commands


def test_another_python_hands_over_to_the_right_one(checkout, commands, monkeypatch):
    monkeypatch.setattr(launch, "is_right_python", lambda: False)
    monkeypatch.setattr(launch, "right_python", lambda: ["right"])
    assert launch.main(["info", "a b.wav"]) == 0
    assert commands == [["right", launch.__file__, "info", "a b.wav"]]


def test_an_environment_of_another_python_is_made_anew(checkout, commands):
    launch.make_environment(checkout / ".venv")
    (checkout / ".venv" / f"python-{launch.PYTHON}").unlink()
    for _ in range(2):
        launch.make_environment(checkout / ".venv")
    assert sum("--clear" in command for command in commands) == 2


def test_missing_libraries_are_installed_where_allowed(commands, monkeypatch):
    linux(monkeypatch, "apt-get", ["sudo", "-n"], XCB, [])
    launch.prepare_system(opens_demo=True)
    assert [command[:4] for command in commands] == [
        ["sudo", "-n", "apt-get", verb] for verb in ("update", "install")
    ]
    assert commands[1][-2:] == ["libxcb-cursor0", "libxkbcommon-x11-0"]


@pytest.mark.parametrize(
    ("manager", "advice"),
    [
        ("apt-get", "sudo apt-get install -y --no-install-recommends libxcb-cursor0 libxkbcommon-x11-0"),
        ("dnf", "sudo dnf install -y 'libxcb-cursor.so.0()(64bit)' 'libxkbcommon-x11.so.0()(64bit)'"),
        ("pacman", "sudo pacman -S --needed --noconfirm libxkbcommon-x11 xcb-util-cursor"),
        (None, "lacks libxcb-cursor.so.0, libxkbcommon-x11.so.0"),
    ],
)
def test_without_the_right_the_exact_command_is_given(commands, monkeypatch, manager, advice):
    linux(monkeypatch, manager, None, XCB)
    with pytest.raises(launch.SetupError) as raised:
        launch.prepare_system(opens_demo=True)
    assert advice in str(raised.value)
    assert not commands


@pytest.mark.parametrize(("missing", "opens_demo"), [(["libpulse.so.0"], True), (XCB, False)])
def test_what_can_work_without_a_library_goes_on(monkeypatch, capsys, missing, opens_demo):
    linux(monkeypatch, "apt-get", None, missing)
    launch.prepare_system(opens_demo)
    assert "sudo apt-get install" in capsys.readouterr().err


@pytest.mark.parametrize("platform", ["linux", "win32", "darwin"])
@pytest.mark.parametrize("name", ["pins.txt", "pins-test.txt"])
def test_the_pins_are_one_version_of_each_dependency(name, platform):
    python = launch.PYTHON
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    wanted = project["dependencies"] + (extras["test"] + extras["lint"] if "test" in name else [])
    system = {"sys_platform": platform, "python_version": python, "python_full_version": f"{python}.0"}
    lines = (ROOT / "installer" / name).read_text().splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    pins = [pin for pin in pins if not pin.marker or pin.marker.evaluate(system)]
    versions = {pin.name: str(pin.specifier).removeprefix("==") for pin in pins}
    assert len(versions) == len(pins)
    assert not any(pin.url for pin in pins)
    for need in map(Requirement, wanted):
        assert versions.get(canonicalize_name(need.name), "0") in need.specifier, (
            "run installer/update_pins.sh"
        )
        assert canonicalize_name(need.name) in versions, "run installer/update_pins.sh"
