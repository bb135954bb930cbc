"""Changes between two visits.

Each pair is the two halves of one simulated recording of 6 s, with one of five faults alone or under a harmless
class, all labelled. At the second visit the fault is as before or 12 dB up or down, or all but the fault is 12 dB up.
Beside stands the level of all the signal's pulses. The seeds were not used while the rules were chosen.
"""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.timing import Figure
from emilab.core.recording import Details, Recording
from emilab.project.edits import put_label
from emilab.simulate.emi import Circumstances, simulate_emi
from emilab.simulate.survey import FAULTS
from emilab.workflows.assets.changes import CHANGED_FROM_DB
from emilab.workflows.assets.ranking import AssetStatus, Ranking
from tests.projects import infos_of, make_label, make_project
from tests.visits import JUNE, MARCH, ranked

SEEDS = range(2000, 2060)
UNDER = ("", "Exciter", "Data modulation", "Process noise")
# What is counted, the changes that count, and at each visit the fault's gain and the whole signal's in dB.
CASES = {
    "Steady fault called worse or better": ({"worse", "better"}, (0, 0), (0, 0)),
    "Rise of 12 dB not called worse": ({"steady", "better", "not compared"}, (0, 0), (12, 0)),
    "Fall of 12 dB not called better": ({"steady", "worse", "not compared"}, (12, 0), (0, 0)),
    "Steady fault called worse when all else rose 12 dB": ({"worse"}, (12, 0), (0, 12)),
}


def visit(fault: str, under: str, seed: int, half: int, fault_db: float, whole_db: float) -> Recording:
    made = simulate_emi(fault, seed, duration_s=6, circumstances=Circumstances(under, stronger_db=fault_db))
    (signal,) = made.signals
    cut = replace(signal, stored=np.split(signal.stored, 2)[half], scale=signal.scale * 10 ** (whole_db / 20))
    details = Details(under, f"{fault}/{seed}", time=(MARCH, JUNE)[half])
    return replace(made, signals=(cut,), details=details)


def whole_change(ranking: Ranking, status: AssetStatus) -> str:
    """Return the change in the whole signals, which are measured while only their faults are labelled."""
    history, finding = ranking.history(status.visit), status.leading
    rise = history.measurement(finding.reading).rise_from(history.measurement(finding.before))
    return "steady" if abs(rise) < CHANGED_FROM_DB else "worse" if rise > 0 else "better"


def changes(gains: list[tuple[float, float]]) -> dict[str, list[tuple[str, str]]]:
    """Return by harmless class each pair's change, as emilab tells it and from the whole signals."""
    rows = [
        (visit(fault, under, seed, half, *gains[half]), fault)
        for seed, under, half in product(SEEDS, UNDER, (0, 1))
        for fault in [FAULTS[seed % len(FAULTS)]]
    ]
    with tempfile.TemporaryDirectory() as folder, make_project(Path(folder), rows) as project:
        ranking = ranked(project)
        whole = {each.asset: whole_change(ranking, each) for each in ranking.assets}
        mixed = [
            label._replace(start=0, stop=info.length)
            for info in infos_of(project)
            if info.details.site
            for label in (*project.snapshot.labels[info.id], make_label(project, info, info.details.site))
        ]
        project.commit("Label", list(map(put_label, mixed)))
        found = defaultdict(list)
        for each in ranked(project).assets:
            found[each.asset.site].append((each.leading.change, whole[each.asset]))
    return found


def figures() -> Iterator[Figure]:
    for what, (wrong, *gains) in CASES.items():
        found = changes(gains)
        ours, plain = (
            ", ".join(str(sum(pair[column] in wrong for pair in found[under])) for under in UNDER)
            for column in (0, 1)
        )
        yield Figure(
            f"{what}, of {len(SEEDS)} each: alone, under exciter, modulation, process noise", ours, plain
        )
