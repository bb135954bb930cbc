"""One method on one scope: what it keeps between runs, and its verdicts on that scope's signals."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from emilab.core.progress import Progress
from emilab.core.recording import Floats
from emilab.learn.catalog import create_method
from emilab.learn.features import FeatureStore
from emilab.learn.items import ItemMaker, Shelf, in_units_of_spread, row_by_row
from emilab.learn.judge import Judge
from emilab.learn.ledger import Entry
from emilab.learn.method import Block, Flags, Ints, Item, Matrix, Task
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
    entries: list[Entry]
    probabilities: Floats
    unlike: Flags
    points: Matrix
    judge: Judge
    store: FeatureStore

    def strip(self, index: int) -> Strip:
        item, info = self.block.items[index], self.entries[index].info
        spans = self.store.whole(info)[info.channels.index(item.channel)].spans
        if len(spans) == 1:
            return Strip(spans, self.probabilities[index : index + 1])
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
        return Strip(spans, self.judge.calibrated(block, along)[0])


class Judged(NamedTuple):
    """What one scope adds to the suggestions. The arrays are of its labelled cases."""

    validation: Validation
    verdicts: list[Verdicts]
    held_out: Floats
    unlike: Flags
    points: Matrix


class Experiment:
    def __init__(self, store: FeatureStore, uses_level: bool) -> None:
        self.method = create_method(store.recipe.method, store.recipe.options)
        self.maker = ItemMaker(store, () if uses_level else self.method.level_columns)
        self._labelled_shelf, self._signal_shelf = Shelf(), Shelf()

    def study(self, teachers: Sequence[Entry], is_shown: Callable[[Entry], bool], task: Task) -> Study | None:
        """None if fewer than two classes have features."""
        for _ in self.maker.prepare(teachers, task.progress, "Analysing labelled recordings"):
            pass
        cases = [case for entry in teachers for case in self.maker.prepared[entry].cases]
        classes = np.array([case.item.class_index for case in cases], np.int64)
        if len(np.unique(classes)) < 2:
            return None
        codes = np.fromiter((code for case in cases for code in case.entry.groups), np.int64).reshape(-1, 3)
        shown = np.array([is_shown(case.entry) for case in cases])
        return Study(self.method, task, self.maker, cases, classes, codes, shown)

    def validation(self, study: Study) -> Validation:
        """By the default split, which suggestions always rest on."""
        return Validation(study, "auto", self._labelled_shelf)

    def test(self, study: Study, split: Split) -> Validation | PaperProtocol:
        if split in PAPER_SPLITS:
            return PaperProtocol(study, split)
        return self.validation(study) if split == "auto" else Validation(study, split, Shelf())

    def judged(self, validation: Validation, entries: Sequence[Entry]) -> tuple[Judged, Reasons]:
        """Each recording is judged by a model that did not see it. Also why the other signals are not."""
        task, cases = validation.study.task, validation.study.cases
        tested, others, reasons = self._sorted_out(validation, entries)
        recordings = np.array([entry.groups.recording for _, entry, _ in others], np.int64)
        numbers = np.array([number for *_, number in others])
        blocks = self._signal_shelf.arrange([item for item, *_ in others], numbers, recordings)
        self.method.prepare([block for block, _ in validation.blocks], [block for block, _ in blocks], task)
        embed = self._embedder(validation)
        points = np.concatenate([embed(block) for block, _ in validation.blocks])
        points = points[np.argsort(np.concatenate([members for _, members in validation.blocks]))]
        held, unlike = validation.held_out_verdicts()
        verdicts = []
        for number in np.unique(validation.round_of[tested]).tolist():
            members, judge = tested[validation.round_of[tested] == number], validation.judge(number)
            assert judge
            block = Block([cases[index].item for index in members.tolist()])
            owners = [cases[index].entry for index in members.tolist()]
            verdicts.append(
                Verdicts(
                    block, owners, held[members], unlike[members], points[members], judge, self.maker.store
                )
            )
        for block, members in blocks:
            judge, owners = (
                validation.judge(int(numbers[members[0]])),
                [others[index][1] for index in members.tolist()],
            )
            assert judge
            verdicts.append(
                Verdicts(
                    block,
                    owners,
                    *judge.verdicts(block, task.progress),
                    embed(block),
                    judge,
                    self.maker.store,
                )
            )
        return Judged(validation, verdicts, held, unlike, points), reasons

    def _sorted_out(
        self, validation: Validation, entries: Sequence[Entry]
    ) -> tuple[Ints, list[tuple[Item, Entry, int]], Reasons]:
        """The cases that stand for whole signals, the other signals with their rounds, and the rest."""
        rounds: dict[Entry, int] = {}
        whole: dict[tuple[Entry, int, int], int] = {}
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
                reasons |= prepared.reasons
        return np.array(tested, np.int64), others, reasons

    def _embedder(self, validation: Validation) -> Callable[[Block], Matrix]:
        """The final model's points, or else scaled mean rows."""
        final = validation.judge(FINAL)
        assert final
        model, labelled = final.model, [block for block, _ in validation.blocks]
        if self.method.embed(model, labelled[0]) is not None:
            return lambda block: np.asarray(self.method.embed(model, block), np.float32)
        means = np.concatenate([block.means for block in labelled])
        classes = np.concatenate([block.classes for block in labelled])
        scaled = in_units_of_spread(means)
        # A feature that varies little within the classes counts up to four times.
        within = sum(
            scaled(means[classes == index]).var(axis=0) * np.mean(classes == index) for index in set(classes)
        )
        stress = np.asarray(1 / np.sqrt(within + 1 / 16), np.float32)
        return lambda block: scaled(block.means) * stress


def same_reason(entries: Sequence[Entry], why: str) -> Reasons:
    return {(entry.info.id, channel): why for entry in entries for channel in entry.info.channels}
