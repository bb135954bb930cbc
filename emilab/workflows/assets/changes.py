"""What one visit found at each point of an asset, and how that changed since the visit before."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain
from typing import Literal, NamedTuple

from emilab.core.profile import LabelClass
from emilab.dsp.levels import Level
from emilab.workflows.assets.measuring import Measurement
from emilab.workflows.assets.pairing import Setup, cautions, counterpart, mismatch, obstacles, same_point
from emilab.workflows.assets.verdicts import BASES, UNJUDGED, Basis
from emilab.workflows.assets.visits import AssetHistory, Reading, day_text, moment_text

Change = Literal["worse", "new", "steady", "better", "gone", "not compared", "not measured"]
CHANGED_FROM_DB = 3.0
OPEN_TEXTS: dict[Basis, str] = {"unlike": "unlike anything labelled", "partial": "partly labelled"}


class Finding(NamedTuple):
    """A harmful class at one point, phase and tuning, or with no `label_class` signals that nobody has cleared.

    With a class and the basis `unlike`, `partial` or `unjudged`, the class is the earlier visit's and nobody
    has said whether it is still there. `reading` is the signal of middle level among the `readings` that have it.
    """

    setup: Setup
    label_class: LabelClass | None
    basis: Basis
    change: Change
    reading: Reading
    readings: Sequence[Reading]
    of_signals: int
    before: Reading | None = None
    level: Level | None = None
    clipped: bool = False
    change_db: float | None = None
    since: datetime | None = None
    """On a line, the first capture of the present run of harmful ones."""

    @property
    def signals(self) -> int:
        return len(self.readings)

    @property
    def present(self) -> bool:
        """Whether the class was labelled or suggested at this visit."""
        return self.change != "gone" and self.basis in ("labelled", "possible", "suggested")

    @property
    def tier(self) -> int:
        """0 for a rising or new fault, 1 for any other, 2 if not judged or not measured, and 3 if gone."""
        if self.change in ("worse", "new") and (self.label_class or self.basis == "unlike"):
            return 0
        return 3 if self.change == "gone" else 1 if self.label_class and self.change != "not measured" else 2

    @property
    def rank(self) -> tuple[int, bool, float]:
        """The worst sorts first. Levels in dBµV come before relative ones, which cannot be set against them."""
        rise = self.change_db if self.change == "worse" and self.change_db else 0.0
        level = self.level or Level(-math.inf, False)
        return self.tier, not level.absolute, -level.decibels - rise

    def name(self, *, withheld: bool = False) -> str:
        """Return the class and what it rests on. `withheld` leaves out which class a model suggests."""
        open_ = OPEN_TEXTS.get(self.basis, "not judged")
        if self.label_class is None:
            return open_.capitalize()
        name = "A fault" if withheld else self.label_class.name
        if self.basis in ("labelled", "possible", "suggested"):
            return name if self.basis == "labelled" or self.change == "gone" else f"{name} ({self.basis})"
        return f"{name} before" + ("" if self.change == "not measured" else f", now {open_}")

    @property
    def level_text(self) -> str:
        return f"{'≥ ' * self.clipped}{self.level}" if self.level else ""

    @property
    def change_text(self) -> str:
        """Such as "▲ 16 dB" or "new"."""
        if self.change in ("worse", "better") and self.change_db is not None:
            return f"{'▲' if self.change == 'worse' else '▼'} {abs(self.change_db):.0f} dB"
        return "likely gone" if (self.change, self.basis) == ("gone", "suggested") else self.change

    @property
    def since_text(self) -> str:
        """Such as "L2 harmful since 3 Nov 14:00", or nothing."""
        if self.since is None:
            return ""
        harmful = f"{self.setup.phase} harmful" if self.setup.phase else "Harmful"
        return f"{harmful} since {moment_text(self.since, year=False)}"


class PairingNote(NamedTuple):
    """Why something is unpaired or not comparable or, if it was `compared`, what differed all the same."""

    setup: Setup
    text: str
    compared: bool = False

    def __str__(self) -> str:
        return (
            f"{self.setup.title}: {self.text}" if self.setup.title else self.text[0].upper() + self.text[1:]
        )


def visit_findings(history: AssetHistory, *, with_undated: bool) -> tuple[list[Finding], list[PairingNote]]:
    """Return the visit's findings, worst first, and the notes on its pairing with the visits before."""
    day, findings, notes = history.visit.day, list[Finding](), list[PairingNote]()
    groups = history.groups(day)
    for setup, readings in groups.items():
        comparison = _Comparison(history, setup, readings, history.paired(setup))
        findings += comparison.findings()
        notes += comparison.notes
        if history.earlier and not comparison.before:
            notes.append(PairingNote(setup, f"not paired, as {_why_unpaired(history, setup)}."))
    for setup, readings in history.groups(history.earlier[0]).items() if history.earlier else ():
        if not (history.visit.asset.name and counterpart(setup, groups)):
            notes.append(
                PairingNote(
                    setup, f"measured on {day_text(history.earlier[0])}, and nothing pairs with it now."
                )
            )
            findings += (
                each._replace(basis="unjudged", change="not measured", since=None)
                for each in _Comparison(history, setup, readings, iter(())).findings()
                if each.label_class
            )
    for setup, readings in history.groups("").items() if with_undated and day else ():
        findings += _Comparison(history, setup, readings, iter(())).findings()
        notes.append(PairingNote(setup, "not paired, as it has no date. It counts with the latest visit."))
    findings.sort(key=lambda each: (each.tier, not each.present, each.rank))
    return findings, list(dict.fromkeys(notes))


def like_for_like(
    now: tuple[AssetHistory, Reading], before: tuple[AssetHistory, Reading], class_id: str
) -> tuple[Measurement, Measurement] | None:
    """Return the two measurements that tell how the class changed, or None while one is missing.

    A source's own level cannot be set against a mixture's, so those two signals are taken whole.
    """
    new, old = (history.measurement(reading, class_id) for history, reading in (now, before))
    both_own = new and old and _is_own(now[1], new, class_id) and _is_own(before[1], old, class_id)
    if new and old and new.separated != old.separated and not both_own:
        new, old = (history.measurement(reading) for history, reading in (now, before))
    return (new, old) if new and old else None


class _Comparison:
    """One setup's signals at a visit, against its counterparts at the visits before."""

    def __init__(
        self,
        history: AssetHistory,
        setup: Setup,
        readings: list[Reading],
        earlier: Iterator[tuple[Setup, list[Reading]]],
    ) -> None:
        self.history, self.setup, self.readings = history, setup, readings
        self.notes: list[PairingNote] = []
        old_setup, self.before = next(earlier, (setup, []))
        # What was there is told by the last visit at which anybody judged it.
        visits = chain([self.before], (each for _, each in earlier))
        self.known = next((each for each in visits if any(_says_much(one) for one in each)), [])
        self.obstacles: list[str] = []
        if self.before:
            now, then = history.conditions(history.visit.day), history.conditions(self.before[0].day)
            self.obstacles = obstacles(setup, now, then)
            if not self.obstacles and (differences := cautions((setup, old_setup), now, then)):
                self._note("compared with {}, though " + "; ".join(differences), compared=True)

    def findings(self) -> Iterator[Finding]:
        now, known = _holding(self.readings), _holding(self.known)
        open_ = [each for each in self.readings if not each.verdict.complete]
        lost = [class_id for class_id in known if class_id not in now]
        for class_id, readings in now.items():
            basis = min((each.verdict.harmful[class_id] for each in readings), key=BASES.index)
            finding = self._compared(class_id, basis, readings)
            # A fault that a model calls by another class, or that changes its class as it fades, is no new one.
            renamed = lost and (basis == "suggested" or finding.change == "better")
            yield (
                finding._replace(change="new")
                if self.known and class_id not in known and not renamed
                else finding
            )
        rest: Basis = min((each.verdict.rest for each in open_), key=BASES.index, default=UNJUDGED.rest)
        by_model = any(each.verdict.rest == "suggested" for each in self.readings)
        for class_id in lost:
            item, last = self.history.snapshot.classes[class_id], known[class_id][-1]
            if open_ or self.obstacles:
                finding = self._compared(class_id, rest, open_ or self.readings)
                yield finding if open_ else finding._replace(change="not measured")
            elif (
                by_model
                and not now
                and (finding := self._compared(class_id, "unjudged", self.readings)).change == "worse"
            ):
                self._note("the model finds nothing harmful, but the level rose since {}", compared=True)
                yield finding
            elif now and by_model:
                text = f"the fault was called {item.name} on {day_text(last.day)}."
                self.notes.append(PairingNote(self.setup, text, compared=True))
            else:
                basis = (
                    "suggested" if by_model or last.verdict.harmful[class_id] == "suggested" else "labelled"
                )
                yield Finding(
                    self.setup, item, basis, "gone", self.readings[-1], (), len(self.readings), last
                )
        if not lost and (unnamed := [each for each in open_ if not each.verdict.harmful]):
            yield self._compared("", rest, unnamed)
        if self.obstacles and all(note.compared for note in self.notes):
            self._note("not comparable with {}, as " + "; ".join(self.obstacles))

    def _compared(self, class_id: str, basis: Basis, readings: list[Reading]) -> Finding:
        history, item = self.history, self.history.snapshot.classes.get(class_id)
        reading, measured = self._middle(readings, class_id)
        alike = [each for each in self.before if class_id in each.verdict.harmful] or self.before
        before = self._middle(alike, class_id)[0] if alike else None
        finding = Finding(
            self.setup, item, basis, "not compared", reading, readings, len(self.readings), before
        )
        finding = finding._replace(since=self._since()) if item else finding
        if measured is None:
            return finding
        finding = finding._replace(level=measured.level(self.setup.unit == "µV"), clipped=measured.clipped)
        pair = like_for_like((history, reading), (history, before), class_id) if before else None
        if before is None or pair is None:
            return finding
        measured, earlier = pair
        if (rise := measured.rise_from(earlier)) is None:
            if class_id in reading.verdict.harmful and (class_id in before.verdict.harmful or not self.known):
                self._note("not comparable with {}, as one has too few pulses for a level")
            return finding
        alone = _is_own(reading, measured, class_id) and _is_own(before, earlier, class_id)
        if not alone and all(class_id in each.verdict.harmful for each in (reading, before)):
            self._note("compared with {} as a mixture of sources", compared=True)
        reasons = list(self.obstacles)
        if abs(rise) >= CHANGED_FROM_DB:
            reasons += _doubts(measured, earlier, rise)
        if measured.clipped and rise < CHANGED_FROM_DB:
            reasons.append("the signal clips, so that its level may be higher")
        elif earlier.clipped and rise > -CHANGED_FROM_DB:
            self._note("compared with {}, though the signal clipped then", compared=True)
        if reasons:
            reads = f"It reads {abs(rise):.0f} dB {'higher' if rise >= 0 else 'lower'}"
            self._note("not comparable with {}, as " + f"{'; '.join(reasons)}. {reads}")
            return finding
        change: Change = "steady" if abs(rise) < CHANGED_FROM_DB else "worse" if rise > 0 else "better"
        return finding._replace(change=change, change_db=rise)

    def _middle(self, readings: Sequence[Reading], class_id: str) -> tuple[Reading, Measurement | None]:
        """Return the signal of median level, which a visit's number of captures does not bias as the highest.

        A signal with too few pulses for a level counts as the lowest, unless it is known to hold the class.
        """
        ranked = []
        for each in readings:
            if measured := self.history.measurement(each, class_id):
                level = measured.level(True)
                if level or class_id not in each.verdict.harmful:
                    ranked.append((level.decibels if level else -math.inf, each, measured))
        ranked.sort(key=lambda entry: entry[0])
        return ranked[len(ranked) // 2][1:] if ranked else (readings[-1], None)

    def _since(self) -> datetime | None:
        """One harmless capture among harmful ones does not end their run, and one not judged never does."""
        if self.setup.kind[0] != "line":
            return None
        first, harmless = None, 0
        for readings in chain([self.readings], (each for _, each in self.history.paired(self.setup))):
            for each in reversed(readings):
                if each.verdict.harmful:
                    first, harmless = each, 0
                elif (harmless := harmless + each.verdict.complete) > 1:
                    return first.moment if first else None
        return first.moment if first else None

    def _note(self, text: str, *, compared: bool = False) -> None:
        dated = text.replace("{}", day_text(self.before[0].day), 1)
        self.notes.append(PairingNote(self.setup, f"{dated}.", compared))


def _doubts(now: Measurement, before: Measurement, rise: float) -> Iterator[str]:
    """Yield the reasons why a change of level need not be the fault's."""
    way, moved = (1, "rose") if rise > 0 else (-1, "fell")
    # A louder background hides the low pulses and rides on the high ones, and both lift the level.
    if (background := way * (now.background_db - before.background_db)) > abs(rise) + CHANGED_FROM_DB:
        yield f"the background {moved} by {background:.0f} dB"
    # What is left of another source adds to the count of pulses, and so moves the level more than the peaks.
    if now.separated and not now.clipped and way * (now.peak_db - before.peak_db) < CHANGED_FROM_DB:
        yield "the highest pulses did not follow, so that another source may be the cause"


def _says_much(reading: Reading) -> bool:
    return bool(reading.verdict.harmful) or reading.verdict.complete


def _holding(readings: list[Reading]) -> dict[str, list[Reading]]:
    """Return the signals that hold each harmful class."""
    by_class: dict[str, list[Reading]] = {}
    for reading in readings:
        for class_id in reading.verdict.harmful:
            by_class.setdefault(class_id, []).append(reading)
    return by_class


def _is_own(reading: Reading, measured: Measurement, class_id: str) -> bool:
    return measured.separated or (*reading.verdict.harmful, *reading.verdict.harmless) == (class_id,)


def _why_unpaired(history: AssetHistory, setup: Setup) -> str:
    if not history.visit.asset.name:
        return "no asset is named"
    for day in history.earlier:
        if others := [other for other in history.groups(day) if same_point(setup, other)]:
            nearest = min(
                others,
                key=lambda each: (
                    each.phase != setup.phase,
                    abs((each.tuned_hz or 0) - (setup.tuned_hz or 0)),
                ),
            )
            return f"{mismatch(setup, nearest)} on {day_text(day)}"
    return "this point was not measured before"
