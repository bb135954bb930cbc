"""The menu commands that need a dialog or a background job. Slow modules load on first use, to keep the start quick."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from emilab.core.units import counted
from emilab.learn.results import Predictions
from emilab.ui.controls import DeleteWhenDone
from emilab.ui.dialogs import expert
from emilab.ui.dialogs.choosing import choose_files, choose_folder, confirm
from emilab.ui.dialogs.classes import ClassesDialog
from emilab.ui.dialogs.model import EarlierDialog, OptionsDialog
from emilab.ui.dialogs.thresholds import AcceptDialog, TriageDialog
from emilab.ui.plain import message_box
from emilab.workflows.agreement import agreements
from emilab.workflows.review import details
from emilab.workflows.review.bulk import accept_in_bulk, flagged_places
from emilab.workflows.review.changes import NothingToDo
from emilab.workflows.review.queue import Shortlist
from emilab.workflows.training.runs import chosen_request

if TYPE_CHECKING:
    from emilab.ui.dialogs.saving import SavingDialog
    from emilab.ui.shell.workspace import Workspace

_KAPPA = "Kappa is 1 for full agreement, and 0 for no more than chance would give."
_MODELS = "emilab models (*.emimodel)"
_TABLES = "Label tables and tracks (*.csv *.tsv *.txt *.xlsx *.parquet);;All files (*)"


def import_labels(workspace: Workspace) -> None:
    def import_each(paths: list[Path]) -> None:
        for path in paths:
            workspace.imports.import_labels(path)

    choose_files(workspace, "Import labels", import_each, _TABLES)


def merge_table(workspace: Workspace) -> None:
    choose_files(
        workspace,
        "Merge a colleague's labels",
        lambda paths: workspace.imports.merge_table(paths[0]),
        _TABLES,
        one=True,
    )


def choose_project_to_merge(workspace: Workspace) -> None:
    choose_folder(
        workspace,
        "Merge another project",
        lambda other: merge_project(workspace, other),
        workspace.project.folder.parent,
    )


def merge_project(workspace: Workspace, other: Path) -> None:
    from emilab.ui.dialogs.merge import offer_merge

    offer_merge(workspace, workspace.project, workspace.jobs, other, workspace.show_outcome)


def export(workspace: Workspace) -> None:
    from emilab.ui.dialogs.export import ExportDialog

    _open_saving(
        workspace, ExportDialog(workspace.project, workspace.jobs, workspace.review.queue.ids, workspace)
    )


def report(workspace: Workspace) -> None:
    from emilab.ui.dialogs.report import ReportDialog

    if workspace.review.blind:
        raise NothingToDo("The report shows everyone's labels. Turn off Label ▸ Blind mode first.")
    queue = workspace.review.queue
    listed = [queue.infos[key] for key in queue.ids] if queue.is_narrowed else None
    _open_saving(workspace, ReportDialog(workspace.project, workspace.jobs, listed, workspace))


def edit_details(workspace: Workspace) -> None:
    from emilab.ui.dialogs.details import DetailsDialog

    if infos := workspace.review.selected_infos:
        dialog = DetailsDialog(workspace.project, infos, workspace.review.place, workspace)
        revision = workspace.project.snapshot.revision
        dialog.finished.connect(lambda: workspace.show_last_step(revision))
        dialog.open()


def edit_classes(workspace: Workspace) -> None:
    dialog = ClassesDialog(workspace.project, workspace.review.profile, workspace)
    revision = workspace.project.snapshot.revision
    dialog.changed.connect(lambda: workspace.show_last_step(revision))
    dialog.open()


def set_removed(workspace: Workspace, removed: bool) -> str:
    infos = [info for info in workspace.review.selected_infos if info.removed != removed]
    if not infos:
        raise NothingToDo("Nothing to remove." if removed else "Select recordings under the filter Removed.")
    return details.set_removed(workspace.project, infos, removed, workspace.review.place)


def purge(workspace: Workspace) -> None:
    from emilab.workflows.importing.plan import size_text

    project = workspace.project

    def ask(purgeable: tuple[int, int]) -> None:
        count, size = purgeable
        if not count:
            workspace.status.say("No removed recording takes up any space.")
            return
        question = (
            f"Delete the project's copies of {counted(count, 'removed recording')}, to free {size_text(size)}?\n\n"
            "This cannot be undone. Your original files are not touched, and adding one again brings its labels back."
        )
        freed = f"Freed {size_text(size)}."
        confirm(
            workspace,
            question,
            "Purge",
            lambda: workspace.jobs.start(
                lambda _: project.purge(), lambda _: workspace.status.say(freed), title="Purging"
            ),
        )

    workspace.jobs.start(lambda _: details.purgeable(project), ask)


def name_expert(workspace: Workspace, name: str = "") -> None:
    def named() -> None:
        workspace.do(workspace.review.arrange)

    # Labels that are still on their way to the disk must be renamed too.
    workspace.finish_saving()
    expert.name_expert(workspace, workspace.project, workspace.preferences, workspace.jobs, named, name)


def toggle_lot(workspace: Workspace) -> None:
    workspace.review.hides_by_lot = workspace.preferences.hides_by_lot = not workspace.review.hides_by_lot
    workspace.preferences.save()


def toggle_blind(workspace: Workspace) -> None:
    workspace.review.blind = workspace.preferences.blind = not workspace.review.blind
    workspace.preferences.save()
    workspace.review.arrange(wanted=workspace.review.queue.filter)


def show_agreement(workspace: Workspace) -> None:
    def show(texts: list[str]) -> None:
        message_box(
            workspace, "\n\n".join([*texts, _KAPPA]) if texts else "No signal has labels of two experts yet."
        ).open()

    snapshot = workspace.project.snapshot
    workspace.jobs.start(lambda _: [pair.text for pair in agreements(snapshot)], show)


def model_options(workspace: Workspace) -> None:
    OptionsDialog(
        chosen_request(workspace.project.snapshot, workspace.review.profile),
        workspace.choose_request,
        workspace,
    ).open()


def earlier_projects(workspace: Workspace) -> None:
    def learn_from(folders: list[Path]) -> None:
        workspace.preferences.learns_from[workspace.key] = [str(folder) for folder in folders]
        workspace.preferences.save()
        workspace.training.learn_from(folders)
        workspace.refresh()

    EarlierDialog(workspace.project.folder, workspace.training.earlier, learn_from, workspace).open()


def take_files(workspace: Workspace, paths: Sequence[Path], *, with_options: bool = False) -> None:
    """Take suggestions from the model files, and import the rest."""
    from emilab.learn.model_file import MODEL_SUFFIX

    models = [path for path in paths if path.suffix.lower() == MODEL_SUFFIX]
    use_model_files(workspace, models)
    if rest := [path for path in paths if path not in models]:
        (workspace.imports.start_with_options if with_options else workspace.imports.start)(rest)


def use_model_files(workspace: Workspace, paths: Sequence[Path]) -> None:
    from emilab.workflows.training.model_files import use_model_file

    for path in paths:
        _in_background(workspace, "Reading the model", partial(use_model_file, workspace.project, path))


def choose_model_file(workspace: Workspace) -> None:
    choose_files(workspace, "Use a model file", partial(use_model_files, workspace), _MODELS, one=True)


def drop_model_file(workspace: Workspace) -> str:
    from emilab.workflows.training.model_files import forget_model_file

    profile = workspace.review.profile
    if not workspace.project.snapshot.settings.get(f"model/{profile}"):
        raise NothingToDo("No model file is in use for recordings of this kind.")
    forget_model_file(workspace.project, profile)
    return "Stop using the model file"


def compare_methods(workspace: Workspace) -> None:
    from emilab.ui.dialogs.compare import CompareDialog

    profile = workspace.review.profile
    CompareDialog(
        workspace.project,
        workspace.jobs,
        profile,
        workspace.training.earlier,
        lambda name: workspace.choose_method(name, profile),
        workspace,
    ).show()


def triage(workspace: Workspace) -> None:
    suggestions = _suggestions(workspace)

    def list_flagged(threshold: float) -> None:
        flagged = Shortlist(f"Harmful at {threshold:.0%} or more", flagged_places(suggestions, threshold))
        workspace.do(lambda: workspace.review.arrange(order=("harmful", False), shortlist=flagged))

    TriageDialog(suggestions, list_flagged, workspace).open()


def accept_many(workspace: Workspace) -> None:
    queue, project = workspace.review.queue, workspace.project
    listed = set(queue.ids) if queue.is_narrowed else None
    AcceptDialog(
        _suggestions(workspace),
        project.snapshot.classes,
        listed,
        lambda preview: _in_background(workspace, "Accepting", lambda: accept_in_bulk(project, preview)),
        workspace,
        {info.id for info in filter(workspace.review.visible.hides, project.snapshot.recordings.values())},
    ).open()


def _suggestions(workspace: Workspace) -> Predictions:
    suggestions = workspace.review.visible.suggestions.get(workspace.review.profile)
    if not (suggestions and suggestions.signals):
        raise NothingToDo(
            "This needs suggestions. They start once two classes have labels, and not in blind mode."
        )
    return suggestions


def _in_background(workspace: Workspace, title: str, change: Callable[[], str]) -> None:
    workspace.jobs.start(lambda _: change(), workspace.show_outcome, title=title)


def _open_saving(workspace: Workspace, dialog: SavingDialog) -> None:
    dialog.saved.connect(workspace.status.say)
    dialog.finished.connect(workspace.refresh)
    DeleteWhenDone(dialog, workspace.jobs, lambda: dialog.running)
    dialog.open()
