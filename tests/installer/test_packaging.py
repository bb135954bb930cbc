"""What a package would lack, found without building one."""

import ast
import configparser
import os
import shutil
import subprocess
import sys

import pytest

from emilab.cli import COMMANDS
from emilab.formats.reading import READERS, ReadOptions, read_each, reader_for
from emilab.learn.catalog import METHODS
from installer import contents, entry, notices
from installer.contents import ROOT
from installer.smoke import samples

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux packages have it")


def test_modules_that_are_imported_by_name_are_packed():
    by_name = {f"emilab.cli.{name}" for name in COMMANDS}
    by_name |= {f"emilab.formats.{reader.module}" for reader in READERS}
    by_name |= {f"emilab.learn.methods.{method.module}" for method in METHODS.values()}
    by_name |= {"emilab.workflows.report.html_file", "emilab.workflows.report.word_file"}
    assert by_name <= set(contents.own_modules())


def test_the_wheel_holds_every_package_and_resource():
    assert all((path.parent / "__init__.py").exists() for path in (ROOT / "emilab").rglob("*.py"))
    # The pattern for its data does not reach into folders.
    assert {path.name for path in (ROOT / "emilab/resources").iterdir() if path.is_dir()} <= {"__pycache__"}


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (f"{prefix}{alias.name}." for alias in node.names)


def test_the_app_imports_nothing_that_is_left_out():
    left_out = tuple(f"{module}." for module in contents.LEFT_OUT_MODULES)
    users = {
        (path.relative_to(ROOT).as_posix(), name)
        for path in (ROOT / "emilab").rglob("*.py")
        for name in imported_names(path)
        if name.startswith(left_out)
    }
    # These give DataFrames to programmers.
    python_api = (
        "emilab/dsp/pulses/detector.py",
        "emilab/dsp/receiver/scanning.py",
        "emilab/workflows/research/",
    )
    assert all(name == "pandas." and path.startswith(python_api) for path, name in users), users


def test_each_system_keeps_the_qt_plugins_of_its_desktop():
    needed = ["platforms/libqxcb.so", "platforms/libqwayland.so", "platforms/qwindows.dll"]
    needed += ["platforms/libqcocoa.dylib", "imageformats/qsvg.dll", "imageformats/libqjpeg.so"]
    unused = ["platformthemes/libqgtk3.so", "imageformats/qpdf.dll"]
    plugins = [(f"/tls/generic/PySide6/plugins/{name}", name) for name in needed + unused]
    assert [name for _, name in contents.used_qt_plugins(plugins)] == needed


def test_the_smoke_test_has_a_file_for_every_reader(tmp_path):
    files = samples.write_samples(tmp_path / "samples")
    assert {reader_for(file).module for file in files} == {reader.module for reader in READERS}
    options = ReadOptions(samples.RATE_HZ).answered("number_type", "int16")
    for file in files:
        (recording,) = read_each(file, options)
        assert (recording.length, round(recording.rate_hz)) == (samples.LENGTH, samples.RATE_HZ), file.name


def test_notices_cover_what_is_packed_and_nothing_else(tmp_path, monkeypatch):
    (tmp_path / "LGPL-3").write_text("GNU LESSER GENERAL PUBLIC LICENSE")
    (tmp_path / "GPL-3").write_text("GNU GENERAL PUBLIC LICENSE")
    monkeypatch.setenv("EMILAB_GNU_LICENCES", str(tmp_path))
    import jinja2
    from PySide6 import QtCore

    text = notices.gather([jinja2.__file__, QtCore.__file__])
    for words in ("PYTHON SOFTWARE FOUNDATION LICENSE", "Pallets", "GNU LESSER GENERAL PUBLIC LICENSE"):
        assert words in text
    assert "NumPy" not in text


def test_a_program_without_a_console_can_still_print(monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    monkeypatch.setattr(sys, "stderr", None)
    entry.supply_streams()
    with sys.stdout, sys.stderr:
        assert sys.stdout.write("Ω") == sys.stderr.write("Ω") == 1


@pytest.mark.parametrize("original", [None, "/opt/lib"])
def test_other_programs_get_the_users_own_library_path(monkeypatch, original):
    environment = {"LD_LIBRARY_PATH": "/app/_internal", "QT_PLUGIN_PATH": "/app/_internal/plugins"}
    monkeypatch.setattr(os, "environ", environment | ({"LD_LIBRARY_PATH_ORIG": original} if original else {}))
    entry.hide_libraries_from_other_programs()
    assert os.environ.get("LD_LIBRARY_PATH") == original
    assert "QT_PLUGIN_PATH" not in os.environ


@on_linux
def test_the_menu_entry_names_the_folder_and_can_be_removed(tmp_path):
    folder = shutil.copytree(ROOT / "installer/linux", tmp_path / "my $apps 100%")
    (folder / "emilab.svg").touch()
    data = tmp_path / "data"
    environment = {**os.environ, "XDG_DATA_HOME": str(data)}
    subprocess.run(["sh", folder / "add-to-menu.sh"], env=environment, check=True)
    written = configparser.ConfigParser(interpolation=None)
    written.read(data / "applications/emilab.desktop")
    assert written["Desktop Entry"]["Exec"] == rf'"{tmp_path}/my \\$apps 100%%/emilab" %F'
    subprocess.run(["sh", folder / "add-to-menu.sh", "--remove"], env=environment, check=True)
    assert not any(path.is_file() for path in data.rglob("*"))


def test_pythons_own_copy_of_a_library_is_packed_in_place_of_the_systems(tmp_path, monkeypatch):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/libexpat.so.1").touch()
    monkeypatch.setattr(sys, "base_prefix", str(tmp_path))
    found = [(name, f"/lib/{name}", "BINARY") for name in ("libexpat.so.1", "libz.so.1")]
    assert [source for _, source, _ in contents.used_files(found)] == [
        str(tmp_path / "lib/libexpat.so.1"),
        "/lib/libz.so.1",
    ]
