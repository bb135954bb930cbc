"""What goes into the packaged app, and what stays out."""

import re
import sys
from collections.abc import Iterable
from pathlib import Path, PurePath

ROOT = Path(__file__).resolve().parents[1]

# pyqtgraph imports these by name.
UNSEEN_IMPORTS = ("PySide6.QtOpenGL", "PySide6.QtOpenGLWidgets")
# Libraries offer these or import them if they can, and the app uses none.
LEFT_OUT_MODULES = (
    # Only the Python API gives DataFrames.
    "pandas",
    *("tkinter", "setuptools", "pkg_resources", "wheel"),
    *("PIL.AvifImagePlugin", "PIL.WebPImagePlugin", "PIL._avif", "PIL._webp", "PIL.ImageTk", "PIL.ImageQt"),
    *("pyarrow.flight", "pyarrow._flight", "pyarrow._s3fs", "pyarrow._gcsfs", "pyarrow._azurefs"),
    *(
        "pyqtgraph.examples",
        "pyqtgraph.opengl",
        "PySide6.QtNetwork",
        "PySide6.QtTest",
        "PySide6.QtUiTools",
        "readline",
    ),
)
# Qt draws by itself on a desktop, and needs no picture formats but PNG, SVG and JPEG.
_UNUSED_QT_PLUGIN = re.compile(
    r"^(egldeviceintegrations|generic|xcbglintegrations|wayland-graphics-integration-\w+)/"
    r"|^imageformats/(?!(lib)?q(svg|jpeg))"
    r"|/(lib)?q(eglfs|linuxfb|minimal|vkkhrdisplay|vnc|direct2d|gtk3|tvirtualkeyboard)[^/]*$"
)
_UNUSED_FILE = re.compile(
    r"PySide6/(Qt/)?translations/|PySide6/opengl32sw|sklearn/datasets/"
    r"|matplotlib/mpl-data/(sample_data|images|fonts/(afm|pdfcorefonts))/|.*\.(pyx|pxd|pxi|tp|h|c|cpp|lib|a)$"
    # These must match the computer's own C library, drivers and fonts, and every Linux desktop has them.
    r"|lib(mvec|stdc\+\+|gcc_s|fontconfig|freetype|png16|X11|X11-xcb)\.so"
)


def own_modules() -> list[str]:
    """All of them, since commands, readers and methods are imported by name."""
    paths = (path.relative_to(ROOT).with_suffix("") for path in (ROOT / "emilab").rglob("*.py"))
    return sorted(".".join(path.parts).removesuffix(".__init__") for path in paths)


def used_qt_plugins(plugins: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """For the hooks: a plugin that is dropped there takes the libraries that it links with it."""
    return [
        plugin for plugin in plugins if not _UNUSED_QT_PLUGIN.search("/".join(PurePath(plugin[0]).parts[-2:]))
    ]


def used_files(entries: Iterable[tuple[str, str, str]]) -> list[tuple[str, str, str]]:
    """Each entry is PyInstaller's: the name in the folder, the source and the kind."""
    used = (entry for entry in entries if not _UNUSED_FILE.match(PurePath(entry[0]).as_posix()))
    return [
        (name, _own_library(name) or source, kind) if kind == "BINARY" else (name, source, kind)
        for name, source, kind in used
    ]


def _own_library(name: str) -> str:
    """Return the path of Python's own copy, if it has one: its modules may need a newer one than the system's."""
    path = Path(sys.base_prefix, "lib", name)
    return str(path) if path.is_file() else ""
