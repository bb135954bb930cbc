"""Turns the action table into menus, and keeps typed text away from the shortcuts."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QObject, Qt, Slot
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QAbstractButton, QAbstractSpinBox, QApplication, QComboBox, QLineEdit, QWidget

from emilab.ui.plain import plain_caption
from emilab.ui.review.class_keys import digit_by_position
from emilab.ui.shell.actions import MENUS, Action

if TYPE_CHECKING:
    from emilab.ui.shell.main_window import MainWindow

_LONGEST_UNDO_TEXT = 60
_OWN_KEYS = (
    (QComboBox, (Qt.Key.Key_Space, Qt.Key.Key_Up, Qt.Key.Key_Down)),
    (QAbstractButton, (Qt.Key.Key_Space,)),
)


class Menus(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self.actions: dict[str, QAction] = {}
        self._rows = [row for rows in MENUS.values() for row in rows if row]
        for title, rows in MENUS.items():
            # No mnemonics: Alt with a letter labels one phase.
            menu = window.menuBar().addMenu(title)
            menu.aboutToShow.connect(self._name_undo_steps if title == "Edit" else self.refresh)
            for row in rows:
                menu.addAction(self._action(row)) if row else menu.addSeparator()
        app = QApplication.instance()
        assert isinstance(app, QApplication)
        app.focusChanged.connect(self._watch)

    def refresh(self) -> None:
        workspace = self._window.workspace
        in_review = bool(workspace and workspace.currentWidget() is workspace.page)
        has = {
            "nothing": True,
            "project": bool(workspace),
            "recording": bool(workspace and in_review and workspace.review.place),
        }
        for row in self._rows:
            self.actions[row.name].setEnabled(has[row.needs])
            if row.checked:
                self.actions[row.name].setChecked(row.checked(self._window))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Keys go to the field being typed in, Space to a button reached by Tab, and arrows to a choice.

        The top row labels by position, whatever it types.
        """
        if not isinstance(event, QKeyEvent) or watched is not QApplication.focusWidget():
            return False
        is_typing = isinstance(watched, QLineEdit | QAbstractSpinBox)
        workspace = self._window.workspace
        if not is_typing and workspace and workspace.page.isVisible() and (digit := digit_by_position(event)):
            if event.type() == QEvent.Type.KeyPress and not event.isAutoRepeat():
                workspace.page.labels.keys.press(
                    digit, bool(event.modifiers() & Qt.KeyboardModifier.AltModifier)
                )
            event.accept()
            return True
        if event.type() == QEvent.Type.ShortcutOverride:
            own_keys = next((keys for kind, keys in _OWN_KEYS if isinstance(watched, kind)), ())
            is_command = event.modifiers() & Qt.KeyboardModifier.ControlModifier
            if not is_command and (is_typing or event.key() in own_keys):
                event.accept()
                return True
        leaves = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape)
        if is_typing and leaves and event.type() == QEvent.Type.KeyPress and workspace:
            watched.event(event)
            (workspace.currentWidget() or workspace).setFocus()
            return True
        return False

    def _action(self, row: Action) -> QAction:
        action = self.actions[row.name] = QAction(row.text, self)
        action.setShortcuts([QKeySequence(keys) for keys in row.keys])
        action.setAutoRepeat(row.repeats)
        action.setCheckable(row.checked is not None)
        action.setMenuRole(
            {"quit": QAction.MenuRole.QuitRole, "about": QAction.MenuRole.AboutRole}.get(
                row.name, QAction.MenuRole.NoRole
            )
        )
        action.triggered.connect(partial(self._run, row))
        return action

    def _run(self, row: Action, _checked: bool = False) -> None:
        row.run(self._window)

    def _name_undo_steps(self) -> None:
        workspace = self._window.workspace
        for name in ("undo", "redo"):
            step = workspace.project.next_action(redo=name == "redo") if workspace else None
            what = f": {plain_caption(' '.join(step.text.split())[:_LONGEST_UNDO_TEXT])}" if step else ""
            self.actions[name].setText(name.capitalize() + what)

    @Slot(QWidget, QWidget)
    def _watch(self, _old: QWidget | None, new: QWidget | None) -> None:
        if new and new.window() is self._window:
            new.installEventFilter(self)
