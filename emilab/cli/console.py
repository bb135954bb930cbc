"""What every command shares: the progress bar and the two kinds of output."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from emilab.cli.terminal import escaped, shown_as_text
from emilab.core.progress import Progress


def console(*, stderr: bool = False) -> Console:
    """Prints users' text as it is, without reading markup into it."""
    return Console(
        stderr=stderr, color_system=None, markup=False, emoji=False, highlight=False, soft_wrap=True
    )


def print_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False))


def print_json_list(rows: Iterable[object]) -> None:
    """Print the rows as they come, as one list that is closed however the command ends."""
    print("[", end="")
    try:
        for number, row in enumerate(rows):
            sys.stdout.write(f"{',' if number else ''}\n{json.dumps(row, allow_nan=False)}")
    finally:
        print("\n]")


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """A bar on standard error, if that is a terminal."""
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
    )
    with (
        bars.Progress(
            *columns,
            bars.TimeRemainingColumn(),
            console=Console(file=getattr(sys.stderr, "raw", sys.stderr)),
            transient=True,
            disable=not sys.stderr.isatty(),
            redirect_stdout=sys.stdout.isatty(),
        ) as bar,
        shown_as_text(),
    ):
        task = bar.add_task(title, total=None)
        yield Progress(
            lambda done, total, text: bar.update(
                task, completed=done, total=total, description=escaped(text or title)
            )
        )
