"""The demo: a project of its own, of simulated signals in both profiles. Its second visit is partly labelled."""

from collections.abc import Iterable
from pathlib import Path

from emilab.core.errors import explain_os_error
from emilab.core.files import atomic_write
from emilab.core.label import Label, new_id, now
from emilab.core.profile import Profile, class_id
from emilab.core.progress import Progress
from emilab.core.recording import RecordingInfo
from emilab.project.edits import put_label, put_record
from emilab.project.project import Project, is_project
from emilab.workflows.preferences import data_folder

_LINE_CAPTURES, _DURATION_S = 35, 5.0
_ONE_UNLABELLED_IN: dict[Profile, int] = {"emi": 2, "line": 5}
_SECOND_VISIT = "2024-11"
_RECORDINGS = 124 + _LINE_CAPTURES


def demo_folder() -> Path:
    return (data_folder() / "Demo (simulated signals)").resolve()


def prepare_demo(progress: Progress) -> Path:
    """Return its folder, made at first use. Its labels are the simulator's truth, and are credited to the simulator."""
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
    from emilab.simulate.scans import SurveyScans
    from emilab.simulate.survey import Known, simulate_survey, simulate_visits

    captures = map(Known.of, simulate_survey("line", _LINE_CAPTURES))
    made: dict[Profile, Iterable[Known]] = {"emi": simulate_visits(_DURATION_S), "line": captures}
    infos: list[RecordingInfo] = []
    labels, scans = [], SurveyScans()
    for profile, recordings in made.items():
        for recording, truths in recordings:
            progress.report(len(infos), _RECORDINGS)
            info = project.stage(recording, f"/{recording.name}", profile)
            infos.append(info)
            scans.add(recording, tuple(truth.class_name for truth in truths))
            is_first_visit = profile == "emi" and info.details.time < _SECOND_VISIT
            if not is_first_visit and len(infos) % _ONE_UNLABELLED_IN[profile] == 0:
                continue
            for channel, name, span in truths:
                label = Label(
                    new_id(), info.id, channel, class_id(profile, name), None, None, project.expert, now()
                )
                start, stop = span or (None, None)
                labels.append(label._replace(start=start, stop=stop, origin="imported"))
    project.add(infos)
    records = [edit for scan in scans for edit in put_record(project.stage_scan(scan, f"/{scan.name}"))]
    project.commit("Label the demo", [*map(put_label, labels), *records], undoable=False)
