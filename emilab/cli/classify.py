"""emilab classify: suggestions for files outside the project."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from emilab.cli.console import console, print_json_list, progress_bar
from emilab.cli.learning_options import EarlierOption, JsonOption, ProfileOption
from emilab.cli.read_options import PatternOption, ReferenceOption, with_read_options
from emilab.core.errors import EmilabError
from emilab.core.profile import Profile
from emilab.core.progress import Progress
from emilab.formats.reading import ReadOptions
from emilab.learn.model_file import MODEL_SUFFIX
from emilab.learn.parallel import Cores
from emilab.learn.training import notes
from emilab.learn.training.run import TrainingRun
from emilab.learn.training.trainer import Trainer
from emilab.project.project import Project
from emilab.workflows.importing.plan import look_through, plan_entries
from emilab.workflows.importing.settings import ImportSettings
from emilab.workflows.training.classifying import Failed, classify_files, suggestion_text
from emilab.workflows.training.model_files import read_model
from emilab.workflows.training.models import earlier_of
from emilab.workflows.training.runs import requests_for


@with_read_options
def classify(
    source: Annotated[
        Path, typer.Argument(metavar="PROJECT|MODEL", help="A project's folder, or a model file.")
    ],
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Signal files or folders.")],
    options: ReadOptions,
    method: Annotated[str | None, typer.Option(metavar="M", help="The project's own unless given.")] = None,
    profile: ProfileOption = None,
    learn_from: EarlierOption = None,
    pattern: PatternOption = "",
    reference: ReferenceOption = "",
    as_json: JsonOption = False,
) -> None:
    """Suggest the classes of each signal of files that are not in the project."""
    errors, failed = console(stderr=True), False
    with progress_bar("Classifying") as progress:
        batch = look_through(paths, progress)
        if not batch.files:
            raise EmilabError(
                " ".join([f"There is no signal file in {', '.join(map(str, paths))}.", *batch.passed_over])
            )
        settings, runs = batch.completed(ImportSettings(options, pattern=pattern, reference=reference)), {}
        if source.suffix.lower() == MODEL_SUFFIX and not source.is_dir():
            if method or learn_from:
                raise EmilabError(
                    "A model file is already trained: --method and --learn-from need a project."
                )
            models = [read_model(source)[0]]
            if profile not in (None, models[0].profile):
                raise EmilabError(f"{source.name} is a model for {models[0].profile} recordings.")
        else:
            runs = _runs(source, method, profile, learn_from or [], progress)
            models = [model for run in runs.values() if (model := run.model(run.scopes.recordings))]
        for note in (*(each for run in runs.values() for each in notes.unusable(run)), *batch.passed_over):
            errors.print(note)
        if not models:
            raise EmilabError("The project has no model yet. Label recordings of two classes or more.")

        def rows() -> Iterator[dict[str, Any]]:
            nonlocal failed
            entries, cores = plan_entries(batch, settings), Cores.available(beside_window=False)
            for row in classify_files(
                models,
                entries,
                settings,
                cores,
                progress,
                lambda name, scope: runs[name].classifier(scope) if runs else None,
            ):
                if isinstance(row, Failed):
                    failed = True
                    errors.print(f"emilab: {row.path}: {row.cause}")
                else:
                    yield row

        if as_json:
            print_json_list(rows())
        else:
            for row in rows():
                console().print(_line(row))
    if failed:
        raise typer.Exit(1)


def _runs(
    folder: Path, method: str | None, profile: Profile | None, learn_from: list[Path], progress: Progress
) -> dict[Profile, TrainingRun]:
    with Project.open(folder) as project:
        snapshot, earlier = project.snapshot, earlier_of(project, learn_from)
    trainer = Trainer(project.cache, Cores.available(beside_window=False))
    start = trainer.start if method else trainer.best
    runs = (
        start(snapshot, each, progress, earlier) for each in requests_for(snapshot, method, profile, earlier)
    )
    return {run.base.profile: run for run in runs}


def _line(row: dict[str, Any]) -> str:
    where = row["file"] + (f" [{row['part']}]" if row["part"] else "") + f"  channel {row['channel']}"
    return f"{where}  {suggestion_text(row)}"
