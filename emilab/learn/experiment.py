"""One method on one scope: what it keeps between runs, and its verdicts on that scope's signals."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from emilab.core.progress import Progress
from emilab.core.recording import Floats
from emilab.learn.catalog import create_method
from emilab.learn.features import FeatureStore
from emilab.learn.items import ItemMaker, Shelf, row_by_row
from emilab.learn.judge import Judge
from emilab.learn.ledger import Entry
from emilab.learn.method import Block, Flags, Ints, Item, Matrix, Task
from emilab.learn.protocols import PAPER_SPLITS, PaperProtocol
from emilab.learn.results import Split, Strip
from emilab.learn.splits import NO_FOLD
from emilab.learn.validation import FINAL, Study, Validation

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
        return Strip(spans, self.judge.verdicts(block, Progress())[0])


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

    def verdicts(
        self, validation: Validation | None, entries: Sequence[Entry]
    ) -> tuple[list[Verdicts], dict[tuple[str, int], str]]:
        """Each recording is judged by a model that did not see it. Also why the other signals are not."""
        reasons: dict[tuple[str, int], str] = {}
        rounds = _rounds_by_entry(validation) if validation else {}
        items: list[Item] = []
        owners: list[Entry] = []
        numbers = []
        for entry in entries:
            prepared, number = self.maker.prepared.get(entry), rounds.get(entry, FINAL)
            if prepared is None or validation is None or number == NO_FOLD or not validation.judge(number):
                why = TOO_FEW if validation is None else _WAITING if prepared is None else _ONLY_RECORDING
                reasons.update(((entry.info.id, channel), why) for channel in entry.info.channels)
            else:
                for item in prepared.signals:
                    items.append(item)
                    owners.append(entry)
                    numbers.append(number)
            if prepared:
                reasons.update(prepared.reasons)
        if validation is None:
            return [], reasons
        recordings = np.array([entry.groups.recording for entry in owners], np.int64)
        blocks = self._signal_shelf.arrange(items, np.array(numbers), recordings)
        task, embed = validation.study.task, self.embedder(validation)
        self.method.prepare([block for block, _ in validation.blocks], [block for block, _ in blocks], task)
        verdicts = []
        for block, members in blocks:
            judge = validation.judge(numbers[members[0]])
            assert judge
            probabilities, unlike = judge.verdicts(block, task.progress)
            inside = [owners[index] for index in members.tolist()]
            verdicts.append(
                Verdicts(block, inside, probabilities, unlike, embed(block), judge, self.maker.store)
            )
        return verdicts, reasons

    def embedder(self, validation: Validation) -> Callable[[Block], Matrix]:
        """The final model's points, or else mean rows in units of the labelled ones' spread."""
        final = validation.judge(FINAL)
        assert final
        model, labelled = final.model, [block for block, _ in validation.blocks]
        if self.method.embed(model, labelled[0]) is not None:
            return lambda block: np.asarray(self.method.embed(model, block), np.float32)
        means = np.concatenate([block.means for block in labelled])
        centre, spread = means.mean(axis=0), means.std(axis=0)
        scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-6 * np.abs(centre))
        return lambda block: np.clip((block.means - centre) * scale, -5, 5)


def _rounds_by_entry(validation: Validation) -> dict[Entry, int]:
    """Where a recording has cases in two rounds, the later one knows more of its classes."""
    numbers: Ints = validation.round_of
    cases = validation.study.cases
    order = np.argsort(numbers, kind="stable")
    return {
        cases[index].entry: number
        for index, number in zip(order.tolist(), numbers[order].tolist(), strict=True)
    }
