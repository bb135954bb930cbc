"""Asking for the expert's name, without holding up a key."""

from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QLineEdit, QRadioButton, QVBoxLayout, QWidget

from emilab.core.units import counted
from emilab.project.project import Project, login_name
from emilab.ui.controls import Dialog
from emilab.ui.jobs import Jobs
from emilab.ui.plain import plain_caption, plain_label
from emilab.workflows.expert import change_name, label_counts
from emilab.workflows.preferences import Preferences


class NameField(QLineEdit):
    """Sits at the foot of the window until the expert has given a name. It takes the keyboard only on a click."""

    named = Signal(str)

    def __init__(self) -> None:
        super().__init__(placeholderText="Your name, for the labels", maxLength=80)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setFixedWidth(self.fontMetrics().horizontalAdvance(self.placeholderText()) + 24)
        self.editingFinished.connect(self._finish)

    def _finish(self) -> None:
        name = _tidy(self.text())
        self.clear()
        self.clearFocus()
        if name:
            self.named.emit(name)


def name_expert(
    parent: QWidget,
    project: Project,
    preferences: Preferences,
    jobs: Jobs,
    on_named: Callable[[], None],
    name: str = "",
) -> None:
    """Give the expert `name`, or ask for one. Ask too whose the earlier labels are, where that is not plain."""

    def rename(new: str, same_person: bool, owns_login: bool) -> None:
        def work(_: object) -> None:
            change_name(project, preferences, new, same_person=same_person)
            if owns_login:
                project.take_over(login_name())

        jobs.start(work, lambda _: on_named())

    by_login = label_counts(project.snapshot)[login_name()] if project.expert != login_name() else 0
    if name and not (by_login or preferences.expert):
        rename(name, True, False)
    else:
        NameDialog(
            parent, project.expert, name or preferences.expert, bool(preferences.expert), by_login, rename
        ).open()


class NameDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        current: str,
        typed: str,
        was_named: bool,
        by_login: int,
        on_answer: Callable[[str, bool, bool], object],
    ) -> None:
        super().__init__("Expert", parent)
        self.name = QLineEdit(typed, maxLength=80)
        self.name.selectAll()
        self.same = QRadioButton(plain_caption(f"I am {current}: put the new name on my labels"))
        self.other = QRadioButton(
            plain_caption(f"I am someone else: leave the labels of {current} as they are")
        )
        self.same.setChecked(not was_named)
        self.owns_login = QCheckBox(
            plain_caption(f"“{login_name()}”, who gave {counted(by_login, 'label')} here, is me")
        )
        layout = QVBoxLayout(self)
        for part in (
            plain_label("Your name:"),
            self.name,
            self.same,
            self.other,
            self.owns_login,
            self.buttons("OK"),
        ):
            layout.addWidget(part)
        for choice in (self.same, self.other):
            choice.setVisible(was_named)
            choice.toggled.connect(self._check)
        self.owns_login.setVisible(by_login > 0)
        self.name.textChanged.connect(self._check)
        self._check()
        self.accepted.connect(
            lambda: on_answer(_tidy(self.name.text()), self.same.isChecked(), self.owns_login.isChecked())
        )

    def _check(self) -> None:
        self.accept_button.setEnabled(
            bool(_tidy(self.name.text())) and (self.same.isChecked() or self.other.isChecked())
        )


def _tidy(name: str) -> str:
    return " ".join(name.split())
