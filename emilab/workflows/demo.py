"""The demo: a project of its own, of simulated signals in both profiles, partly labelled."""

from collections import Counter
from pathlib import Path

from emilab.core.errors import explain_os_error
from emilab.core.files import atomic_write
from emilab.core.label import Label, new_id, now
from emilab.core.profile import Profile, class_id
from emilab.core.progress import Progress
from emilab.core.recording import RecordingInfo
from emilab.project.edits import put_label
from emilab.project.project import Project, is_project
from emilab.workflows.preferences import data_folder

_RECORDINGS: dict[Profile, int] = {"emi": 108, "line": 35}
_ONE_LEFT_UNLABELLED_IN: dict[Profile, int] = {"emi": 3, "line": 5}
_DURATION_S = 4.0


def demo_folder() -> Path:
    return (data_folder() / "Demo (simulated signals)").resolve()


def prepare_demo(progress: Progress) -> Path:
    """Makes it at first use. Its labels are the simulator's truth, and are credited to the simulator."""
    folder = demo_folder()
    if not is_project(folder):
        with explain_os_error("create the demo"):
            folder.parent.mkdir(parents=True, exist_ok=True)
            with (
                atomic_write(folder) as draft,
                Project.open(draft, create=True, expert="simulator") as project,
            ):
                _fill(project, progress)
    return folder


def _fill(project: Project, progress: Progress) -> None:
    from emilab.simulate.survey import simulate_survey

    infos: list[RecordingInfo] = []
    labels = []
    for profile, count in _RECORDINGS.items():
        seen: Counter[str] = Counter()
        for recording, names in simulate_survey(profile, count, duration_s=_DURATION_S):
            progress.report(len(infos), sum(_RECORDINGS.values()))
            info = project.stage(recording, f"/{recording.name}", profile)
            infos.append(info)
            # A line capture goes by its worst phase, and an0 sorts first.
            seen[max(names)] += 1
            if seen[max(names)] % _ONE_LEFT_UNLABELLED_IN[profile] != 1:
                labels += [
                    Label(
                        new_id(),
                        info.id,
                        channel,
                        class_id(profile, name),
                        None,
                        None,
                        project.expert,
                        now(),
                        origin="imported",
                    )
                    for channel, name in enumerate(names)
                ]
    project.add(infos)
    project.commit("Label the demo", map(put_label, labels), undoable=False)
