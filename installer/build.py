"""`python -m installer.build` makes this system's package in dist/. It needs nothing but Python.

On Linux that is an archive, on Windows an installer (which needs NSIS), and on macOS a disk image.
"""

import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path

from emilab import __version__
from installer import launch

INSTALLER, BUILD, DIST = (launch.ROOT / name for name in ("installer", "build", "dist"))
NOTICES = "THIRD-PARTY-NOTICES.txt"


def main() -> int:
    try:
        pack = {"linux": pack_linux, "win32": pack_windows, "darwin": pack_macos}[sys.platform]
        check_system()
        work = [f"--workpath={BUILD / 'pyinstaller'}", f"--distpath={DIST}", "--noconfirm", "--clean"]
        run(prepare_environment(), "-m", "PyInstaller", *work, "--log-level=WARN", INSTALLER / "emilab.spec")
        package = pack(DIST / "emilab", f"emilab-{__version__}")
    except launch.SetupError as error:
        launch.say(str(error))
        return 1
    unpacked = sum(path.lstat().st_size for path in (DIST / "emilab").rglob("*"))
    print(f"{package}: {package.stat().st_size / 1e6:.0f} MB, and {unpacked / 1e6:.0f} MB unpacked")
    return 0


def run(*command: str | Path) -> None:
    words = list(map(str, command))
    if subprocess.call(words, cwd=launch.ROOT):
        raise launch.SetupError(f"This failed, and the cause stands above: {' '.join(words)}")


def check_system() -> None:
    if sys.platform == "win32":
        find_nsis()
    elif sys.platform == "linux":
        if not shutil.which("dpkg-query"):
            raise launch.SetupError(
                "Build on Debian or Ubuntu: the libraries' licences are found through dpkg."
            )
        launch.prepare_system(opens_demo=True)
        if missing := launch.find_missing():
            raise launch.SetupError(f"The package would lack {', '.join(missing)}.")


def prepare_environment() -> Path:
    """One of its own, since PyInstaller would also pack the test tools that libraries import if they can."""
    python = launch.make_environment(BUILD / "venv")
    pins = ["-r", INSTALLER / "pins.txt", "-r", INSTALLER / "build-tools.txt"]
    run(python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile", *pins)
    return python


def pack_linux(folder: Path, name: str) -> Path:
    internal = folder / "_internal"
    # Only these hold much debugging data, and strip can break the libraries that wheels have patched.
    patterns = ("libpython*", "python*/lib-dynload/*.so", "pydivsufsort/stringalg*.so", "kiwisolver/*.so")
    run("strip", "--strip-debug", *(path for pattern in patterns for path in internal.glob(pattern)))
    for path in (*(INSTALLER / "linux").iterdir(), internal / NOTICES):
        shutil.copy(path, folder)
    shutil.copy(launch.ROOT / "emilab/resources/icon.svg", folder / "emilab.svg")
    package = DIST / f"{name}-linux-{platform.machine()}.tar.gz"
    with tarfile.open(package, "w:gz", compresslevel=6) as archive:
        archive.add(folder, name, filter=without_owner)
    return package


def without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return entry


def pack_windows(folder: Path, name: str) -> Path:
    shutil.copy(folder / "_internal" / NOTICES, folder)
    package = DIST / f"{name}-{sysconfig.get_platform()}-setup.exe"
    values = {
        "VERSION": __version__,
        "FOLDER": folder,
        "ICON": BUILD / "pyinstaller/emilab/icon.ico",
        "PACKAGE": package,
    }
    defines = (f"-D{key}={value}" for key, value in values.items())
    run(find_nsis(), "-V2", "-WX", *defines, INSTALLER / "windows/emilab.nsi")
    return package


def find_nsis() -> str:
    usual = Path(os.environ.get("PROGRAMFILES(X86)", ""), "NSIS")
    if found := shutil.which("makensis") or shutil.which("makensis", path=usual):
        return found
    raise launch.SetupError("NSIS makes the installer. Install it with: winget install NSIS.NSIS")


def pack_macos(folder: Path, name: str) -> Path:
    disk = BUILD / "disk"
    shutil.rmtree(disk, ignore_errors=True)
    # ditto keeps the links and attributes that the bundle's signature covers.
    run("ditto", folder.with_suffix(".app"), disk / "emilab.app")
    shutil.copy(folder / "_internal" / NOTICES, disk)
    (disk / "Applications").symlink_to("/Applications")
    package = DIST / f"{name}-macos-{platform.machine()}.dmg"
    run("hdiutil", "create", "-volname", name, "-srcfolder", disk, "-format", "ULMO", "-ov", package)
    return package


if __name__ == "__main__":
    sys.exit(main())
