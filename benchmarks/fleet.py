"""Projects of any size for the benchmarks, made quickly from a few simulated recordings."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from emilab.core.label import Label, new_id, now
from emilab.core.profile import Profile, class_id
from emilab.project import edits
from emilab.project.project import Project
from emilab.simulate.survey import simulate_survey


def make_fleet(
    folder: Path,
    profile: Profile,
    count: int,
    labelled: int,
    *,
    distinct: int = 90,
    duration_s: float = 10.0,
    with_samples: int | None = None,
) -> Path:
    """Return the folder of a project whose recordings are `distinct` simulated ones, each shifted in time.

    The last are labelled. Given `with_samples`, only so many of the last have their signal files.
    """
    with Project.open(folder, create=True, expert="simulator") as project:
        survey = list(simulate_survey(profile, min(distinct, count), seed=77, duration_s=duration_s))
        infos, labels = [], []
        for number in range(count):
            original, names = survey[number % len(survey)]
            if not infos or number >= count - (with_samples or count):
                shifted = (replace(each, stored=np.roll(each.stored, number)) for each in original.signals)
                staged = project.stage(replace(original, signals=tuple(shifted)), original.name)
                key = staged.id
            else:
                key = hashlib.sha256(str(number).encode()).hexdigest()[:32]
            about = original.details._replace(
                asset=f"Asset {number * 7919 % 997}", time=f"2026-{1 + number % 4 * 3:02}-01T00:00:00"
            )
            name = f"week-{number * 31 % 52}/capture-{number * 104729 % count}.wav"
            infos.append(staged._replace(id=key, name=name, source=f"/surveys/{name}", details=about))
            if number >= count - labelled:
                labels += [
                    Label(new_id(), key, channel, class_id(profile, name), None, None, project.expert, now())
                    for channel, name in enumerate(names)
                ]
        project.add(infos)
        project.commit("Label", map(edits.put_label, labels), undoable=False)
    return folder
