"""The sentences that go with scores: what is needed, what was left out, and what is optimistic."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from emilab.core.units import counted, with_prefix
from emilab.learn.dataset import PRESENT
from emilab.learn.results import Split
from emilab.learn.scopes import Scope
from emilab.learn.scores import HeldOut, Scores
from emilab.learn.training.study import Study

if TYPE_CHECKING:
    from emilab.learn.training.run import TrainingRun


def what_is_needed(run: TrainingRun, has_model: bool) -> str:
    own = [one for one in run.index.labelled if one.own and one.condition.kind.simulated == run.simulated]
    rows = {example.targets for entry in own for example in entry.examples}
    names = [item.name for i, item in enumerate(run.index.classes) if any(row[i] == PRESENT for row in rows)]
    if run.given:
        text = (
            f"Suggestions come from the model file “{run.given.name}”. Its scores appear here as you label."
        )
    elif has_model:
        text = f"To test the model, label a second recording of each class: {', '.join(names)}."
    elif len(names) == 1:
        text = f"Only {names[0]} has labels so far. Label a recording of another class."
    elif names:
        text = "Label more recordings, of two classes or more."
    else:
        text = "Label recordings of two classes or more, and the scores appear here."
    return " ".join([text, *left_out(run), *unusable(run)])


def left_out(run: TrainingRun) -> list[str]:
    kinds = Counter(kind for entry in run.index.own for kind in entry.left_out)
    listed = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
    return [f"Labels left out: {listed}."] if kinds else []


def unusable(run: TrainingRun) -> list[str]:
    """Return a sentence for each of the commonest causes of labels without features, and one for the rest."""
    reasons = sum(run.unusable.values(), Counter[str]())
    for entry in run.index.labelled if run.unusable else ():
        if entry.own and isinstance(home := run.homes[entry.condition], str):
            reasons[home] += len(entry.examples)
    notes = [f"{counted(count, 'label')} could not be used. {why}" for why, count in reasons.most_common(4)]
    if rest := reasons.total() - sum(count for _, count in reasons.most_common(4)):
        notes.append(f"{rest:,} more could not be used. Select a recording to see why.")
    return notes


def lacking_assets(studies: Sequence[Study]) -> int:
    """Return how many scored recordings name no asset."""
    return len({one.recording for study in studies for one in study.groups if not one.has_asset})


def remarks(run: TrainingRun, studies: Sequence[Study]) -> list[str]:
    """Return all that can be said before any fold is done."""
    notes, scopes, names = [*left_out(run), *unusable(run)], run.scored_scopes, run.index.classes
    rate_hz = run.scopes.working_rates_hz[scopes[0].kind]
    own = [entry.condition.kind.simulated for entry in run.index.labelled if entry.own]
    if apart := own.count(not run.simulated):
        kind = "measured" if run.simulated else "simulated"
        notes.append(f"Left out: {counted(apart, f'{kind} recording')}. The two kinds never share a model.")
    if slower := [with_prefix(one.rate_hz, "Hz") for one in scopes if one.rate_hz and one.rate_hz < rate_hz]:
        notes.append(
            f"Slower recordings were judged on the band they share with the rest, at {', '.join(slower)}."
        )
    if not all(scope.uses_level for scope in scopes):
        notes.append("Levels were ignored for recordings whose units cannot be compared with the rest.")
    if any(scope.apart for scope in scopes):
        notes.append("Each phase was judged by itself, because some captures have only one.")
    if run.given:
        return [
            f"Suggestions come from the model file “{run.given.name}”, until your own labels do better.",
            *notes,
        ]
    if copies := max(run.copies.values()):
        notes.append(
            f"Copies or overlapping cuts of one capture were kept together: {counted(copies, 'recording')}."
        )
    if unheard := run.scopes.classes_in(Scope(scopes[0].kind, None)) - run.scopes.classes_in(
        Scope(*scopes[0][:2])
    ):
        listed = ", ".join(names[index].name for index in sorted(unheard))
        notes.append(
            f"Never suggested at {with_prefix(rate_hz, 'Hz')}, being labelled only in slower recordings: {listed}."
        )
    if borrowed := len(run.index.labelled) - len(own):
        notes.append(
            f"Trained with {counted(borrowed, 'recording')} of earlier projects. They are not scored."
        )
    if unnamed := lacking_assets(studies):
        notes.append(
            f"Optimistic: no asset is named for {counted(unnamed, 'recording')}, so the model may have been "
            "tested on machines that it knew. Name their assets for a fair test."
        )
    elif run.base.request.split == "recording":
        notes.append("Recordings of one asset are on both sides of this split, which flatters the score.")
    return notes


def of_scores(scores: Scores) -> list[str]:
    """Return what only the finished scores tell."""
    notes, tests = [], scores.held_out
    if assisted := int(tests.assisted.sum()):
        lead = f"{assisted:,} of the {len(tests.assisted):,} labels were given with a suggestion in view."
        rest = (
            "The headline rests on the others alone."
            if scores.tested
            else "Too few others remain for a headline."
        )
        notes.append(f"{lead} {rest}")
    labelled, rows = (tests.targets == PRESENT).any(axis=0), scores.confusion.sum(axis=1)
    if names := [
        item.name for item, has, row in zip(scores.classes, labelled, rows, strict=True) if has and not row
    ]:
        notes.append(f"Not tested yet: {', '.join(names)}. Label another recording of each.")
    if scores.model_name and (known := int(tests.rare.sum())):
        effect = "The scores are optimistic." if tests.rare.all() else "They are left out of the headline."
        notes.append(
            f"The model file learned from the asset or recording of {counted(known, 'label')}. {effect}"
        )
    if scores.tests_one_class:
        notes.append(f"The headline rests on {scores.commonest.name} alone, so it says little.")
    return notes


def optimistic_rows(run: TrainingRun, tests: HeldOut, split: Split) -> tuple[str, ...]:
    """Return, for each class, why its row is optimistic, or nothing."""
    if split in ("segment", "holdout"):
        why = "segments of one recording" if split == "segment" else "signals of one recording or asset"
        return (f"{why} are on both sides of the split",) * len(run.classes)

    def reason(index: int) -> str:
        own = tests.targets[:, index] == PRESENT
        if not (own.any() and tests.rare[own].all()):
            return ""
        if run.given:
            return "found only on assets or recordings that the model file learned from"
        if len({place.recording_id for place in tests.places[own]}) > 1:
            return f"found on one {'site' if split == 'site' else 'asset'} only, so tested by recording"
        if (tests.folds[own] >= 0).any():
            return "found in one recording only, so tested on a later stretch of it"
        return "found in one recording only, which is too short to test on a part of it"

    return tuple(map(reason, range(len(run.classes))))
