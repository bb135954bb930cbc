"""The window: the welcome page or one open project, and how projects are opened and left."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, Qt, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QMainWindow,
    QMessageBox,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from emilab.core.progress import Progress
from emilab.project.database import DamagedProject
from emilab.project.project import is_project
from emilab.ui.dialogs.choosing import ask_text, choose_files, choose_folder, confirm
from emilab.ui.jobs import Jobs
from emilab.ui.plain import message_box
from emilab.ui.shell.commands import name_expert, take_files
from emilab.ui.shell.menus import Menus
from emilab.ui.shell.status_bar import StatusBar
from emilab.ui.shell.welcome import Welcome
from emilab.ui.theme import Theme, apply_theme
from emilab.workflows import opening
from emilab.workflows.demo import demo_folder, prepare_demo
from emilab.workflows.opening import Damage
from emilab.workflows.preferences import Preferences, projects_folder, unused_project_folder
from emilab.workflows.review.state import Review

if TYPE_CHECKING:
    from emilab.ui.shell.workspace import Workspace

_LIST_MENU = ("details", "clear", "remove", "restore", "select_all")


class MainWindow(QMainWindow):
    quitting = Signal()
    """All that the user did is on disk, and only threads remain to be stopped."""

    def __init__(self, preferences: Preferences) -> None:
        super().__init__()
        self.preferences = preferences
        self.workspace: Workspace | None = None
        self.jobs = Jobs(self)
        self.status, self.welcome, self._pages = StatusBar(self.jobs), Welcome(), QStackedWidget()
        self.menus = Menus(self)
        self._pages.addWidget(self.welcome)
        centre = QWidget()
        self.setCentralWidget(centre)
        layout = QVBoxLayout(centre)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self._pages, 1)
        layout.addWidget(self.status)
        self.setAcceptDrops(True)
        self.jobs.failed.connect(self.tell)
        self.status.pages.tabBarClicked.connect(
            lambda page: self.workspace and self.workspace.show_page(page)
        )
        self.status.name.named.connect(lambda name: self.workspace and name_expert(self.workspace, name))
        self.welcome.action_chosen.connect(lambda name: self.menus.actions[name].trigger())
        self.welcome.project_chosen.connect(self.open_project)
        if not self.restoreGeometry(QByteArray.fromBase64(preferences.geometry.encode())):
            self.resize(1300, 700)
            self.setWindowState(Qt.WindowState.WindowMaximized)
        self._show_welcome()

    def take_paths(self, paths: Sequence[Path], *, with_options: bool = False) -> None:
        """Open a project, or else add the paths to the open project, or to a new one."""
        if project := opening.project_among(paths):
            self.open_project(project)
            return

        def start(workspace: Workspace) -> None:
            take_files(workspace, paths, with_options=with_options)

        if self.workspace and self.workspace.project.folder != demo_folder():
            start(self.workspace)
        else:
            folder = unused_project_folder(list(paths))
            self._open(lambda _: folder, create=True, then=start)

    def open_project(self, folder: Path) -> None:
        self._open(lambda _: folder)

    def open_demo(self) -> None:
        self._open(prepare_demo, title="Simulating the demo")

    def choose_recordings(self, *, folder: bool, options: bool = False) -> None:
        if folder:
            choose_folder(
                self, "Add a folder", lambda chosen: self.take_paths([chosen], with_options=options)
            )
        else:
            choose_files(self, "Add files", self.take_paths)

    def choose_project(self) -> None:
        choose_folder(self, "Open a project", self.open_project, projects_folder())

    def choose_new_project(self) -> None:
        def create(name: str) -> None:
            self._open(lambda _: opening.new_project_folder(name), create=True)

        ask_text(
            self,
            "New project",
            f"A name for it. It is kept in {projects_folder()}.",
            "",
            create,
        )

    def set_theme(self, theme: Theme) -> None:
        app = QApplication.instance()
        assert isinstance(app, QApplication)
        apply_theme(app, theme)
        self.preferences.theme = theme
        self.preferences.save()

    def tell(self, text: str) -> None:
        """Show a warning, unless the same one is showing already."""
        if not any(box.isVisible() and box.text() == text for box in self.findChildren(QMessageBox)):
            box = message_box(QApplication.activeModalWidget() or self, text)
            box.setIcon(QMessageBox.Icon.Warning)
            box.open()

    def leave(self, then: Callable[[], object]) -> None:
        """Close the project, after asking if that would lose anything."""

        def go() -> None:
            self.close_project()
            then()

        if loss := self._loss_on_leaving():
            confirm(self, f"{loss} Close the project all the same?", "Close it", go)
        else:
            go()

    def close_project(self) -> None:
        workspace, self.workspace = self.workspace, None
        if workspace:
            for dialog in workspace.findChildren(QDialog):
                dialog.reject()
            workspace.shutdown()
            self._pages.removeWidget(workspace)
            workspace.deleteLater()
        self.jobs.drain()
        self._show_welcome()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            # Never a move, after which a file manager would delete the originals.
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        if paths := [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]:
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()
            self.activateWindow()
            self.take_paths(paths)

    def closeEvent(self, event: QCloseEvent) -> None:
        if self._loss_on_leaving():
            event.ignore()
            self.leave(self.close)
            return
        self.preferences.geometry = bytes(self.saveGeometry().toBase64().data()).decode()
        if self.workspace:
            self.workspace.remember_place()
        self.preferences.save()
        self.quitting.emit()
        self.hide()
        for dialog in self.findChildren(QDialog):
            dialog.reject()
        self.close_project()
        self.jobs.close()

    def _loss_on_leaving(self) -> str:
        if self.workspace and (unsaved := self.workspace.finish_saving()):
            return f"Your {unsaved} could not be saved."
        job = self.status.shown_job() if self.workspace else None
        return f"{job.title} is not finished." if job else ""

    def _open(
        self,
        find: Callable[[Progress], Path],
        *,
        create: bool = False,
        title: str = "Opening the project",
        then: Callable[[Workspace], object] | None = None,
    ) -> None:
        def work(progress: Progress) -> Review | Damage:
            return opening.open_review(find(progress), self.preferences, create=create)

        def done(opened: Review | Damage) -> None:
            if isinstance(opened, Damage):
                self._offer_restore(opened)
                return
            workspace = self._show_project(opened)
            if then:
                then(workspace)

        self.leave(lambda: self.jobs.start(work, done, title=title))

    def _show_project(self, review: Review) -> Workspace:
        # The plots take longer to import than all the rest, so the window shows first.
        from emilab.ui.shell.workspace import Workspace

        folder = review.project.folder
        self.preferences.note_opened(folder)
        workspace = self.workspace = Workspace(review, self.preferences, self.jobs, self.status, self)
        actions = self.menus.actions
        workspace.page.recordings.list.addActions([actions[name] for name in _LIST_MENU])
        workspace.page.header.clicked.connect(actions["details"].trigger)
        workspace.page.labels.edit_classes.clicked.connect(actions["classes"].trigger)
        workspace.page.model.options.clicked.connect(actions["options"].trigger)
        workspace.refreshed.connect(self.menus.refresh)
        workspace.failed.connect(self.tell)
        workspace.damaged.connect(self._take_damage, Qt.ConnectionType.QueuedConnection)
        self._pages.addWidget(workspace)
        self._pages.setCurrentWidget(workspace)
        workspace.page.take_keyboard()
        self.setWindowFilePath(str(folder))
        self.setWindowTitle(f"{folder.name} — emilab")
        self.menus.refresh()
        return workspace

    def _show_welcome(self) -> None:
        recent = (Path(name) for name in self.preferences.recent)
        self.welcome.show_recent(
            [folder for folder in recent if folder != demo_folder() and is_project(folder)]
        )
        self.status.clear()
        self.setWindowFilePath("")
        self.setWindowTitle("emilab")
        self.menus.refresh()

    def _take_damage(self, error: DamagedProject) -> None:
        self.close_project()
        self.jobs.start(lambda _: opening.assess(error), self._offer_restore)

    def _offer_restore(self, damage: Damage) -> None:
        def report(_: Workspace) -> None:
            self.tell("Restored. Check your latest labels: any that could not be read are missing.")

        if damage.backup:
            confirm(
                self,
                damage.text,
                "Restore",
                lambda: self._open(lambda _: opening.restore(damage), then=report),
            )
        else:
            self.tell(damage.text)
