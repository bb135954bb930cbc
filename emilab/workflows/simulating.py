"""Writing a simulated survey as files, with the table of their true labels."""

from collections.abc import Mapping
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

from emilab.core.errors import EmilabError, explain_os_error
from emilab.core.files import atomic_write
from emilab.core.profile import Profile
from emilab.core.progress import Progress
from emilab.core.recording import Recording
from emilab.formats.audio import write_audio
from emilab.formats.spreadsheet import Cell, write_table
from emilab.simulate.scans import SurveyScans, scan_table
from emilab.simulate.survey import CLASSES, Known, simulate_mixed, simulate_survey

LABELS_FILE = "labels.csv"
SCANS_FOLDER = "scans"
_MOST_PER_CLASS = 2000
_SHORTEST_S, _LONGEST_S = 0.05, 600.0
_DETAILS = ("site", "asset", "point", "sensor", "time", "tuned_hz")
_COLUMNS = ("file", "label", "channel", "start_sample", "stop_sample", "expert", *_DETAILS)


def write_survey(
    folder: Path,
    per_class: Mapping[Profile, int],
    seed: int,
    duration_s: float,
    progress: Progress,
    mixed: int = 0,
) -> int:
    """Write a folder for each profile, the scans and `labels.csv`, or nothing. Return the number of recordings."""
    _check([*per_class.values(), mixed], seed, duration_s)
    counts = {profile: count * len(CLASSES[profile]) for profile, count in per_class.items() if count}
    total, done = sum(counts.values()) + mixed, 0
    if mixed:
        counts.setdefault("emi", 0)
    rows: list[list[Cell]] = []
    scans = SurveyScans()
    with explain_os_error(f"write to {folder}"), ExitStack() as drafts:
        if folder.is_file():
            raise EmilabError(f"{folder} is a file. Choose a new or empty folder.")
        if taken := next(
            (name for name in (LABELS_FILE, SCANS_FOLDER, *counts) if (folder / name).exists()), None
        ):
            raise EmilabError(f"{folder} already holds “{taken}”. Choose a new or empty folder.")
        folder.mkdir(parents=True, exist_ok=True)
        for profile, count in counts.items():
            draft = drafts.enter_context(atomic_write(folder / profile))
            draft.mkdir()
            singles = map(Known.of, simulate_survey(profile, count, seed, duration_s=duration_s))
            mixtures = simulate_mixed(mixed if profile == "emi" else 0, seed, duration_s=duration_s)
            for known in chain(singles, mixtures):
                progress.report(done, total)
                rows += _label_rows(f"{profile}/{_write(draft, known.recording, profile)}", known)
                scans.add(known.recording, tuple(truth.class_name for truth in known.truths))
                done += 1
        if "emi" in counts:
            draft = drafts.enter_context(atomic_write(folder / SCANS_FOLDER))
            draft.mkdir()
            for scan in scans:
                write_table(draft / f"{scan.name}.csv", *scan_table(scan))
        write_table(folder / LABELS_FILE, _COLUMNS, rows)
    return total


def _check(counts: list[int], seed: int, duration_s: float) -> None:
    if not all(0 <= count <= _MOST_PER_CLASS for count in counts):
        raise EmilabError(f"Ask for 0 to {_MOST_PER_CLASS:,} recordings of each class.")
    if not any(counts):
        raise EmilabError("There is nothing to simulate. Ask for at least one recording of each class.")
    if not _SHORTEST_S <= duration_s <= _LONGEST_S:
        raise EmilabError(f"A simulated recording lasts from {_SHORTEST_S:g} to {_LONGEST_S:g} seconds.")
    if seed < 0:
        raise EmilabError("The seed must be 0 or more.")


def _write(folder: Path, recording: Recording, profile: Profile) -> str:
    """Return the file's name. Line captures are large, and FLAC halves them."""
    name = f"{recording.name}.{'wav' if profile == 'emi' else 'flac'}"
    write_audio(folder / name, recording, 16 if profile == "emi" else 8)
    return name


def _label_rows(file: str, known: Known) -> list[list[Cell]]:
    details = [getattr(known.recording.details, name) for name in _DETAILS]
    return [
        [file, name, channel, *(span or (None, None)), "simulator", *details]
        for channel, name, span in known.truths
    ]
