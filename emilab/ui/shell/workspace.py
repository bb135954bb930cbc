"""An open project: its two pages, the work that goes on behind them, and the one door for what the user asks."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from emilab.core.errors import EmilabError
from emilab.core.profile import Profile
from emilab.learn.results import Request
from emilab.project.database import DamagedProject
from emilab.project.project import Project
from emilab.ui.dialogs.choosing import confirm
from emilab.ui.dialogs.importing.flow import ImportFlow
from emilab.ui.jobs import Jobs
from emilab.ui.panels import layout_of, restore_layout, shrink_panels
from emilab.ui.review.advisor import Advisor
from emilab.ui.review.page import ReviewPage
from emilab.ui.shell.housekeeping import Housekeeping
from emilab.ui.shell.status_bar import StatusBar
from emilab.ui.shell.training import Training
from emilab.ui.shell.watching import Watching
from emilab.ui.theme import colour_classes
from emilab.workflows.preferences import Preferences
from emilab.workflows.review.changes import NothingToDo, WouldReplace
from emilab.workflows.review.queue import Shortlist
from emilab.workflows.review.state import Review
from emilab.workflows.training.runs import choose_request, chosen_request

if TYPE_CHECKING:
    from emilab.ui.assets.page import AssetsPage

_PREFETCHED = 2
# Training starts with seconds of imports, which must not come before the first waveform.
_FIRST_TRAINING_DELAY_MS = 400
_AFTER_PAINTING_MS = 20


class Workspace(QStackedWidget):
    refreshed = Signal()
    failed = Signal(str)
    damaged = Signal(object)
    _write_ended = Signal()

    def __init__(
        self, review: Review, preferences: Preferences, jobs: Jobs, status: StatusBar, window: QWidget
    ) -> None:
        super().__init__()
        self.review, self.preferences, self.jobs, self.status = review, preferences, jobs, status
        self.project: Project = review.project
        self._refusal = ""
        review.hides_by_lot = preferences.hides_by_lot
        if preferences.layout.get("list") == "tree":
            review.arrange(tree=True)
        review.saves.start(self._write_ended.emit)
        self.chores = Jobs(self, threads=2)
        self.imports = ImportFlow(self.project, jobs, window)
        self.watching = Watching(self.project, preferences, self.imports.notice, window)
        self.training = Training(
            self.project, list(map(Path, preferences.learns_from.get(self.key, ()))), self
        )
        self.advisor = Advisor(review, self.chores, self)
        self.housekeeping = Housekeeping(self.project, self.chores, self)
        self.page = ReviewPage(review, self.do)
        self.addWidget(self.page)
        restore_layout(self, preferences.layout)
        self._work_ahead = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._connect()
        self._work_ahead.start(_FIRST_TRAINING_DELAY_MS)
        self.refresh()
        status.show_saved(True)

    @cached_property
    def assets(self) -> AssetsPage:
        """The second page, which is built only after the first waveform has shown."""
        from emilab.ui.assets.page import AssetsPage

        page = AssetsPage(self.review, self.do)
        self.addWidget(page)
        restore_layout(page, self.preferences.layout)
        page.opened.connect(self.show_recording)
        return page

    @property
    def key(self) -> str:
        """The project's name in the preferences."""
        return str(self.project.folder)

    @property
    def idle(self) -> bool:
        """Everything is imported, trained and drawn."""
        working = self.imports.busy or self.jobs.running or self.chores.running or self._work_ahead.isActive()
        return (
            not (working or self.review.saves.waiting)
            and self.training.idle
            and self.advisor.idle
            and (self.currentWidget() is self.page or self.assets.idle)
            and self.page.views.is_idle()
        )

    @property
    def has_unsaved_note(self) -> bool:
        """A typed note is not on disk yet. Until it is, or is deleted, the selection stays."""
        return self.page.labels.note.isModified()

    def do(self, change: Callable[[], object] = lambda: None) -> None:
        """Run what the user asked for, say how it went, and refresh. "Saved" shows only once it is on disk."""
        self.training.worker.give_way()
        before, saves = self.project.snapshot, self.review.saves
        was_waiting = len(saves.waiting)
        # Why a key did nothing is not true of the next recording.
        if self._refusal == self.status.message.text():
            self.status.say("")
        try:
            if self.has_unsaved_note:
                self.review.set_note(self.page.labels.note.text().strip())
                self.page.labels.note.setModified(False)
            said = change()
        except WouldReplace as question:
            self._ask_to_replace(question)
        except NothingToDo as refusal:
            self._refusal = str(refusal)
            self.status.say(self._refusal)
        except EmilabError as error:
            self.status.say("")
            self.status.show_saved(False)
            self.report(error)
        else:
            changed = self.project.snapshot is not before or was_waiting > len(saves.waiting)
            if changed and not saves.waiting:
                self.status.show_saved(True)
            if isinstance(said, str) and said:
                self.status.say(f"✓ {said}" if changed and len(saves.waiting) <= was_waiting else said)
        self.refresh()

    def finish_saving(self) -> str:
        """Wait until all that the user did is on disk, and return what is not: "note", for one."""
        saves, failed = self.review.saves, False
        saves.wait()
        while saves.waiting:
            self.do(saves.collect)
            failed |= not self.status.is_saved
        if self.has_unsaved_note:
            self.do()
        self.assets.assessment.store()
        unsaved = {
            "note": self.has_unsaved_note,
            "assessment": self.assets.assessment.unsaved,
            "last change": failed,
        }
        return next((what for what, is_unsaved in unsaved.items() if is_unsaved), "")

    def show_page(self, index: int) -> None:
        """Show the Review page, 0, or the Assets page, 1."""
        if index != self.currentIndex():
            self.setCurrentWidget(page := self.assets if index else self.page)
            page.setFocus()
            self.do()

    def show_recording(self, recording_id: str, channel: int) -> None:
        self.do(lambda: self.review.show_recording(recording_id, channel))
        self.show_page(0)

    def cancel(self) -> None:
        """Put an enlarged panel back, or else unmark the span, source and box."""
        if not shrink_panels(self.currentWidget() or self) and self.currentWidget() is self.page:
            self.review.narrow(span=None, source=None, box=None)

    def show_outcome(self, text: str) -> None:
        """Say how work in the background has ended, and refresh."""
        self.status.say(text)
        self.refresh()

    def show_last_step(self, since_revision: int) -> None:
        """Name the change that a dialog has saved by itself, if any, and refresh."""
        step = self.project.next_action() if self.project.snapshot.revision != since_revision else None
        self.show_outcome(f"✓ {step.text}" if step else self.status.message.text())

    def report(self, error: EmilabError) -> None:
        if isinstance(error, DamagedProject) and error.folder == self.project.folder:
            self.damaged.emit(error)
        else:
            self.failed.emit(str(error))

    def refresh(self) -> None:
        review = self.review
        review.follow_project(stay=self.has_unsaved_note)
        self.advisor.follow_review()
        visible = review.visible
        colour_classes(visible.snapshot.classes.values())
        self.page.show_review()
        if self.currentWidget() is not self.page:
            self.assets.show_review()
        self.status.pages.setCurrentIndex(self.currentIndex())
        self.status.pages.show()
        self.status.show_watched(self.watching.folder)
        if info := review.info:
            review.note_seen(info)
        self.page.similar.show_lookalikes([] if info and visible.hides(info) else self.advisor.lookalikes)
        self.status.show_waiting(len(review.saves.waiting))
        self.page.similar.setVisible(any(each.signals for each in visible.suggestions.values()))
        self.status.count.setText(
            f"{review.labelled_count:,} of {len(visible.snapshot.recordings):,} labelled"
        )
        self.status.show_expert(self.project.expert if self.preferences.expert else "", blind=review.blind)
        if not self._work_ahead.isActive():
            self._work_ahead.start(_AFTER_PAINTING_MS)
        self._show_model()
        self.refreshed.emit()

    def choose_request(self, request: Request) -> None:
        self.do(lambda: choose_request(self.project, request))

    def choose_method(self, name: str, profile: Profile) -> None:
        self.choose_request(chosen_request(self.project.snapshot, profile)._replace(method=name))

    def remember_place(self) -> None:
        shrink_panels(self)
        if self.review.place:
            self.preferences.last_viewed[self.key] = self.review.place.recording_id
        self.preferences.layout |= layout_of(self) | {"list": "tree" if self.review.queue.tree else "flat"}
        self.preferences.save()

    def shutdown(self) -> None:
        """Stop every thread, then close the project."""
        self.finish_saving()
        self.review.saves.close()
        self.remember_place()
        self._work_ahead.stop()
        self.watching.close()
        self.imports.close()
        self.training.set_paused(True)
        self.jobs.drain()
        self.assets.shutdown()
        self.page.views.shutdown()
        self.chores.close()
        self.training.close()
        self.project.close()
        self.imports.deleteLater()

    def _ask_to_replace(self, question: WouldReplace) -> None:
        selection = self.review.selection

        def replace() -> str:
            return question.go_ahead() if self.review.selection == selection else ""

        confirm(self, str(question), "Replace", lambda: self.do(replace))

    def _connect(self) -> None:
        self._write_ended.connect(self._collect_write, Qt.ConnectionType.QueuedConnection)
        model = self.page.model
        model.method_chosen.connect(lambda name: self.choose_method(name, self.review.profile))
        model.matrix.cell_chosen.connect(lambda *cell: self.do(lambda: self._list_cell(*cell)))
        self.page.views.failed.connect(self.failed)
        self.page.views.sources_changed.connect(self.refresh)
        self._work_ahead.timeout.connect(self._prefetch_and_retrain)
        for changed in (self.imports.committed, self.advisor.changed, self.housekeeping.changed):
            changed.connect(self.refresh)
        self.imports.finished.connect(self.show_outcome)
        self.watching.judged.connect(self.show_outcome)
        self.watching.told.connect(self.review.seen.add)
        self.training.changed.connect(self._show_model)
        self.training.suggested.connect(self._take_suggestions)
        self.housekeeping.failed.connect(self.report)
        self.housekeeping.remarked.connect(self.status.say)
        self.chores.failed.connect(self.status.say)

    def _collect_write(self) -> None:
        if self.review.saves.waiting:
            self.do(self.review.saves.collect)

    def _prefetch_and_retrain(self) -> None:
        self.training.follow_project(self.review.profile)
        self.assets.show_review()
        self.page.views.prefetch(self.review.upcoming(_PREFETCHED))
        self._show_model()

    def _show_model(self) -> None:
        profile = self.review.profile
        self.page.model.show_model(
            self.project.snapshot,
            profile,
            self.training.models[profile],
            paused=self.training.paused,
            blind=self.review.blind,
        )

    def _take_suggestions(self) -> None:
        models = self.training.models.items()
        self.review.take_suggestions(
            {profile: model.suggestions for profile, model in models if model.suggestions}
        )
        self.advisor.improve_order(self.page.recordings.list.rows_in_view_end)
        self.refresh()

    def _list_cell(self, row: int, column: int) -> None:
        if scores := self.page.model.matrix.scores:
            self.review.arrange(
                shortlist=Shortlist(self.page.model.matrix.cell_title(row, column), scores.cell(row, column))
            )
