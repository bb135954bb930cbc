"""Writing a simulated survey as files, with the table of their true labels."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from emilab.core.errors import EmilabError, explain_os_error
from emilab.core.files import atomic_write
from emilab.core.profile import Profile
from emilab.core.progress import Progress
from emilab.formats.audio import write_audio
from emilab.formats.spreadsheet import Cell, write_table
from emilab.simulate.survey import CLASSES, Surveyed, simulate_survey

LABELS_FILE = "labels.csv"
_MOST_PER_CLASS = 2000
_SHORTEST_S, _LONGEST_S = 0.05, 600.0
_DETAILS = ("site", "asset", "point", "sensor", "time", "tuned_hz")
_COLUMNS = ("file", "label", "channel", "expert", *_DETAILS)


def write_survey(
    folder: Path, per_class: Mapping[Profile, int], seed: int, duration_s: float, progress: Progress
) -> int:
    """A subfolder for each profile and `labels.csv`, all or none of them. Gives the number of recordings."""
    _check(per_class, seed, duration_s)
    counts = {profile: count * len(CLASSES[profile]) for profile, count in per_class.items() if count}
    total, done = sum(counts.values()), 0
    rows: list[list[Cell]] = []
    with explain_os_error(f"write to {folder}"), ExitStack() as drafts:
        if folder.is_file():
            raise EmilabError(f"{folder} is a file. Choose a new or empty folder.")
        if taken := next((name for name in (LABELS_FILE, *counts) if (folder / name).exists()), None):
            raise EmilabError(f"{folder} already holds “{taken}”. Choose a new or empty folder.")
        folder.mkdir(parents=True, exist_ok=True)
        for profile, count in counts.items():
            draft = drafts.enter_context(atomic_write(folder / profile))
            draft.mkdir()
            for surveyed in simulate_survey(profile, count, seed, duration_s=duration_s):
                progress.report(done, total)
                rows += _label_rows(f"{profile}/{_write(draft, surveyed, profile)}", surveyed)
                done += 1
        write_table(folder / LABELS_FILE, _COLUMNS, rows)
    return total


def _check(per_class: Mapping[Profile, int], seed: int, duration_s: float) -> None:
    if not all(0 <= count <= _MOST_PER_CLASS for count in per_class.values()):
        raise EmilabError(f"Ask for 0 to {_MOST_PER_CLASS:,} recordings of each class.")
    if not any(per_class.values()):
        raise EmilabError("There is nothing to simulate. Ask for at least one recording of each class.")
    if not _SHORTEST_S <= duration_s <= _LONGEST_S:
        raise EmilabError(f"A simulated recording lasts from {_SHORTEST_S:g} to {_LONGEST_S:g} seconds.")
    if seed < 0:
        raise EmilabError("The seed must be 0 or more.")


def _write(folder: Path, surveyed: Surveyed, profile: Profile) -> str:
    """Without loss. Line captures are large, and FLAC halves them."""
    name = f"{surveyed.recording.name}.{'wav' if profile == 'emi' else 'flac'}"
    write_audio(folder / name, surveyed.recording, 16 if profile == "emi" else 8)
    return name


def _label_rows(file: str, surveyed: Surveyed) -> list[list[Cell]]:
    details = [getattr(surveyed.recording.details, name) for name in _DETAILS]
    return [[file, name, channel, "simulator", *details] for channel, name in enumerate(surveyed.classes)]
