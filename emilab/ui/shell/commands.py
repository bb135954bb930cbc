"""The menu commands that need a dialog or a background job. The largest dialogs load on first use."""

from collections.abc import Callable
from pathlib import Path

from emilab.core.units import counted
from emilab.learn.results import Suggestions
from emilab.ui.controls import DeleteWhenDone
from emilab.ui.dialogs.choosing import ask_text, choose_files, choose_folder, confirm
from emilab.ui.dialogs.classes import ClassesDialog
from emilab.ui.dialogs.compare import CompareDialog
from emilab.ui.dialogs.details import DetailsDialog
from emilab.ui.dialogs.model import EarlierDialog, OptionsDialog
from emilab.ui.dialogs.saving import SavingDialog
from emilab.ui.dialogs.thresholds import AcceptDialog, TriageDialog
from emilab.ui.plain import message_box
from emilab.ui.review.page import ReviewPage
from emilab.workflows import merging
from emilab.workflows.agreement import agreements
from emilab.workflows.importing.plan import size_text
from emilab.workflows.review import details
from emilab.workflows.review.bulk import accept_in_bulk, flagged_places
from emilab.workflows.review.filtering import Filter
from emilab.workflows.review.queue import Shortlist
from emilab.workflows.review.state import NothingToDo
from emilab.workflows.training.runs import chosen_request

_KAPPA = "Kappa is 1 for full agreement, and 0 for no more than chance would give."
_TABLES = "Label tables and tracks (*.csv *.tsv *.txt *.xlsx *.parquet);;All files (*)"


def import_labels(bench: ReviewPage) -> None:
    def import_each(paths: list[Path]) -> None:
        for path in paths:
            bench.imports.import_labels(path)

    choose_files(bench, "Import labels", import_each, _TABLES)


def merge_table(bench: ReviewPage) -> None:
    choose_files(
        bench,
        "Merge a colleague's labels",
        lambda paths: bench.imports.merge_table(paths[0]),
        _TABLES,
        one=True,
    )


def choose_project_to_merge(bench: ReviewPage) -> None:
    choose_folder(
        bench, "Merge another project", lambda other: merge_project(bench, other), bench.project.folder.parent
    )


def merge_project(bench: ReviewPage, other: Path) -> None:
    def done(merged: merging.Merged) -> None:
        bench.show_outcome(merged.summary)
        message_box(bench, merged.summary).open()

    project = bench.project
    bench.jobs.start(lambda progress: merging.merge(project, other, progress), done, title="Merging")


def export(bench: ReviewPage) -> None:
    from emilab.ui.dialogs.export import ExportDialog

    _open_saving(bench, ExportDialog(bench.project, bench.jobs, bench.review.queue.ids, bench))


def report(bench: ReviewPage) -> None:
    from emilab.ui.dialogs.report import ReportDialog

    if bench.review.blind:
        raise NothingToDo("The report shows everyone's labels. Turn off Label ▸ Blind mode first.")
    _open_saving(bench, ReportDialog(bench.project, bench.jobs, bench.training.current_results(), bench))


def edit_details(bench: ReviewPage) -> None:
    if infos := bench.review.selected_infos:
        dialog, revision = (
            DetailsDialog(bench.project, infos, bench.review.place, bench),
            bench.project.snapshot.revision,
        )
        dialog.finished.connect(lambda: bench.show_last_step(revision))
        dialog.open()


def edit_classes(bench: ReviewPage) -> None:
    dialog = ClassesDialog(bench.project, bench.profile, bench)
    revision = bench.project.snapshot.revision
    dialog.changed.connect(lambda: bench.show_last_step(revision))
    dialog.open()


def set_removed(bench: ReviewPage, removed: bool) -> str:
    infos = [info for info in bench.review.selected_infos if info.removed != removed]
    if not infos:
        raise NothingToDo("Nothing to remove." if removed else "Select recordings under the filter Removed.")
    return details.set_removed(bench.project, infos, removed, bench.review.place)


def purge(bench: ReviewPage) -> None:
    project = bench.project

    def ask(purgeable: tuple[int, int]) -> None:
        count, size = purgeable
        if not count:
            bench.status.say("No removed recording takes up any space.")
            return
        question = (
            f"Delete the project's copies of {counted(count, 'removed recording')}, to free {size_text(size)}?\n\n"
            "This cannot be undone. Your original files are not touched, and adding one again brings its labels back."
        )
        freed = f"Freed {size_text(size)}."
        confirm(
            bench,
            question,
            "Purge",
            lambda: bench.jobs.start(
                lambda _: project.purge(), lambda _: bench.status.say(freed), title="Purging"
            ),
        )

    bench.jobs.start(lambda _: details.purgeable(project), ask)


def name_expert(bench: ReviewPage) -> None:
    def rename(typed: str) -> None:
        if name := " ".join(typed.split()):
            bench.project.expert = bench.preferences.expert = name
            bench.preferences.save()
            bench.do(bench.review.arrange)

    ask_text(bench, "Expert", "Labels from now on carry this name:", bench.project.expert, rename)


def toggle_blind(bench: ReviewPage) -> None:
    bench.review.blind = bench.preferences.blind = not bench.review.blind
    bench.preferences.save()
    bench.review.arrange(wanted=bench.review.queue.filter)


def show_agreement(bench: ReviewPage) -> None:
    def show(texts: list[str]) -> None:
        message_box(
            bench, "\n\n".join([*texts, _KAPPA]) if texts else "No signal has labels of two experts yet."
        ).open()

    snapshot = bench.project.snapshot
    bench.jobs.start(lambda _: [pair.text for pair in agreements(snapshot)], show)


def model_options(bench: ReviewPage) -> None:
    OptionsDialog(chosen_request(bench.project.snapshot, bench.profile), bench.choose_request, bench).open()


def earlier_projects(bench: ReviewPage) -> None:
    def learn_from(folders: list[Path]) -> None:
        bench.preferences.learns_from[bench.key] = [str(folder) for folder in folders]
        bench.preferences.save()
        bench.training.learn_from(folders)
        bench.refresh()

    EarlierDialog(bench.project.folder, bench.training.earlier, learn_from, bench).open()


def compare_methods(bench: ReviewPage) -> None:
    profile = bench.profile
    CompareDialog(
        bench.project,
        bench.jobs,
        profile,
        bench.training.earlier,
        lambda name: bench.choose_method(name, profile),
        bench,
    ).show()


def triage(bench: ReviewPage) -> None:
    suggestions = _suggestions(bench)

    def list_flagged(threshold: float) -> None:
        flagged = Shortlist(f"Harmful at {threshold:.0%} or more", flagged_places(suggestions, threshold))
        bench.do(lambda: bench.review.arrange(order=("harmful", False), shortlist=flagged))

    TriageDialog(suggestions, list_flagged, bench).open()


def accept_many(bench: ReviewPage) -> None:
    queue, project = bench.review.queue, bench.project
    listed = set(queue.ids) if queue.shortlist or queue.filter != Filter() else None
    AcceptDialog(
        _suggestions(bench),
        project.snapshot.classes,
        listed,
        lambda preview: _in_background(bench, "Accepting", lambda: accept_in_bulk(project, preview)),
        bench,
    ).open()


def _suggestions(bench: ReviewPage) -> Suggestions:
    suggestions = bench.review.outlook.suggestions.get(bench.profile)
    if not (suggestions and suggestions.signals):
        raise NothingToDo(
            "This needs suggestions. They start once two classes have labels, and not in blind mode."
        )
    return suggestions


def _in_background(bench: ReviewPage, title: str, change: Callable[[], str]) -> None:
    bench.jobs.start(lambda _: change(), bench.show_outcome, title=title)


def _open_saving(bench: ReviewPage, dialog: SavingDialog) -> None:
    dialog.saved.connect(bench.status.say)
    dialog.finished.connect(bench.refresh)
    DeleteWhenDone(dialog, bench.jobs, lambda: dialog.running)
    dialog.open()
