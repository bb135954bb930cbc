"""Random actions in the real window while training runs, held against a simple model of the labels.

Run as `python -m tests.ui.monkey ACTIONS [SEED]`.
"""

import gc
import logging
import os
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QAbstractButton, QApplication

from emilab.project.project import Project
from emilab.simulate.survey import simulate_survey
from emilab.ui import app
from tests.projects import make_project, noise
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
    "peek": 1,
    "change_classes": 0.5,
}


def make_survey(folder):
    made = [*simulate_survey("emi", 27, duration_s=1.0), *simulate_survey("line", 4)]
    rows = [(recording, names if number % 3 else None) for number, (recording, names) in enumerate(made)]
    make_project(folder, [*rows, (noise(0, channels=2, length=300), None)], expert="ann").close()


class Monkey:
    """`labels` maps (recording, channel, span) to a class. Undo is a stack of copies of it."""

    def __init__(self, user, seed):
        self.user, self.random = user, random.Random(seed)
        self.labels = self.stored_labels(user.project)
        self.undone, self.done = [], []
        self.tally = Counter()

    @staticmethod
    def stored_labels(project):
        listed = [label for labels in project.snapshot.labels.values() for label in labels]
        by_place = {(label.recording_id, label.channel, label.span): label.class_id for label in listed}
        assert len(by_place) == len(listed), "two labels on one place"
        return by_place

    def act(self):
        (name,) = self.random.choices(list(WEIGHTS), list(WEIGHTS.values()))
        self.tally[name] += 1
        self.tally["while training"] += not self.user.workspace.training.idle
        getattr(self, name)()
        assert not self.user.dialogs(), f"{name} left a dialog"
        assert self.stored_labels(self.user.project) == self.labels, f"after {name}"

    def step(self, action, changes=()):
        """Does one thing. If the project's log grew, that was an undo step."""
        before, revision = dict(self.labels), self.user.project.snapshot.revision
        action()
        self.labels = {place: name for place, name in (self.labels | dict(changes)).items() if name}
        if self.user.project.snapshot.revision != revision:
            self.done.append(before)
            self.undone.clear()

    def places(self, one_signal=False):
        review = self.user.review
        if review.place and not review.selection.several and (review.place.span or one_signal):
            whole = review.place.span == (0, review.info.length)
            return [(*review.place[:2], None if whole else review.place.span)]
        return [(info.id, channel, None) for info in review.selected_infos for channel in info.channels]

    def may_label(self):
        infos = self.user.review.selected_infos
        return len({info.profile for info in infos}) == 1 and not any(info.removed for info in infos)

    def class_key(self):
        key, alt = self.random.choice("0123456789x"), self.random.random() < 0.2
        classes = self.user.project.snapshot.active_classes(self.user.review.profile)
        hits = [item.id for item in classes if item.key == key and self.may_label()]
        places = self.places(alt)
        if not self.user.review.selection.several:
            places = [place for place in places if place not in self.labels] or places

        def press():
            self.user.press(f"Alt+{key}" if alt else key)
            if self.user.review.selection.several and any(
                self.labels.get(p, hit) != hit for p in places for hit in hits
            ):
                self.user.answer(self.user.dialog(), "Replace")

        self.step(press, dict.fromkeys(places, hits[0]) if hits else ())

    def accept(self):
        wait_until(lambda: not self.user.review.offer_is_unread)
        if not self.user.review.selection.several:
            offered = [item.id for item in self.user.review.offered_classes() if self.may_label()]
            in_view = self.labels.get(self.places(True)[0]) if self.user.review.place else None
            places = [place for place in self.places() if self.labels.get(place, in_view) == in_view]
            self.step(lambda: self.user.press("Return"), list(zip(places, offered * 3, strict=False)))

    def clear(self):
        self.step(lambda: self.user.press("Del"), dict.fromkeys(self.places()))

    def undo(self):
        if self.done:
            self.user.press("Ctrl+Z")
            self.undone.append(self.labels)
            self.labels = self.done.pop()

    def redo(self):
        self.user.press("Ctrl+Y")
        if self.undone:
            self.done.append(self.labels)
            self.labels = self.undone.pop()

    def look(self):
        self.step(lambda: self.user.press(self.random.choice(LOOKING)))

    def click_row(self):
        if rows := len(self.user.review.queue.ids):
            modifiers = Qt.KeyboardModifier
            modifier = self.random.choice(
                [modifiers.NoModifier] * 6 + [modifiers.ControlModifier, modifiers.ShiftModifier]
            )
            self.user.click_row(self.random.randrange(rows), modifier)

    def drag(self):
        """Only where it cannot catch the edge of a span, which would resize that."""
        place = self.user.review.place
        if place and not any(key == place.recording_id and span for key, _, span in self.labels):
            self.user.drag_over_waveform(self.random.uniform(0.15, 0.5), self.random.uniform(0.55, 0.85))

    def arrange(self):
        panel = self.user.page.recordings
        choice = self.random.choice([panel.state, panel.kind, panel.asset, panel.order, panel.order])
        self.user.choose(
            choice, choice.itemText(self.random.choice([0, self.random.randrange(choice.count())]))
        )
        if not self.user.review.queue.ids:
            self.user.click(panel.show_all)

    def note(self):
        if (
            self.user.review.place
            and not self.user.review.selection.several
            and self.places()[0] in self.labels
        ):
            self.user.press("Ctrl+N")
            self.user.type("4 x<")
            self.step(lambda: self.user.press("Return"))

    def remove(self):
        review = self.user.review
        if review.place and not review.selection.several and len(self.user.project.snapshot.recordings) > 24:
            self.step(lambda: self.user.menu("restore" if review.info.removed else "remove"))

    def switch(self):
        name = self.random.choice(["light", "dark", "blind", "pause"])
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
    with tempfile.TemporaryDirectory() as home:
        os.environ["EMILAB_HOME"] = home
        make_survey(Path(home) / "survey")
        logging.getLogger().addHandler(complaints := Complaints())
        _, window = app.start()
        window.preferences.expert = "ann"
        user = Driver(window)
        user.open(Path(home) / "survey")
        monkey = Monkey(user, seed)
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
        print(f"{actions} actions, labels as the model has them: {dict(monkey.tally)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
