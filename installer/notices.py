"""The licence notices of everything that a build really holds."""

import os
import platform
import re
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path

_LICENCE_FILE = re.compile(r"(?i)(licen[cs]e|copying|notice)(?!.*\.pyc?$)")
_QT = """emilab uses Qt and Qt for Python, unchanged, under the GNU Lesser General Public License 3, which follows.
They are separate files in the folders PySide6 and shiboken6, and you may replace them with your own builds.
Their sources: https://download.qt.io/official_releases/
The notices of the code inside Qt, such as ICU: https://doc.qt.io/qt-6/licenses-used-in-qt.html"""

Notice = tuple[str, list[str]]


def gather(sources: Iterable[str]) -> str:
    """`sources` are the files that went into the build."""
    bundled = {Path(source).resolve() for source in sources}
    notices = [_python(), *sorted(_distributions(bundled)), *_system_packages(bundled)]
    contents = "\n".join(f"  {title}" for title, _ in notices)
    parts = (f"{'=' * 79}\n{title}\n{'=' * 79}\n\n" + "\n\n".join(texts) for title, texts in notices)
    return "\n\n".join([f"emilab includes this software, under the licences below.\n\n{contents}", *parts])


def _python() -> Notice:
    folders = (Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix))
    licence = next(path for folder in folders for path in folder.glob("LICENSE*.txt"))
    return f"Python {platform.python_version()}", [_read(licence)]


def _distributions(bundled: set[Path]) -> Iterator[Notice]:
    packages = Path(sysconfig.get_path("purelib")).resolve()
    for distribution in metadata.distributions(path=[str(packages)]):
        files = {file: packages / file for file in distribution.files or ()}
        if distribution.name == "emilab" or bundled.isdisjoint(files.values()):
            continue
        texts = [
            _read(path)
            for file, path in files.items()
            if _LICENCE_FILE.match(file.name) or file.parts[1:2] == ("licenses",)
        ]
        if distribution.name == "PySide6_Essentials":
            texts = [_QT, *_gnu_licences()]
        elif distribution.name.startswith(("PySide6", "shiboken6")):
            texts = ["Part of Qt for Python. See PySide6_Essentials."]
        if not texts:
            raise SystemExit(f"{distribution.name} comes with no licence text. Give it one in {__file__}.")
        yield f"{distribution.name} {distribution.version}", list(dict.fromkeys(texts))


def _gnu_licences() -> list[str]:
    """Qt's wheels hold no licence text."""
    folder = Path(os.environ.get("EMILAB_GNU_LICENCES", "/usr/share/common-licenses"))
    paths = [folder / "LGPL-3", folder / "GPL-3"]
    if not all(path.is_file() for path in paths):
        raise SystemExit(
            "Save the GNU licences as LGPL-3 and GPL-3 in a folder, and name it in EMILAB_GNU_LICENCES."
        )
    return [_read(path) for path in paths]


def _system_packages(bundled: set[Path]) -> Iterator[Notice]:
    """The libraries taken from a Debian or Ubuntu machine, and the common licences that they refer to."""
    if sys.platform != "linux":
        return
    libraries = [path for path in bundled if path.is_relative_to("/usr/lib") and ".so" in path.name]
    if not libraries:
        return
    # A package may list its file under /lib, which is a link to /usr/lib.
    patterns = [f"*/{path.relative_to('/usr')}" for path in libraries]
    owners = subprocess.check_output(["dpkg-query", "--search", *patterns], text=True)
    common: set[str] = set()
    for package in sorted(set(re.findall(r"(?m)^([^\s:,]+)[:,]", owners))):
        text = _read(Path("/usr/share/doc", package, "copyright"))
        common.update(re.findall(r"/usr/share/common-licenses/[\w.-]*\w", text))
        yield package, [text]
    for path in filter(Path.is_file, map(Path, sorted(common))):
        yield str(path), [_read(path)]


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace").strip()
