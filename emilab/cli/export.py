"""emilab export: a project's labels, or a dataset made from them."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from emilab.cli.console import console, progress_bar
from emilab.core.errors import EmilabError
from emilab.core.profile import PROFILES, Profile, find_class
from emilab.core.snapshot import Snapshot
from emilab.learn.catalog import find_method
from emilab.project.project import Project
from emilab.workflows.export import exporters as exporting
from emilab.workflows.review.filtering import Filter, matching

_State = Literal["all", "unlabelled", "labelled", "unsure", "mixed", "disputed", "bulk"]


def export(
    project: Annotated[Path, typer.Argument(metavar="PROJECT", help="The project's folder.")],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The file or folder to write.")],
    format_name: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help=f"One of {', '.join(exporting.EXPORTERS)}. Unless given, labels, or what OUT's ending says.",
        ),
    ] = None,
    method: Annotated[str, typer.Option(metavar="M", help="Whose features or model to export.")] = "",
    segment_length: Annotated[
        int | None, typer.Option(metavar="SAMPLES", help="For npz, mat and pictures.")
    ] = None,
    profile: Annotated[Profile | None, typer.Option(help="Only recordings of this profile.")] = None,
    site: Annotated[str, typer.Option(metavar="NAME", help="Only recordings of this site.")] = "",
    asset: Annotated[str, typer.Option(metavar="NAME", help="Only recordings of this asset.")] = "",
    class_name: Annotated[
        str, typer.Option("--class", metavar="NAME", help="Only recordings with a label of this class.")
    ] = "",
    state: Annotated[_State, typer.Option(help="Only recordings in this state.")] = "all",
    search: Annotated[str, typer.Option(metavar="WORDS", help="Only what the window's search finds.")] = "",
    examples: Annotated[
        bool, typer.Option("--examples", help="Put confirmed examples in a model file.")
    ] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Replace an earlier export.")] = False,
) -> None:
    """Export the labels, a dataset with folds and a card, or the model. The project may be open meanwhile."""
    exporter = exporting.find_exporter(format_name, out)
    for option, given in (
        ("method", bool(method)),
        ("segment_length", segment_length is not None),
        ("examples", examples),
    ):
        if given and option not in exporter.options:
            takers = ", ".join(item.name for item in exporting.EXPORTERS.values() if option in item.options)
            raise EmilabError(
                f"--{option.replace('_', '-')} goes with --format {takers}, not {exporter.name}."
            )
    profile = profile or (find_method(method).profile if method else None)
    with Project.open(project, read_only=True) as opened, progress_bar("Exporting") as progress:
        snapshot = opened.snapshot
        filters = [
            Filter(search, state, profile, class_id, site, asset)
            for class_id in _class_ids(snapshot, class_name)
        ]
        ids = {recording_id for wanted in filters for recording_id in matching(snapshot, wanted)}
        choice = exporting.choose(
            opened, ids, segment_length=segment_length, method=method, examples=examples, beside_window=False
        )
        saved = exporting.export(exporter, choice, out, progress, replace=replace)
    console().print("\n".join((saved.summary, *saved.cautions)))


def _class_ids(snapshot: Snapshot, name: str) -> list[str]:
    """Each profile may have a class of that name."""
    if not name:
        return [""]
    found = [item for profile in PROFILES if (item := find_class(snapshot.classes.values(), profile, name))]
    if not found:
        names = ", ".join(item.name for item in snapshot.classes.values() if item.active)
        raise EmilabError(f"The project has no class called “{name}”. It has {names}.")
    return [item.merged_into or item.id for item in found]
