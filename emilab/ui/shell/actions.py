"""The table of actions. The menus, the keys and the list of shortcuts all come from it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple

from emilab.ui.shell import commands, help_commands
from emilab.ui.theme import THEMES, Theme
from emilab.workflows.review.filtering import Filter
from emilab.workflows.review.source_commands import dissolve_source, make_source

if TYPE_CHECKING:
    from emilab.ui.shell.main_window import MainWindow
    from emilab.ui.shell.workspace import Workspace

Needs = Literal["nothing", "project", "recording"]


class Action(NamedTuple):
    name: str
    text: str
    keys: tuple[str, ...]
    run: Callable[[MainWindow], object]
    needs: Needs = "nothing"
    checked: Callable[[MainWindow], bool] | None = None
    repeats: bool = False
    """Holding the key repeats it."""


def _window(name: str, text: str, keys: str, run: Callable[[MainWindow], object]) -> Action:
    return Action(name, text, tuple(keys.split()), run)


def _project(
    name: str,
    text: str,
    keys: str,
    change: Callable[[Workspace], object],
    checked: Callable[[Workspace], bool] | None = None,
    needs: Needs = "project",
) -> Action:
    def run(window: MainWindow) -> None:
        if workspace := window.workspace:
            workspace.do(lambda: change(workspace))

    def is_checked(window: MainWindow) -> bool:
        return bool(checked and window.workspace and checked(window.workspace))

    return Action(name, text, tuple(keys.split()), run, needs, is_checked if checked else None)


_recording = partial(_project, needs="recording")


def _listing(name: str, text: str, keys: str, change: Callable[[Workspace], object]) -> Action:
    """Return an action whose outcome shows in the list, and which so turns to the Review page."""

    def run(workspace: Workspace) -> object:
        workspace.show_page(0)
        workspace.page.recordings.reveal()
        return change(workspace)

    return _project(name, text, keys, run)


def _move(name: str, text: str, keys: str, change: Callable[[Workspace], object]) -> Action:
    return _recording(name, text, keys, change)._replace(repeats=True)


def _theme(theme: Theme) -> Action:
    text = "Colours as on the desktop" if theme == "system" else f"{theme.capitalize()} colours"
    return Action(
        theme, text, (), lambda w: w.set_theme(theme), checked=lambda w: w.preferences.theme == theme
    )


# None draws a line between groups.
MENUS: dict[str, tuple[Action | None, ...]] = {
    "File": (
        _window("add_files", "Add files…", "Ctrl+O", lambda w: w.choose_recordings(folder=False)),
        _window("add_folder", "Add a folder…", "Ctrl+Shift+O", lambda w: w.choose_recordings(folder=True)),
        _window(
            "add_survey",
            "Add a folder with options…",
            "",
            lambda w: w.choose_recordings(folder=True, options=True),
        ),
        _project("watch", "Watch a folder…", "", lambda w: w.watching.ask()),
        _project("import_labels", "Import labels or details…", "", commands.import_labels),
        None,
        _project("merge_project", "Merge another project…", "", commands.choose_project_to_merge),
        _project("merge_table", "Merge a colleague's label table…", "", commands.merge_table),
        None,
        _project("export", "Export…", "Ctrl+E", commands.export),
        _project("report", "Report…", "Ctrl+R", commands.report),
        _recording("save_pulses", "Save the pulse table…", "", lambda w: w.page.views.save_pulse_table()),
        None,
        _window("new_project", "New project…", "", lambda w: w.choose_new_project()),
        _window("open_project", "Open a project…", "", lambda w: w.choose_project()),
        _window("demo", "Open the demo", "", lambda w: w.open_demo()),
        _project(
            "show_folder", "Show the project's folder", "", lambda w: help_commands.reveal(w.project.folder)
        ),
        _window("close_project", "Close the project", "Ctrl+W", lambda w: w.leave(lambda: None))._replace(
            needs="project"
        ),
        _window("quit", "Quit", "Ctrl+Q", lambda w: w.close()),
    ),
    "Edit": (
        _project("undo", "Undo", "Ctrl+Z", lambda w: w.review.undo()),
        _project("redo", "Redo", "Ctrl+Y Ctrl+Shift+Z", lambda w: w.review.undo(redo=True)),
        None,
        _listing("search", "Search", "Ctrl+F", lambda w: w.page.recordings.search.setFocus()),
        _recording(
            "select_all", "Select all in the list", "Ctrl+A", lambda w: w.page.recordings.list.selectAll()
        ),
        None,
        _recording("details", "Details…", "Ctrl+I", commands.edit_details),
        _recording("remove", "Remove from the project", "Ctrl+Del", lambda w: commands.set_removed(w, True)),
        _recording("restore", "Restore to the project", "", lambda w: commands.set_removed(w, False)),
        _project("purge", "Purge removed recordings…", "", commands.purge),
        None,
        _project("classes", "Classes…", "Ctrl+K", commands.edit_classes),
    ),
    "Label": (
        _recording("accept", "Accept the suggestion", "Return Enter", lambda w: w.review.accept()),
        _recording("clear", "Delete my label", "Del Backspace", lambda w: w.review.clear()),
        _recording(
            "clear_signal",
            "Delete my label of this signal only",
            "Alt+Del Alt+Backspace",
            lambda w: w.review.clear(one_signal=True),
        ),
        _recording(
            "unsure",
            "Unsure",
            "? Ctrl+U",
            lambda w: w.review.toggle_unsure(),
            lambda w: w.review.shown().certainty == "unsure",
        ),
        _recording(
            "mixed",
            "Mixed: give several classes",
            "+ Ctrl+M",
            lambda w: w.review.set_mixed(not w.review.draft.mixed),
            lambda w: w.review.draft.mixed,
        ),
        _recording("note", "Write a note", "Ctrl+N", lambda w: w.page.labels.write_note()),
        _project("unmark", "Unmark the selection, or put a panel back", "Esc", lambda w: w.cancel()),
        None,
        _recording(
            "make_source", "Make one source of the selected pulses", "F2", lambda w: make_source(w.review)
        ),
        _recording(
            "split_source", "Split the source in two", "F3", lambda w: w.page.views.context.split_source()
        ),
        _recording("dissolve_source", "Dissolve the source", "", lambda w: dissolve_source(w.review)),
        _recording(
            "keep_or_reject",
            "Keep or reject the pulses",
            "F4",
            lambda w: w.page.views.context.keep_or_reject(),
        ),
        None,
        _project("expert", "Expert's name…", "", commands.name_expert),
        _project("blind", "Blind mode", "Ctrl+B", commands.toggle_blind, lambda w: w.review.blind),
        _project(
            "lot", "Hide one suggestion in five", "", commands.toggle_lot, lambda w: w.review.hides_by_lot
        ),
        _listing(
            "disagreements",
            "List the disagreements",
            "",
            lambda w: w.review.arrange(wanted=Filter(state="disputed")),
        ),
        _project("agreement", "Agreement between experts…", "", commands.show_agreement),
    ),
    "View": (
        _project(
            "page",
            "Switch between Review and Assets",
            "Ctrl+Tab",
            lambda w: w.show_page(1 - w.currentIndex()),
        ),
        None,
        _move("next", "Next recording", "Down", lambda w: w.review.step(1)),
        _move("previous", "Previous recording", "Up", lambda w: w.review.step(-1)),
        _move("next_signal", "Next signal or phase", "PgDown Ctrl+Down", lambda w: w.review.step_channel(1)),
        _move(
            "previous_signal", "Previous signal or phase", "PgUp Ctrl+Up", lambda w: w.review.step_channel(-1)
        ),
        _move("next_source", "Next source", "Alt+Down", lambda w: w.page.views.step_source(1)),
        _move("previous_source", "Previous source", "Alt+Up", lambda w: w.page.views.step_source(-1)),
        _move("next_segment", "Next segment", "Right", lambda w: w.page.views.step_segment(1)),
        _move("previous_segment", "Previous segment", "Left", lambda w: w.page.views.step_segment(-1)),
        _move("next_pulse", "Next pulse", "Ctrl+Right", lambda w: w.page.views.step_pulse(1)),
        _move("previous_pulse", "Previous pulse", "Ctrl+Left", lambda w: w.page.views.step_pulse(-1)),
        None,
        _move("zoom_in", "Zoom in", "Ctrl++ Ctrl+=", lambda w: w.page.views.zoom(2)),
        _move("zoom_out", "Zoom out", "Ctrl+-", lambda w: w.page.views.zoom(0.5)),
        _recording("zoom_fit", "Show the whole signal", "Ctrl+0", lambda w: w.page.views.top.fit.click()),
        _recording(
            "zoom_selection", "Zoom to the selection", "Ctrl+J", lambda w: w.page.views.zoom_to_selection()
        ),
        None,
        _recording("play", "Play or stop", "Space", lambda w: w.page.views.toggle_playback()),
        _recording(
            "loop",
            "Loop",
            "Ctrl+L",
            lambda w: w.page.views.top.loop.toggle(),
            lambda w: w.page.views.top.loop.isChecked(),
        ),
        _recording("detector", "Pulse detector…", "Ctrl+D", lambda w: w.page.views.open_detector_settings()),
        None,
        *map(_theme, THEMES),
    ),
    "Model": (
        _listing("triage", "Triage…", "Ctrl+T", commands.triage),
        _project("accept_many", "Accept many suggestions…", "", commands.accept_many),
        _listing(
            "suspects",
            "List suspect labels",
            "",
            lambda w: w.review.arrange(wanted=Filter(state="labelled"), order=("suspect", False)),
        ),
        None,
        _project("compare", "Compare methods…", "", commands.compare_methods),
        _project("options", "Options…", "", commands.model_options),
        _project("earlier", "Earlier projects…", "", commands.earlier_projects),
        _project("model_file", "Use a model file…", "", commands.choose_model_file),
        _project("no_model_file", "Stop using the model file", "", commands.drop_model_file),
        _project(
            "pause",
            "Pause training",
            "",
            lambda w: w.training.set_paused(not w.training.paused),
            lambda w: w.training.paused,
        ),
    ),
    "Help": (
        _window(
            "guide",
            "Guide to the classes",
            "F1",
            lambda w: help_commands.show_guide(w, w.workspace.review if w.workspace else None),
        ),
        _window(
            "shortcuts", "Shortcuts", "Ctrl+/", lambda w: help_commands.show_shortcuts(w, shortcut_rows())
        ),
        _window("log", "Open log", "", lambda w: help_commands.show_log(w)),
        _window("about", "About emilab", "", lambda w: help_commands.show_about(w)),
    ),
}

_KEYS_OF_PANELS = (
    ("Label as one of the nine EMI classes", ("1 … 9",)),
    ("Label as an0 to an6, or as fault", ("0 … 7",)),
    ("Label as an added class", ("A … Z",)),
    ("Label only the selected signal or phase", ("Alt + the class's key",)),
    ("Assets: compare with the previous visit", ("V",)),
    ("Assets: compare the other phases", ("P",)),
    ("Assets: reset the comparison", ("R",)),
)


def shortcut_rows() -> list[tuple[str, tuple[str, ...]]]:
    actions = (action for menu in MENUS.values() for action in menu if action and action.keys)
    return [*_KEYS_OF_PANELS, *((action.text.rstrip("…"), action.keys) for action in actions)]
