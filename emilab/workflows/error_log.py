"""The log of unexpected errors, in the user's data folder."""

import logging
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

from emilab import __version__
from emilab.workflows.preferences import data_folder


def log_path() -> Path:
    return data_folder() / "emilab.log"


def start_logging() -> None:
    """Errors also go to standard error."""
    terminal = logging.StreamHandler()
    terminal.setLevel(logging.ERROR)
    logging.getLogger().addHandler(terminal)
    with suppress(OSError):
        data_folder().mkdir(parents=True, exist_ok=True)
        handler = RotatingFileHandler(log_path(), maxBytes=500_000, backupCount=1, encoding="utf-8")
        handler.setFormatter(logging.Formatter(f"%(asctime)s emilab {__version__} %(levelname)s %(message)s"))
        logging.getLogger().addHandler(handler)
        logging.captureWarnings(True)


def read_log() -> str:
    return log_path().read_text(encoding="utf-8", errors="replace") if log_path().is_file() else ""
