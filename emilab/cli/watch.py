"""emilab watch: add and judge the captures that arrive in a folder."""

import json
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from emilab.cli.console import console
from emilab.cli.learning_options import JsonOption
from emilab.cli.read_options import with_import_options
from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.core.units import counted
from emilab.workflows.expert import open_as_expert
from emilab.workflows.importing.settings import ImportSettings
from emilab.workflows.watching.journal import Verdict
from emilab.workflows.watching.options import ALARM_AFTER, PHASES, WatchOptions
from emilab.workflows.watching.watcher import Watcher, WatchListener, verdict_line

ALARM_EXIT_CODE = 3


@with_import_options
def watch(
    project: Annotated[Path, typer.Argument(metavar="PROJECT", help="The project's folder.")],
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where the captures arrive.")],
    settings: ImportSettings,
    once: Annotated[
        bool, typer.Option("--once", help=f"Take what is there and end, with {ALARM_EXIT_CODE} on an alarm.")
    ] = False,
    phases: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help=f"A capture's files, with {{phase}}. {PHASES} at first."),
    ] = None,
    alarm_after: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help=f"Harmful captures in a row. {ALARM_AFTER} at first."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Add and judge each capture that arrives in a folder. The options are remembered for that folder."""

    def show(verdict: Verdict) -> None:
        print(
            json.dumps(verdict.fields | {"in_a_row": verdict.in_a_row}) if as_json else verdict_line(verdict),
            flush=True,
        )

    def warn(text: str) -> None:
        console(stderr=True).print(f"emilab: {text}")

    if not folder.is_dir():
        raise EmilabError(f"There is no folder named {folder}.")
    listener = WatchListener(show, lambda text: warn(f"ALARM {text}"), warn)
    with (
        open_as_expert(project) as opened,
        closing(Watcher(opened, folder, WatchOptions(settings, phases, alarm_after), listener)) as watcher,
    ):
        if not once:
            watcher.run(Progress())
        watcher.run_once(Progress())
        if waiting := watcher.arrivals.incomplete:
            warn(f"Waiting for more phases of {counted(len(waiting), 'capture')}, such as {waiting[0].name}.")
        if watcher.alarmed or watcher.has_unjudged:
            raise typer.Exit(ALARM_EXIT_CODE if watcher.alarmed else 1)
