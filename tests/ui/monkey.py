"""Random actions in the real window while training runs, held against a simple model of the labels.

Run as `python -m tests.ui.monkey ACTIONS [SEED]`.
"""

import gc
import logging
import os
import random
import sys
import tempfile
from pathlib import Path

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QAbstractButton, QApplication
from scipy.io import wavfile

from emilab.core.asset import SEVERITIES
from emilab.project.project import Project
from emilab.simulate.survey import simulate_survey
from emilab.ui import app
from emilab.ui.panels import Panel
from emilab.ui.review.views.pattern_views import PatternView
from emilab.workflows.assets.assessments import current_assessments
from emilab.workflows.watching.options import WatchOptions
from tests.projects import make_project, noise
from tests.ui.label_model import LabelModel, is_source
from tests.ui.window_driver import Driver, process_events, wait_until

LOOKING = (
    *(
        "Down",
        "Up",
        "PgDown",
        "PgUp",
        "Left",
        "Right",
        "Ctrl+Left",
        "Ctrl+Right",
        "Ctrl+=",
        "Ctrl+-",
        "Ctrl+0",
    ),
    *("Ctrl+J", "Esc", "Ctrl+L", "?"),
)
DIALOGS = (
    "details",
    "classes",
    "triage",
    "accept_many",
    "options",
    "earlier",
    "export",
    "report",
    "shortcuts",
    "detector",
)
WEIGHTS = {
    "class_key": 30,
    "look": 20,
    "click_row": 8,
    "undo": 8,
    "redo": 4,
    "accept": 5,
    "clear": 4,
    "drag": 4,
    "arrange": 5,
    "note": 2,
    "remove": 1,
    "switch": 1,
    "click_model": 3,
    "click_views": 2,
    "mix": 2,
    "choose_source": 5,
    "edit_source": 3,
    "assess": 1.5,
    "drop_scan": 0.7,
    "watch": 0.3,
    "peek": 1,
    "change_classes": 0.5,
}


def make_survey(folder):
    made = [*simulate_survey("emi", 27, duration_s=1.0), *simulate_survey("line", 4)]
    rows = [(recording, names if number % 3 else None) for number, (recording, names) in enumerate(made)]
    make_project(folder, [*rows, (noise(0, channels=2, length=300), None)], expert="ann").close()


class Monkey(LabelModel):
    def __init__(self, user, seed, folder):
        super().__init__(user)
        self.random, self.folder = random.Random(seed), folder

    def act(self):
        (name,) = self.random.choices(list(WEIGHTS), list(WEIGHTS.values()))
        self.tally[name] += 1
        self.tally["while training"] += not self.user.workspace.training.idle
        getattr(self, name)()
        assert not self.user.dialogs(), f"{name} left a dialog"
        self.check(name)

    def places(self, one_signal=False):
        review = self.user.review
        recording_id, channel, span, source, box, *_ = review.selection
        if recording_id and not review.selection.several and (source or box or span or one_signal):
            part = source.id if source else None if span == (0, review.info.length) else span
            return [] if box and not source else [(recording_id, channel, part)]
        return [(info.id, channel, None) for info in review.selected_infos for channel in info.channels]

    def may_label(self):
        infos = self.user.review.selected_infos
        return len({info.profile for info in infos}) == 1 and not any(info.removed for info in infos)

    def class_key(self):
        key, alt = self.random.choice("0123456789x"), self.random.random() < 0.2
        review = self.user.review
        classes = review.project.snapshot.active_classes(review.profile)
        given = {item.id for item in classes if item.key == key and self.may_label()}
        places, several = self.places(alt), review.selection.several
        if not several:
            places = [place for place in places if place not in self.labels] or places

        def press():
            self.user.press(f"Alt+{key}" if alt else key)
            if several and given and any(self.labels.get(place, given) != given for place in places):
                self.user.answer(self.user.dialog(), "Replace")

        if given and any(map(is_source, places)):
            self.tally["source labelled"] += 1
            self.source_step(press, given)
        else:
            self.step(press, dict.fromkeys(places, given) if given else ())

    def mix(self):
        """Two classes for a whole recording."""
        review = self.user.review
        if self.may_label() and not review.selection.several:
            self.user.press("Esc", "Esc", "+")
            classes = [item for item in review.project.snapshot.active_classes(review.profile) if item.key]
            for item in self.random.sample(classes, 2):
                more = {place: self.labels.get(place, set()) | {item.id} for place in self.places()}
                self.step(lambda key=item.key: self.user.press(key), more)
            self.user.press("+")

    def accept(self):
        review = self.user.review
        wait_until(lambda: not review.offer_is_unread)
        if review.selection.several or review.selection.source or not self.may_label():
            return
        ids = {item.name: item.id for item in review.project.snapshot.active_classes(review.profile)}
        offered = [{ids[name] for name in text.split(" + ")} for text in review.offered()]
        in_view = self.labels.get(next(iter(self.places(True)), None), set())
        places = [place for place in self.places() if self.labels.get(place, in_view) <= in_view]
        changes = dict(zip(places, offered * 3, strict=False))

        def press():
            self.user.press("Return")
            if any(
                len(old := self.labels.get(place, ())) > 1 and old != new for place, new in changes.items()
            ):
                self.user.answer(self.user.dialog(), "Replace")

        self.step(press, changes)

    def clear(self):
        if any(map(is_source, places := self.places())):
            self.source_step(lambda: self.user.press("Del"))
            assert places[0] not in self.labels
        else:
            self.step(lambda: self.user.press("Del"), dict.fromkeys(places))

    def choose_source(self):
        wait_until(self.user.page.views.is_idle)
        pattern = self.user.page.views.board.view(PatternView)
        if self.random.random() < 0.4 and pattern.isVisible():
            self.user.drag(
                pattern.pattern, (self.random.uniform(0.2, 0.5), 0.2), (self.random.uniform(0.55, 0.9), 0.8)
            )
        else:
            self.user.press(self.random.choice(["Alt+Down", "Alt+Up"]))
        for _ in range(self.random.randrange(4)):
            self.class_key()

    def edit_source(self):
        self.choose_source()
        wait_until(self.user.page.views.is_idle)
        if self.user.review.place:
            name = self.random.choice(["make_source", "split_source", "dissolve_source", "keep_or_reject"])
            self.source_step(lambda: self.user.menu(name))

    def assess(self):
        assets = self.user.workspace.assets
        self.user.press("Ctrl+Tab")
        wait_until(lambda: assets.tree.row)
        self.user.press(*self.random.choices(["Down", "Up", "V", "P", "R", "4", "Del"], k=4))
        if assets.assessment.isEnabled():
            severity = self.random.choice(list(SEVERITIES))

            def choose():
                self.user.choose(assets.assessment.severity, SEVERITIES[severity])
                assets.assessment.end_sitting()

            visit = assets.tree.row.status.visit
            self.step(choose)
            snapshot = self.user.project.snapshot
            assert [each.severity for each in current_assessments(snapshot)[visit]] == [severity]
            assert self.records[1].items() <= snapshot.assessments.items(), "an earlier version was lost"
            self.records = self.records[0], dict(snapshot.assessments)
        self.user.press("Ctrl+Tab")

    def drop_scan(self):
        """A new one, or one that is there already."""
        number = self.random.randint(0, self.scans)
        path = self.folder / f"scan {number}.csv"
        rows = (f"{150_000 + 5000 * row},{30 + number + row * 7 % 11}" for row in range(400))
        path.write_text("\n".join(["Frequency (Hz),Quasi-peak (dBµV)", *rows]), encoding="utf-8")
        self.user.drop(path)
        wait_until(lambda: not self.user.workspace.imports.busy)
        self.scans = max(self.scans, number + 1)
        self.close_dialogs()

    def watch(self):
        """One file arrives in a watched folder."""
        folder, project, watching = (
            self.folder / f"watched {self.tally['watch']}",
            self.user.project,
            self.user.workspace.watching,
        )
        folder.mkdir()
        count = len(project.snapshot.recordings)
        watching.start(folder, WatchOptions())
        samples = np.random.default_rng(self.tally["watch"]).integers(0, 3000, 24_000, np.int16)
        wavfile.write(folder / f"{self.tally['watch']}.wav", 24_000, samples)
        wait_until(lambda: len(project.snapshot.recordings) > count)
        watching.stop()
        assert len(project.snapshot.recordings) == count + 1
        self.close_dialogs()

    def undo(self):
        if self.done:
            self.user.press("Ctrl+Z")
            self.undone.append((self.labels, self.records))
            self.labels, self.records = self.done.pop()

    def redo(self):
        self.user.press("Ctrl+Y")
        if self.undone:
            self.done.append((self.labels, self.records))
            self.labels, self.records = self.undone.pop()

    def look(self):
        self.step(lambda: self.user.press(self.random.choice(LOOKING)))

    def click_row(self):
        if rows := len(self.user.rows()):
            modifiers = Qt.KeyboardModifier
            modifier = self.random.choice(
                [modifiers.NoModifier] * 6 + [modifiers.ControlModifier, modifiers.ShiftModifier]
            )
            self.user.click_row(self.random.randrange(rows), modifier)

    def drag(self):
        """Only where it cannot catch the edge of a span, which would resize that."""
        place = self.user.review.place
        if (
            place
            and self.user.page.views.waveform.isVisible()
            and not any(key == place.recording_id and span for key, _, span in self.labels)
        ):
            self.user.drag_over_waveform(self.random.uniform(0.15, 0.5), self.random.uniform(0.55, 0.85))

    def arrange(self):
        panel = self.user.page.recordings
        choice = self.random.choice([panel.state, panel.kind, panel.asset, panel.order, panel.order])
        self.user.choose(
            choice, choice.itemText(self.random.choice([0, self.random.randrange(choice.count())]))
        )
        if self.random.random() < 0.2:
            self.user.click(panel.tree, QPoint(6, 8))
        if not self.user.review.queue.ids:
            self.user.click(panel.show_all)

    def note(self):
        if (
            self.user.review.place
            and not self.user.review.selection.several
            and next(iter(self.places()), None) in self.labels
        ):
            self.user.press("Ctrl+N")
            self.user.type("4 x<")
            self.step(lambda: self.user.press("Return"))

    def remove(self):
        review = self.user.review
        if review.place and not review.selection.several and len(self.user.project.snapshot.recordings) > 24:
            self.step(lambda: self.user.menu("restore" if review.info.removed else "remove"))

    def switch(self):
        name = self.random.choice(["light", "dark", "blind", "pause", "lot"])
        self.user.menu(name)
        if name in ("blind", "pause"):
            self.class_key()
            self.user.menu(name)

    def click_model(self):
        widget = self.random.choice([self.user.page.model.matrix, *self.user.page.similar.rows])
        self.user.click(
            widget, QPoint(self.random.randrange(1, 220), self.random.randrange(1, widget.height()))
        )

    def click_views(self):
        """Tabs and check boxes, which open no dialog."""
        buttons = self.user.page.views.findChildren(QAbstractButton)
        if switches := [
            each for each in buttons if each.isVisible() and each.isCheckable() and each.isEnabled()
        ]:
            self.step(lambda: self.user.click(self.random.choice(switches), QPoint(6, 8)))
            for panel in self.user.page.findChildren(Panel):
                if self.random.random() < 0.7 or panel.objectName() == "Waveform":
                    panel.reveal()

    def peek(self):
        if self.user.review.place:
            self.user.menu(self.random.choice(DIALOGS))
            self.close_dialogs()

    def change_classes(self):
        self.user.press("Ctrl+K")
        dialog = self.user.dialog()
        dialog.new_name.setText("xenon")
        self.step(lambda: self.user.answer(dialog, "Add"))
        dialog.table.selectRow(self.random.randrange(dialog.table.rowCount()))
        self.step(lambda: self.user.click(self.random.choice([dialog.harmful, dialog.retire]), QPoint(6, 8)))
        self.close_dialogs()

    def close_dialogs(self):
        for dialog in self.user.dialogs():
            dialog.reject()
        process_events()
        self.user.activate()
        self.user.page.recordings.list.setFocus()


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


class Complaints(logging.Handler):
    """The application logs unexpected errors and Qt's warnings."""

    def __init__(self):
        super().__init__(logging.WARNING)
        self.records = []

    def emit(self, record):
        if "This plugin does not support" not in record.getMessage():
            self.records.append(self.format(record))


def main(actions, seed=0):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        os.environ["EMILAB_HOME"] = home
        make_survey(Path(home) / "survey")
        logging.getLogger().addHandler(complaints := Complaints())
        _, window = app.start()
        window.preferences.expert = "ann"
        user = Driver(window)
        user.open(Path(home) / "survey")
        monkey = Monkey(user, seed, Path(home))
        for number in range(1, actions + 1):
            monkey.act()
            assert not complaints.records, complaints.records[0]
            if number % max(actions // 10, 1) == 0 and sys.platform == "linux":
                user.settle()
                gc.collect()
                print(
                    f"{number}: {resident_mb():.0f} MB, {len(QApplication.allWidgets())} widgets", flush=True
                )
        window.close_project()
        with Project.open(Path(home) / "survey") as reopened:
            assert monkey.stored_labels(reopened) == monkey.labels and not complaints.records
            assert (
                monkey.stored_records(reopened) == monkey.records
                and len(reopened.snapshot.scans) == monkey.scans
            )
        print(f"{actions} actions, labels as the model has them: {dict(monkey.tally)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
