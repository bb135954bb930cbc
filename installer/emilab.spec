"""The self-contained folder, for all three systems. `python -m installer.build` runs it."""

import sys
from pathlib import Path

import PyInstaller
from packaging.version import Version
from PIL import Image

from emilab import __version__
from installer import contents, notices

INSTALLER, RESOURCES = contents.ROOT / "installer", contents.ROOT / "emilab/resources"

analysis = Analysis(
    [str(INSTALLER / "entry.py")],
    pathex=[str(contents.ROOT)],
    hiddenimports=[*contents.own_modules(), *contents.UNSEEN_IMPORTS],
    excludes=list(contents.LEFT_OUT_MODULES),
    hookspath=[str(INSTALLER / "hooks")],
    # The report draws with Agg. Only the Python API writes SVG and PDF through matplotlib.
    hooksconfig={"matplotlib": {"backends": "Agg"}},
)
resources = [
    (str("emilab/resources" / path.relative_to(RESOURCES)), str(path), "DATA")
    for path in RESOURCES.rglob("*")
    if path.is_file() and path.suffix != ".pyc"
]
files = contents.used_files(analysis.binaries + analysis.datas) + resources

notices_file = Path(workpath, "THIRD-PARTY-NOTICES.txt")
sources = [source for _, source, kind in files + analysis.pure if source and kind != "SYMLINK"]
notices_file.write_text(notices.gather([PyInstaller.__file__, *sources]), encoding="utf-8")
files.append((notices_file.name, str(notices_file), "DATA"))

archive = PYZ(analysis.pure)


def program(name, *, console, **details):
    # With UTF-8, output that is sent to a file can hold any name, whatever the system's code page.
    options = [("X utf8", None, "OPTION")]
    return EXE(
        archive,
        analysis.scripts,
        options,
        exclude_binaries=True,
        name=name,
        console=console,
        upx=False,
        **details,
    )


def windows_details():
    from PyInstaller.utils.win32 import versioninfo as info

    icon = Path(workpath, "icon.ico")
    Image.open(RESOURCES / "icon.png").save(icon)
    numbers = (*Version(__version__).release, 0)
    texts = {
        "ProductName": "emilab",
        "FileDescription": "emilab",
        "ProductVersion": __version__,
        "FileVersion": __version__,
    }
    table = info.StringTable("040904B0", [info.StringStruct(*pair) for pair in texts.items()])
    parts = [info.StringFileInfo([table]), info.VarFileInfo([info.VarStruct("Translation", [0x409, 0x4B0])])]
    return {"icon": str(icon), "version": info.VSVersionInfo(info.FixedFileInfo(numbers, numbers), parts)}


if sys.platform == "win32":
    details = windows_details()
    programs = [program("emilab", console=False, **details), program("emilab-cli", console=True, **details)]
else:
    programs = [program("emilab", console=sys.platform != "darwin")]

folder = COLLECT(*programs, files, name="emilab", upx=False)

if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="emilab.app",
        icon=str(RESOURCES / "icon.png"),
        bundle_identifier="org.emilab.emilab",
        version=__version__,
        info_plist={"CFBundleVersion": __version__, "NSRequiresAquaSystemAppearance": False},
    )
