"""One method on one scope: what it keeps between runs, and its verdicts on that scope's signals."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from emilab.core.progress import Progress
from emilab.core.recording import Floats
from emilab.core.snapshot import FeatureCache
from emilab.learn.catalog import create_method
from emilab.learn.copies import Copies
from emilab.learn.features import FeatureStore
from emilab.learn.items import BlockCache, ItemMaker, row_by_row
from emilab.learn.judge import CalibratedModel
from emilab.learn.ledger import IndexedRecording
from emilab.learn.method import Block, FitTask, Flags, Ints, Item
from emilab.learn.protocols import PAPER_SPLITS, PaperProtocol
from emilab.learn.results import Split, Strip
from emilab.learn.splits import NO_FOLD
from emilab.learn.validation import FINAL, Study, Validation

Reasons = dict[tuple[str, int], str]

_ONLY_RECORDING = "No model could learn its class without it. Label another recording of that class."
TOO_FEW = "Too few of the labelled signals could be analysed. Label more, of two classes or more."
_WAITING = "It has not been analysed yet."
_MOST_STRIP_ROWS = 4096


class Verdicts(NamedTuple):
    """On the signals of one block."""

    block: Block
    entries: list[IndexedRecording]
    probabilities: Floats
    unlike: Flags
    judge: CalibratedModel
    round: int

    def strip(self, index: int, maker: ItemMaker) -> Strip:
        item = self.block.items[index]
        rows, spans, _ = maker.rows_of(self.entries[index], item.channel, Progress())
        item = replace(item, rows=rows)
        if len(spans) <= 1:
            own = slice(index, index + len(spans))
            return Strip(spans, self.probabilities[own], self.unlike[own])
        step = -(-len(spans) // _MOST_STRIP_ROWS)
        starts = np.arange(0, len(spans), step)
        block = row_by_row([item])
        if step > 1:
            block = Block([replace(item, rows=item.rows[start : start + step]) for start in starts])
            spans = np.column_stack((spans[starts, 0], np.maximum.reduceat(spans[:, 1], starts)))
        along, whole = (self.judge.model.predict(each, Progress()) for each in (block, Block([item])))
        if along.distance is not None and whole.distance is not None:
            # One row lies further out than the mean of many, and is no stranger for that.
            nearer = min(1.0, whole.distance[0] / max(float(np.median(along.distance)), 1e-12))
            along = along._replace(distance=along.distance * nearer)
        probabilities, unlike = self.judge.calibrated(block, along)
        # Two known sources in turn are unlike any label as a whole, though most of their rows are not.
        return Strip(spans, probabilities, self.unlike[index] & (unlike | (unlike.mean() >= 0.5)))


class Judged(NamedTuple):
    """What one scope adds to the suggestions. The arrays are of its labelled cases."""

    validation: Validation
    verdicts: list[Verdicts]
    held_out: Floats
    unlike: Flags


class Experiment:
    def __init__(self, store: FeatureStore, uses_level: bool, cache: FeatureCache) -> None:
        self.method = create_method(store.recipe.method, store.recipe.options)
        self.maker = ItemMaker(store, () if uses_level else self.method.level_columns)
        self._copies = Copies(store, cache)
        self._labelled_shelf, self._signal_shelf = BlockCache(), BlockCache()

    def study(
        self,
        teachers: Sequence[IndexedRecording],
        is_shown: Callable[[IndexedRecording], bool],
        task: FitTask,
    ) -> Study | None:
        """None if fewer than two classes have features."""
        for _ in self.maker.prepare(teachers, task.progress, "Analysing labelled recordings"):
            pass
        cases = [case for entry in teachers for case in self.maker.prepared[entry].cases]
        classes = np.array([case.item.class_index for case in cases], np.int64)
        if len(np.unique(classes)) < 2:
            return None
        originals = self._copies.originals(teachers, task.progress)
        groups = (originals.get(case.entry, case.entry.groups) for case in cases)
        codes = np.fromiter(chain.from_iterable(groups), np.int64).reshape(-1, 3)
        shown = np.array([is_shown(case.entry) for case in cases])
        return Study(self.method, task, self.maker, cases, classes, codes, shown, len(originals))

    def validation(self, study: Study) -> Validation:
        """By the default split, which suggestions always rest on."""
        return Validation(study, "auto", self._labelled_shelf)

    def test(self, study: Study, split: Split) -> Validation | PaperProtocol:
        if split in PAPER_SPLITS:
            return PaperProtocol(study, split)
        return self.validation(study) if split == "auto" else Validation(study, split, BlockCache())

    def judged(self, validation: Validation, entries: Sequence[IndexedRecording]) -> tuple[Judged, Reasons]:
        """Each recording is judged by a model that did not see it. Also why the other signals are not."""
        task, cases = validation.study.task, validation.study.cases
        tested, others, reasons = self._sorted_out(validation, entries)
        recordings = np.array([entry.groups.recording for _, entry, _ in others], np.int64)
        numbers = np.array([number for *_, number in others])
        blocks = self._signal_shelf.arrange([item for item, *_ in others], numbers, recordings)
        self.method.prepare([block for block, _ in validation.blocks], [block for block, _ in blocks], task)
        held, unlike = validation.held_out_verdicts()
        verdicts = []
        for number in np.unique(validation.round_of[tested]).tolist():
            members, judge = tested[validation.round_of[tested] == number], validation.judge(number)
            assert judge
            block = Block([cases[index].item for index in members.tolist()])
            owners = [cases[index].entry for index in members.tolist()]
            verdicts.append(Verdicts(block, owners, held[members], unlike[members], judge, number))
        for block, members in blocks:
            number, owners = int(numbers[members[0]]), [others[index][1] for index in members.tolist()]
            judge = validation.judge(number)
            assert judge
            found = judge.verdicts(self.maker.filled(block, owners, task.progress), task.progress)
            verdicts.append(Verdicts(block, owners, *found, judge, number))
        return Judged(validation, verdicts, held, unlike), reasons

    def _sorted_out(
        self, validation: Validation, entries: Sequence[IndexedRecording]
    ) -> tuple[Ints, list[tuple[Item, IndexedRecording, int]], Reasons]:
        """The cases that stand for whole signals, the other signals with their rounds, and the rest."""
        rounds: dict[IndexedRecording, int] = {}
        whole: dict[tuple[IndexedRecording, int, int], int] = {}
        for index, (case, number) in enumerate(
            zip(validation.study.cases, validation.round_of.tolist(), strict=True)
        ):
            # Of a recording's rounds, the later one knows more of its classes.
            rounds[case.entry] = max(number, rounds.get(case.entry, NO_FOLD))
            if case.place.span is None:
                whole[case.entry, case.place.channel, number] = index
        judging = {number for number in {FINAL, *rounds.values()} - {NO_FOLD} if validation.judge(number)}
        reasons: Reasons = {}
        tested, others = [], []
        for entry in entries:
            prepared, number = self.maker.prepared.get(entry), rounds.get(entry, FINAL)
            if prepared and number in judging:
                for item in prepared.signals:
                    if (found := whole.get((entry, item.channel, number))) is None:
                        others.append((item, entry, number))
                    else:
                        tested.append(found)
            else:
                reasons |= same_reason([entry], _ONLY_RECORDING if prepared else _WAITING)
            if prepared:
                reasons.update(prepared.reasons)
        return np.array(tested, np.int64), others, reasons


def same_reason(entries: Sequence[IndexedRecording], why: str) -> Reasons:
    return {(entry.info.id, channel): why for entry in entries for channel in entry.info.channels}
