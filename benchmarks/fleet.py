"""Projects of any size for the benchmarks, made quickly from a few simulated recordings."""

import hashlib
import os
from pathlib import Path

from emilab.core.label import Label, new_id, now
from emilab.core.profile import Profile, class_id
from emilab.project import edits
from emilab.project.project import Project
from emilab.simulate.survey import simulate_survey


def make_fleet(
    folder: Path, profile: Profile, count: int, labelled: int, *, distinct: int = 90, duration_s: float = 10.0
) -> Path:
    """Each recording has its own id, name, asset and time, and links to one of `distinct` signal files."""
    with Project.open(folder, create=True, expert="simulator") as project:
        survey = simulate_survey(profile, min(distinct, count), seed=77, duration_s=duration_s)
        originals = [(project.stage(recording, recording.name), names) for recording, names in survey]
        infos, labels = [], []
        for number in range(count):
            original, names = originals[number % len(originals)]
            key = hashlib.sha256(str(number).encode()).hexdigest()[:32]
            paths = [folder / "signals" / each[:2] / f"{each}.npy" for each in (original.id, key)]
            paths[1].parent.mkdir(exist_ok=True)
            os.link(*paths)
            about = original.details._replace(
                asset=f"Asset {number * 7919 % 997}", time=f"2026-01-01T00:00:{number / 1e4:07.4f}"
            )
            name = f"week-{number * 31 % 52}/capture-{number * 104729 % count}.wav"
            infos.append(original._replace(id=key, name=name, source=f"/surveys/{name}", details=about))
            if number >= count - labelled:
                labels += [
                    Label(new_id(), key, channel, class_id(profile, name), None, None, project.expert, now())
                    for channel, name in enumerate(names)
                ]
        project.add(infos)
        project.commit("Label", map(edits.put_label, labels), undoable=False)
    return folder
