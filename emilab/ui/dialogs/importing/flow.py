"""The window's side of importing: work in the background, and a dialog only where something must be asked."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QAbstractButton, QDialog, QMessageBox, QPushButton, QWidget

from emilab.core.errors import Cancelled, EmilabError
from emilab.core.progress import Progress
from emilab.formats.labels.table import LabelTable
from emilab.formats.options import NeedsOption
from emilab.project.project import Project
from emilab.ui.dialogs.importing.notice import ImportNotice
from emilab.ui.dialogs.importing.options import ImportDialog
from emilab.ui.dialogs.importing.question import QuestionDialog
from emilab.ui.dialogs.merge import MergeDialog
from emilab.ui.jobs import Job, Jobs, message_for
from emilab.ui.plain import message_box
from emilab.workflows.assets.names import NearDuplicate, join, keep_apart
from emilab.workflows.importing.batch import Import, ImportOutcome
from emilab.workflows.importing.classes import UnknownClasses
from emilab.workflows.importing.labels import read_labels
from emilab.workflows.importing.plan import (
    Batch,
    first_channel_names,
    free_bytes,
    look_through,
    plan_entries,
    size_text,
)
from emilab.workflows.importing.settings import ImportSettings
from emilab.workflows.importing.tree import tree_pattern
from emilab.workflows.merging import MergePreview, apply_merge, preview_merge


class _Work(NamedTuple):
    title: str
    run: Callable[[Progress], Any]


class _Raised(NamedTuple):
    error: EmilabError


_Steps = Generator[_Work | QDialog, Any, Any]
"""An import, written in order. It yields work to get its result, or a dialog to learn if it was accepted."""


class ImportFlow(QObject):
    """Imports run one after another, so a table finds the recordings that were dropped before it.

    Progress and cancelling go through `jobs`. Failures and offers float over `window` by themselves.
    Call `close` before the project is closed.
    """

    committed = Signal()
    """Recordings or labels have arrived in `project.snapshot`. Several times a second during an import."""
    finished = Signal(str)
    """One import has ended. A line for the status bar."""
    _committed_by_worker = Signal()

    def __init__(self, project: Project, jobs: Jobs, window: QWidget) -> None:
        super().__init__(window)
        self._project, self._jobs, self._window = project, jobs, window
        self._queue: deque[_Steps] = deque()
        self._job: Job | None = None
        self.dialog: QDialog | None = None
        self.notice = ImportNotice(window)
        self.notice.offer_accepted.connect(lambda tables: self._enqueue(self._importing([], tables)))
        self._committed_by_worker.connect(self._pass_on_commit, Qt.ConnectionType.QueuedConnection)
        jobs.changed.connect(self._notice_cancelling)

    @property
    def busy(self) -> bool:
        return bool(self._queue)

    def start(self, paths: Sequence[Path]) -> None:
        """For a drop or Open: signal files, folders, label tables and Audacity tracks."""
        self._enqueue(self._importing(list(paths), []))

    def start_with_options(self, paths: Sequence[Path]) -> None:
        self._enqueue(self._importing(list(paths), [], ImportSettings()))

    def import_labels(self, path: Path) -> None:
        """A table of labels or details, an Audacity track, or a folder of tracks."""
        self._enqueue(self._importing([], [path]))

    def merge_table(self, path: Path) -> None:
        """Someone else's label table."""
        self._enqueue(self._merging(path))

    def close(self) -> None:
        """Stops at once and says nothing more. `jobs.close` waits for the work to end."""
        self._queue.clear()
        if self._job:
            self._job.cancel()
        if self.dialog:
            self.dialog.reject()
        self.notice.hide()
        self.notice.deleteLater()

    def _importing(
        self, paths: list[Path], table_paths: list[Path], proposed: ImportSettings | None = None
    ) -> _Steps:
        """Yield the steps of an import. With `proposed` settings, the options are shown first."""
        batch, room = yield _Work("Looking at the files", partial(self._look, paths, table_paths))
        settings = ImportSettings()
        if proposed and (batch.files or batch.tables):
            proposed = replace(proposed, pattern=proposed.pattern or tree_pattern(batch.files))
            names = yield _Work("Looking at the files", lambda _: first_channel_names(batch))
            options = ImportDialog(batch, proposed, names, room, self._window)
            if not (yield options):
                return None
            settings = options.settings
        elif batch.is_large and not (yield self._question(f"Import {batch.description}?\n{room}", "Import")):
            return None
        settings = batch.completed(settings)
        work = yield _Work(
            "Importing", lambda _: Import(self._project, plan_entries(batch, settings), settings)
        )
        copying = _Work(
            "Importing", partial(work.copy, on_commit=self._committed_by_worker.emit, asking=True)
        )
        while question := (yield copying):
            asking = QuestionDialog(question, len(work.waiting), self._window)
            if (yield asking):
                work.answer(question, asking.answer)
        outcome: ImportOutcome = work.outcome
        self.notice.withdraw_offer(batch.tables)
        try:
            tables = yield from self._reading_tables(batch.tables, work)
            yield from self._labelling(partial(work.label, tables))
            yield from self._comparing_names(work)
        except Cancelled:
            outcome.cancelled = True
        except EmilabError as error:
            outcome.refusals.append(str(error))
        if not (batch.files or batch.tables or batch.offered):
            outcome.refusals.append(" ".join(["There is no signal file to add.", *batch.passed_over]))
        else:
            outcome.remarks += batch.passed_over
        if outcome.cancelled:
            return outcome, []
        if proposed or not (yield _Work("Importing", lambda _: work.tree_pattern(batch))):
            return outcome, batch.offered
        return outcome, batch.offered, lambda: self._enqueue(self._importing(paths, [], work.settings))

    def _reading_tables(self, paths: Sequence[Path], work: Import) -> _Steps:
        tables: list[LabelTable] = []
        waiting = list(paths)
        while waiting:
            try:
                tables += yield _Work(
                    "Reading labels", lambda _: read_labels(waiting[0], work.settings.read.encoding)
                )
            except NeedsOption as question:
                if (yield (asking := QuestionDialog(question, len(waiting), self._window))):
                    work.answer(question, asking.answer)
                    continue
                work.outcome.refusals.append(f"{waiting[0].name}: {question.cause}")
            except Cancelled:
                raise
            except EmilabError as error:
                work.outcome.refusals.append(str(error))
            del waiting[0]
        return tables

    def _comparing_names(self, work: Import) -> _Steps:
        while pairs := (yield _Work("Importing", lambda _: work.near_duplicates())):
            box = self._question(pairs[0].question, "The same", "Decide later")
            different = box.addButton("Different", QMessageBox.ButtonRole.YesRole)
            # It may come up while the expert labels, and a stray Enter must rename nothing.
            box.setDefaultButton(cast(QPushButton, box.escapeButton()))
            clicked: list[QAbstractButton] = []
            box.buttonClicked.connect(clicked.append)
            if not (yield box):
                return
            yield _Work("Importing", partial(self._settle, pairs[0], different not in clicked))

    def _settle(self, pair: NearDuplicate, is_same: bool, _: Progress) -> None:
        text, edits = ("Join names", join) if is_same else ("Keep names apart", keep_apart)
        self._project.commit(text, edits(self._project.snapshot, pair))

    def _merging(self, path: Path) -> _Steps:
        def compare(progress: Progress, *, new_classes: bool) -> MergePreview:
            return preview_merge(self._project, path, progress, new_classes=new_classes)

        preview = yield from self._labelling(compare)
        if not (yield MergeDialog(preview, self._window)):
            return None
        yield _Work("Merging", partial(apply_merge, self._project, preview))
        return ImportOutcome(merged=path.name, refusals=list(preview.problems)), []

    def _labelling(self, label: Callable[..., object]) -> _Steps:
        try:
            return (yield _Work("Importing labels", partial(label, new_classes=False)))
        except UnknownClasses as unknown:
            text = f"{unknown.cause}\n\nAdd as new classes? Otherwise no label is imported."
            if not (yield self._question(text, "Add and import")):
                raise EmilabError(f"No label was imported. {unknown.cause}") from unknown
        return (yield _Work("Importing labels", partial(label, new_classes=True)))

    def _look(self, paths: list[Path], tables: list[Path], progress: Progress) -> tuple[Batch, str]:
        batch = look_through(paths, progress, tables)
        free = free_bytes(batch, self._project.folder, self._project.snapshot)
        return batch, f"The project's disk has {size_text(free)} free."

    def _question(self, text: str, yes: str, no: str = "Cancel") -> QMessageBox:
        box = message_box(self._window, text)
        box.setIcon(QMessageBox.Icon.Question)
        box.setDefaultButton(box.addButton(yes, QMessageBox.ButtonRole.AcceptRole))
        box.setEscapeButton(box.addButton(no, QMessageBox.ButtonRole.RejectRole))
        return box

    def _enqueue(self, steps: _Steps) -> None:
        self._queue.append(steps)
        if len(self._queue) == 1:
            self._advance()

    def _advance(self, result: object = None) -> None:
        self._job = self.dialog = None
        if not self._queue:
            return
        steps = self._queue[0]
        try:
            step = steps.throw(result.error) if isinstance(result, _Raised) else steps.send(result)
        except StopIteration as ended:
            self._end(*(ended.value or (ImportOutcome(cancelled=True), [])))
        except Cancelled:
            self._end(ImportOutcome(cancelled=True), [])
        except EmilabError as error:
            self._end(ImportOutcome(refusals=[str(error)]), [])
        else:
            self._begin(step)

    def _begin(self, step: _Work | QDialog) -> None:
        if isinstance(step, QDialog):
            self.dialog = step
            step.accepted.connect(lambda: self._advance(True))
            step.rejected.connect(lambda: self._advance(False))
            step.open()
        else:
            self._job = self._jobs.start(partial(_attempt, step), self._advance, title=step.title)

    def _end(self, outcome: ImportOutcome, *offers: Any) -> None:
        """`offers` are the last arguments of `ImportNotice.tell`."""
        self._queue.popleft()
        if self._queue:
            self._advance()
        self.committed.emit()
        self.notice.tell(outcome.summary, outcome.problems(naming_flags=False), outcome.notes, *offers)
        self.finished.emit(outcome.summary)

    def _pass_on_commit(self) -> None:
        if self._queue:
            self.committed.emit()

    def _notice_cancelling(self) -> None:
        """A job that is cancelled before it starts never calls back."""
        job = self._job
        if job and job.progress.cancelled and job not in self._jobs.running:
            QTimer.singleShot(
                0, self, lambda: self._advance(_Raised(Cancelled())) if self._job is job else None
            )


def _attempt(work: _Work, progress: Progress) -> object:
    """Return the work's result, or its error, which is to be raised where the work was asked for."""
    try:
        return work.run(progress)
    except Exception as error:
        return _Raised(error if isinstance(error, EmilabError) else EmilabError(message_for(error)))
