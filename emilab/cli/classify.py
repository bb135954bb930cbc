"""emilab classify: suggestions for files outside the project."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from emilab.cli.console import console, progress_bar
from emilab.cli.learning_options import EarlierOption, JsonOption, ProfileOption, ProjectArgument
from emilab.cli.read_options import with_read_options
from emilab.core.errors import EmilabError
from emilab.core.snapshot import Snapshot
from emilab.core.units import counted
from emilab.formats.finding import find_signal_files
from emilab.formats.reading import ReadOptions
from emilab.learn.parallel import Cores
from emilab.project.project import Project
from emilab.workflows.training.classifying import Classified, Failed, classify_files
from emilab.workflows.training.runs import Trainer, open_earlier, requests_for


@with_read_options
def classify(
    project: ProjectArgument,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Signal files or folders.")],
    options: ReadOptions,
    method: Annotated[str | None, typer.Option(metavar="M", help="The project's own unless given.")] = None,
    profile: ProfileOption = None,
    learn_from: EarlierOption = None,
    as_json: JsonOption = False,
) -> None:
    """Suggest a class for each signal of files that are not in the project."""
    failures: list[Failed] = []

    def noting_failures(results: Iterable[Classified | Failed]) -> Iterator[Classified]:
        for result in results:
            if isinstance(result, Classified):
                yield result
            else:
                failures.append(result)
                console(stderr=True).print(f"emilab: {result.file.path}: {result.cause}")

    with Project.open(project) as opened, progress_bar("Classifying") as progress:
        snapshot, earlier = opened.snapshot, [open_earlier(folder) for folder in learn_from or ()]
        requests = requests_for(snapshot, method, profile, earlier)
        files, skipped = find_signal_files(paths, progress)
        if not files:
            raise EmilabError(f"There is no signal file in {', '.join(map(str, paths))}.")
        trainer = Trainer(opened.cache, Cores.available(beside_window=False))
        results = classify_files(trainer, snapshot, requests, files, options, progress, earlier)
        if skipped:
            example = f"{skipped[0].name}: {skipped[0].reason}"
            console(stderr=True).print(f"Skipped {counted(len(skipped), 'file')}, such as {example}.")
        rows = (_described(result, snapshot) for result in noting_failures(results))
        if as_json:
            _print_json_list(rows)
        else:
            for row in rows:
                console().print(_line(row))
    if failures:
        raise typer.Exit(1)


def _described(result: Classified, snapshot: Snapshot) -> dict[str, Any]:
    found = result.suggestion
    return {
        "file": str(result.file.path),
        "recording": result.recording,
        "part": result.part,
        "channel": result.channel,
        "label": found and snapshot.classes[found.class_id].name,
        "probability": found and round(found.probability, 6),
        "harmful_probability": found and round(found.harmful_probability, 6),
        "unlike": bool(found and found.unlike),
        "reason": result.reason or None,
    }


def _print_json_list(rows: Iterable[dict[str, Any]]) -> None:
    """Row by row, and closed even if the work is stopped."""
    print("[", end="")
    try:
        for number, row in enumerate(rows):
            print("," if number else "", json.dumps(row), sep="\n", end="", flush=True)
    finally:
        print("\n]")


def _line(row: dict[str, Any]) -> str:
    where = row["file"] + (f" [{row['part']}]" if row["part"] else "") + f"  channel {row['channel']}"
    if row["reason"]:
        return f"{where}  no suggestion: {row['reason']}"
    if row["unlike"]:
        return f"{where}  unlike anything labelled (nearest: {row['label']})"
    return f"{where}  {row['label']} {min(row['probability'], 0.99):.0%}"
