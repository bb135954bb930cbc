"""An open project: places the panels, passes on what the user asks for, and shows the review's state."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QSplitter, QVBoxLayout, QWidget

from emilab.core.errors import EmilabError
from emilab.core.profile import Profile
from emilab.learn.results import Request
from emilab.project.database import DamagedProject
from emilab.project.edits import set_setting
from emilab.project.project import Project
from emilab.ui.dialogs.choosing import confirm
from emilab.ui.dialogs.importing.flow import ImportFlow
from emilab.ui.jobs import Jobs
from emilab.ui.review.advisor import Advisor
from emilab.ui.review.label_panel import LabelPanel
from emilab.ui.review.model_panel import ModelPanel
from emilab.ui.review.recording_header import RecordingHeader
from emilab.ui.review.recordings_panel import RecordingsPanel
from emilab.ui.review.similar_panel import SimilarPanel
from emilab.ui.review.views.signal_views import SignalViews
from emilab.ui.shell.housekeeping import Housekeeping
from emilab.ui.shell.status_bar import StatusBar
from emilab.ui.shell.training import Training
from emilab.ui.theme import colour_classes
from emilab.workflows.analysis.detection import settings_key
from emilab.workflows.preferences import Preferences
from emilab.workflows.review.details import set_details
from emilab.workflows.review.queue import Shortlist
from emilab.workflows.review.state import NothingToDo, Review, WouldReplace
from emilab.workflows.review.visible import Tally
from emilab.workflows.training.runs import choose_request, chosen_request

_PREFETCHED = 2
# Training starts with seconds of imports, which must not come before the first waveform.
_FIRST_TRAINING_DELAY_MS = 400
_AFTER_PAINTING_MS = 20


class ReviewPage(QSplitter):
    refreshed = Signal()
    failed = Signal(str)
    damaged = Signal(object)

    def __init__(
        self, review: Review, preferences: Preferences, jobs: Jobs, status: StatusBar, window: QWidget
    ) -> None:
        super().__init__(childrenCollapsible=False, handleWidth=8)
        self.review, self.preferences, self.jobs, self.status = review, preferences, jobs, status
        self.project: Project = review.project
        self.chores = Jobs(self, threads=2)
        self.imports = ImportFlow(self.project, jobs, window)
        self.training = Training(
            self.project, list(map(Path, preferences.learns_from.get(self.key, ()))), self
        )
        self.advisor = Advisor(review, self.chores, self)
        self.housekeeping = Housekeeping(self.project, self.chores, self)
        self.recordings, self.similar = RecordingsPanel(review), SimilarPanel()
        self.header, self.views = RecordingHeader(), SignalViews()
        self.labels, self.model = LabelPanel(review), ModelPanel()
        self.looping = False
        self._tally = Tally()
        self._work_ahead = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._place_panels()
        self._connect_panels()
        self._connect_background()
        self._work_ahead.start(_FIRST_TRAINING_DELAY_MS)
        self.refresh()
        status.show_saved(True)

    @property
    def key(self) -> str:
        """The project's name in the preferences."""
        return str(self.project.folder)

    @property
    def profile(self) -> Profile:
        return info.profile if (info := self.review.info) else "emi"

    @property
    def idle(self) -> bool:
        """Everything is imported, trained and drawn."""
        working = self.imports.busy or self.jobs.running or self.chores.running or self._work_ahead.isActive()
        return not working and self.training.idle and self.advisor.idle and self.views.is_idle()

    @property
    def has_unsaved_note(self) -> bool:
        """It stays in its field, and holds the selection, until it is on disk or deleted."""
        return self.labels.note.isModified()

    def do(self, change: Callable[[], object] = lambda: None) -> None:
        """Whatever the user asks for goes through here, so "Saved" shows only after a change is on disk."""
        self.training.worker.give_way()
        before = self.project.snapshot
        try:
            if self.has_unsaved_note:
                self.review.set_note(self.labels.note.text().strip())
                self.labels.note.setModified(False)
            said = change()
        except NothingToDo as refusal:
            self.status.say(str(refusal))
        except EmilabError as error:
            self.status.say("")
            self.status.show_saved(False)
            self.report(error)
        else:
            if changed := self.project.snapshot is not before:
                self.status.show_saved(True)
            if isinstance(said, str) and said:
                self.status.say(f"✓ {said}" if changed else said)
        self.refresh()

    def show_outcome(self, text: str) -> None:
        """Of work that has ended in the background."""
        self.status.say(text)
        self.refresh()

    def show_last_step(self, since_revision: int) -> None:
        """For what a dialog has saved by itself."""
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
        outlook, info, place = review.outlook, review.info, review.place
        snapshot = outlook.snapshot
        colour_classes(snapshot.classes.values())
        self.views.show_recording(snapshot, info, place.channel if place else 0)
        if info and place:
            labels = outlook.labels_in_force(info)
            own_ids = {label.id for label in labels if label.expert == self.project.expert}
            self.views.set_labels(labels, snapshot.classes, own_ids)
            self.views.set_span(place.span)
            self.views.set_suggestion_strip(review.strip.runs(snapshot) if review.strip else ())
        self.header.show_recording(info and outlook.as_shown(info), any_added=bool(snapshot.recordings))
        self.recordings.show_review()
        self.similar.show_lookalikes(self.advisor.lookalikes)
        self.similar.setVisible(any(each.signals for each in outlook.suggestions.values()))
        self.labels.show_review()
        self.status.count.setText(f"{self._tally.count(outlook):,} of {len(snapshot.recordings):,} labelled")
        self.status.who.setText(f"Expert: {self.project.expert}{', blind' if review.blind else ''}")
        if not self._work_ahead.isActive():
            self._work_ahead.start(_AFTER_PAINTING_MS)
        self._show_model()
        self.refreshed.emit()

    def choose_request(self, request: Request) -> None:
        self.do(lambda: choose_request(self.project, request))

    def choose_method(self, name: str, profile: Profile) -> None:
        self.choose_request(chosen_request(self.project.snapshot, profile)._replace(method=name))

    def remember_place(self) -> None:
        if self.review.place:
            self.preferences.last_viewed[self.key] = self.review.place.recording_id
        self.preferences.save()

    def shutdown(self) -> None:
        """Stops every thread, then closes the project."""
        if self.has_unsaved_note:
            self.do()
        self.remember_place()
        self._work_ahead.stop()
        self.imports.close()
        self.training.set_paused(True)
        self.jobs.drain()
        self.views.shutdown()
        self.chores.close()
        self.training.close()
        self.project.close()
        self.imports.deleteLater()

    def _place_panels(self) -> None:
        self.setContentsMargins(8, 6, 8, 2)
        # A click on a plot or button ends typing, or the next class key would land in the note or the search.
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        columns = (
            ((self.recordings, 1), (self.similar, 0)),
            ((self.header, 0), (self.views, 1)),
            ((self.labels, 0), (self.model, 1)),
        )
        for number, (parts, stretch) in enumerate(zip(columns, (2, 10, 3), strict=True)):
            column = QWidget()
            layout = QVBoxLayout(column)
            layout.setContentsMargins(0, 0, 0, 0)
            layout.setSpacing(4 if self.views is parts[1][0] else 10)
            for part, grows in parts:
                layout.addWidget(part, grows)
            self.addWidget(column)
            self.setStretchFactor(number, stretch)
        self.setSizes([240, 770, 330])
        self.setFocusProxy(self.recordings.list)

    def _connect_panels(self) -> None:
        review, views, labels, recordings = self.review, self.views, self.labels, self.recordings

        def asks(change: Callable[..., object]) -> Callable[..., None]:
            return lambda *arguments: self.do(lambda: change(*arguments))

        recordings.list.chosen.connect(asks(review.go_to))
        recordings.filter_chosen.connect(asks(lambda wanted: review.arrange(wanted=wanted)))
        recordings.order_chosen.connect(asks(lambda *order: review.arrange(order=order)))
        self.similar.place_chosen.connect(asks(review.select))
        labels.keys.pressed.connect(asks(self._assign))
        labels.accept.clicked.connect(lambda: self.do(review.accept))
        labels.certainty_chosen.connect(asks(review.set_certainty))
        labels.mixed_chosen.connect(asks(review.set_mixed))
        labels.note.editingFinished.connect(lambda: self.do())
        self.model.method_chosen.connect(lambda name: self.choose_method(name, self.profile))
        self.model.matrix.cell_chosen.connect(asks(self._list_cell))
        views.channel_chosen.connect(asks(lambda channel: review.change_place(channel=channel, span=None)))
        views.span_marked.connect(asks(lambda span: review.change_place(span=span)))
        views.span_label_chosen.connect(asks(review.choose_label))
        views.span_label_resized.connect(asks(review.resize_label))
        views.detector_changed.connect(asks(self._set_detector))
        views.details_changed.connect(asks(self._set_details))
        views.loop_changed.connect(lambda looping: setattr(self, "looping", looping))
        views.failed.connect(self.failed)

    def _connect_background(self) -> None:
        self._work_ahead.timeout.connect(self._prefetch_and_retrain)
        for changed in (self.imports.committed, self.advisor.changed, self.housekeeping.changed):
            changed.connect(self.refresh)
        self.imports.finished.connect(self.show_outcome)
        self.training.changed.connect(self._show_model)
        self.training.suggested.connect(self._take_suggestions)
        self.housekeeping.failed.connect(self.report)
        self.housekeeping.remarked.connect(self.status.say)
        self.chores.failed.connect(self.status.say)

    def _prefetch_and_retrain(self) -> None:
        self.training.follow_project(self.profile)
        self.views.prefetch(self.project.snapshot, self.review.upcoming(_PREFETCHED))
        self._show_model()

    def _show_model(self) -> None:
        profile = self.profile
        self.model.show_model(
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
        self.advisor.improve_order(self.recordings.list.rows_in_view_end)
        self.refresh()

    def _assign(self, class_id: str, one_signal: bool) -> str:
        try:
            return self.review.assign(class_id, one_signal=one_signal)
        except WouldReplace as question:
            selected = self.review.several

            def replace() -> str:
                return self.review.assign(class_id, confirmed=True) if self.review.several == selected else ""

            confirm(self, str(question), "Replace them", lambda: self.do(replace))
            return ""

    def _list_cell(self, row: int, column: int) -> None:
        if scores := self.model.matrix.scores:
            self.review.arrange(
                shortlist=Shortlist(self.model.matrix.cell_title(row, column), scores.cell(row, column))
            )

    def _set_detector(self, profile: Profile, settings: object) -> None:
        self.project.commit("Change the pulse detector", [set_setting(settings_key(profile), settings)])

    def _set_details(self, values: dict[str, object]) -> None:
        if info := self.review.info:
            set_details(self.project, [info], values, self.review.place)
