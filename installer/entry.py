"""The first code of the packaged app, and of each of its helper processes."""

import os
import sys

from emilab.__main__ import main


def supply_streams() -> None:
    """A windowed Windows program has none, and libraries write to them all the same."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: PTH123, SIM115


def hide_libraries_from_other_programs() -> None:
    """A file manager or browser that emilab starts would otherwise load emilab's Qt in place of its own."""
    for name in ("LD_LIBRARY_PATH", "QT_PLUGIN_PATH", "QML2_IMPORT_PATH"):
        os.environ.pop(name, None)
    if (original := os.environ.pop("LD_LIBRARY_PATH_ORIG", None)) is not None:
        os.environ["LD_LIBRARY_PATH"] = original
    # So a helper process sets the search path up again for itself.
    os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"


if __name__ == "__main__":
    supply_streams()
    if sys.platform == "linux":
        hide_libraries_from_other_programs()
    main()
