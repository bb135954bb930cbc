"""How far experts agree: Cohen's kappa for each pair, over the signals that both have labelled."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from emilab.core.label import Label, resolve
from emilab.core.profile import Profile
from emilab.core.snapshot import Snapshot
from emilab.core.units import counted

_Verdict = tuple[str, ...]
_Table = defaultdict[tuple[_Verdict, _Verdict], float]


@dataclass(frozen=True)
class Agreement:
    profile: Profile
    experts: tuple[str, str]
    signals: int
    share_agreed: float
    kappa: float | None
    """None where both gave one and the same class throughout, so that chance explains everything."""

    @property
    def text(self) -> str:
        kappa = "not defined, with one class only" if self.kappa is None else f"{self.kappa:.2f}"
        signals = counted(self.signals, "EMI signal" if self.profile == "emi" else "line signal")
        return (
            f"{' and '.join(self.experts)} agree on {self.share_agreed:.0%} of the "
            f"{signals} that both labelled. Cohen's kappa: {kappa}."
        )


def agreements(snapshot: Snapshot) -> list[Agreement]:
    """Each signal counts once, shared out over its stretches.

    Left out are bulk labels, which are a model's opinion, and settlements, which were given with the
    others' answers in view. So settling a dispute never raises kappa.
    """
    tables: dict[tuple[Profile, str, str], _Table] = defaultdict(lambda: defaultdict(float))
    for recording_id, labels in snapshot.labels.items():
        info = snapshot.recordings.get(recording_id)
        if info is None or len({label.expert for label in labels}) < 2:
            continue
        for channel in info.channels:
            by_expert: dict[str, list[Label]] = defaultdict(list)
            for label in snapshot.labels_of(info, channel):
                if label.origin != "bulk" and not label.settles:
                    by_expert[label.expert].append(label)
            for first, second in combinations(sorted(by_expert), 2):
                shared = list(_shared_stretches(by_expert[first], by_expert[second], info.length))
                total = sum(length for _, length in shared)
                for verdicts, length in shared:
                    tables[info.profile, first, second][verdicts] += length / total
    return [
        _summary(profile, (first, second), table)
        for (profile, first, second), table in sorted(tables.items())
    ]


def _shared_stretches(
    first: Sequence[Label], second: Sequence[Label], length: int
) -> Iterator[tuple[tuple[_Verdict, _Verdict], int]]:
    theirs = resolve(second, length)
    for one in resolve(first, length):
        for other in theirs:
            if overlap := one.span.overlap(other.span):
                yield (one.class_ids, other.class_ids), overlap


def _summary(profile: Profile, experts: tuple[str, str], table: _Table) -> Agreement:
    total = sum(table.values())
    rows: dict[_Verdict, float] = defaultdict(float)
    columns: dict[_Verdict, float] = defaultdict(float)
    for (first, second), weight in table.items():
        rows[first] += weight
        columns[second] += weight
    observed = sum(weight for (first, second), weight in table.items() if first == second) / total
    by_chance = sum(rows[verdict] * columns[verdict] for verdict in rows) / total**2
    kappa = (observed - by_chance) / (1 - by_chance) if by_chance < 1 - 1e-9 else None
    return Agreement(profile, experts, round(total), observed, kappa)
