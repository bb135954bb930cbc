"""Runs a command, and brings its errors to the user."""

import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from emilab import __version__
from emilab.cli import COMMANDS
from emilab.cli.terminal import ending_cleanly, shown_as_text
from emilab.core.errors import EmilabError

_HELP = """Review, label and classify EMI and partial-discharge recordings.

`emilab [PROJECT | PATH...]` opens the window, and `emilab demo` opens it on simulated recordings."""


def run(arguments: Sequence[str]) -> int:
    """Return the exit code."""
    with ending_cleanly(), shown_as_text():
        return _run(arguments)


def _run(arguments: Sequence[str]) -> int:
    if arguments[0] == "--version":
        print(f"emilab {__version__}")
        return 0
    app = typer.Typer(help=_HELP, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(lambda: None)
    # Only the command that runs is imported, so none waits for another's libraries.
    for name in [arguments[0]] if arguments[0] in COMMANDS else COMMANDS:
        app.command(name)(getattr(import_module(f"emilab.cli.{name}"), name))
    try:
        app(list(arguments), prog_name="emilab")
    except EmilabError as error:
        print(f"emilab: {error}", file=sys.stderr)
        return 1
    except SystemExit as ended:
        return int(ended.code or 0)
    return 0
