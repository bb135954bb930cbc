"""The exports that come from the project's model: the model itself, and its verdicts."""

from pathlib import Path

from emilab.core.errors import EmilabError
from emilab.core.profile import PROFILES
from emilab.core.progress import Progress
from emilab.core.units import counted
from emilab.formats.spreadsheet import Cell, write_table
from emilab.workflows.export.dataset import ExportSelection
from emilab.workflows.training.classifying import described
from emilab.workflows.training.model_files import exported_model
from emilab.workflows.training.models import project_predictions, project_run

_WHERE = ("site", "asset", "point", "time", "file", "recording_id", "channel", "signal")


def write_model(choice: ExportSelection, draft: Path, progress: Progress) -> str:
    snapshot = choice.snapshot
    profiles = {info.profile for info in choice.recordings if info.id in snapshot.labels}
    if len(profiles) > 1:
        raise EmilabError("A model file holds one profile. Give --profile emi or --profile line.")
    run = project_run(
        choice.project, min(profiles, default=choice.recordings[0].profile), progress, choice.method
    )
    model, content = exported_model(run, snapshot, with_examples=choice.examples)
    draft.write_bytes(content)
    examples = f" and {counted(len(model.specimens), 'confirmed example')}" * choice.examples
    return f"the model of all labels, with {counted(len(model.classes), 'class')}{examples},"


def write_verdicts(choice: ExportSelection, draft: Path, progress: Progress) -> str:
    rows: list[list[Cell]] = []
    for profile in PROFILES:
        if infos := [info for info in choice.recordings if info.profile == profile]:
            found = project_predictions(choice.project, profile, progress)
            for info, channel in ((one, channel) for one in infos for channel in one.channels):
                fields = described(
                    found.of(info.id, channel) or found.why_none(info.id, channel), found.classes
                )
                fields["sources"] = " + ".join(each["label"] for each in fields["sources"])
                where = [getattr(info.details, name) for name in _WHERE[:4]]
                rows.append(
                    [*where, info.title, info.id, channel, info.signals[channel].name, *fields.values()]
                )
    write_table(draft, [*_WHERE, *described("", ())], rows)
    return f"the verdicts on {counted(len(rows), 'signal')}"
