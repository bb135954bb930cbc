"""Scores as text."""

from collections.abc import Sequence
from statistics import fmean

from rich.cells import cell_len

from emilab.cli.console import console
from emilab.core.snapshot import Snapshot
from emilab.core.units import with_prefix
from emilab.learn.results import Scores
from emilab.workflows.training.runs import Comparison
from emilab.workflows.training.score_table import (
    HARM_HEADINGS,
    HEADINGS,
    caption,
    figures,
    has_both_kinds,
    notes,
    tenths_of_percent,
    two_places,
)


def print_scores(scores: Scores, snapshot: Snapshot) -> None:
    kind = "simulated " if scores.simulated else ""
    names = [snapshot.classes[key].name for key in scores.class_ids]
    lines = [
        f"{scores.request.method} on {kind}{scores.profile} recordings, {with_prefix(scores.rate_hz, 'Hz')}",
        f"Split: {scores.split_text}",
        f"Accuracy: {tenths_of_percent(scores.accuracy)} of {scores.in_headline.sum():,} labelled signals "
        f"and spans, {tenths_of_percent(scores.segment_accuracy)} of their segments",
    ]
    if scores.interval is not None:
        mean = tenths_of_percent(fmean(scores.fold_accuracies))
        lines.append(
            f"Mean of {len(scores.fold_accuracies)} folds: {mean} ± {tenths_of_percent(scores.interval)}"
        )
    if has_both_kinds(scores):
        found = scores.detection
        lines.append(
            f"Harmful against harmless: recall {tenths_of_percent(found.recall)}, "
            f"precision {tenths_of_percent(found.precision)}, "
            f"F-score {tenths_of_percent(found.f_score)}, Matthews {two_places(found.matthews)}"
        )
    marks = ["*" if why and not scores.headline_optimistic else "" for why in scores.optimistic]
    header = [
        "True class, answered as",
        *map(str, range(1, len(names) + 1)),
        "Precision",
        "Recall",
        "F-score",
    ]
    rows = [
        [
            f"{index + 1} {names[index]}{marks[index]}",
            *map(str, counts),
            *map(tenths_of_percent, (row.precision, row.recall, row.f_score)),
        ]
        for index, (counts, row) in enumerate(zip(scores.confusion.tolist(), scores.by_class, strict=True))
    ]
    lines += ["", *_table([header, *rows]), ""]
    for why in dict.fromkeys(filter(None, scores.optimistic)):
        classes = ", ".join(name for name, its in zip(names, scores.optimistic, strict=True) if its == why)
        lead = "Optimistic" if scores.headline_optimistic else "* Optimistic, and left out of the accuracy"
        lines.append(f"{lead} ({classes}): {why}.")
    console().print("\n".join([*lines, *scores.notes]).rstrip())


def print_comparison(rows: Sequence[Comparison]) -> None:
    lines = []
    for results in ([row.honest for row in rows], [row.paper for row in rows]):
        if scored := [result for result in results if isinstance(result, Scores)]:
            width = len(HEADINGS) - (0 if any(map(has_both_kinds, scored)) else len(HARM_HEADINGS))
            table = [cells[:width] for cells in (HEADINGS, *map(figures, scored))]
            lines += [caption(scored), *_table(table), ""]
    console().print("\n".join([*lines, *notes(rows)]).rstrip())


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Never squeezed to the terminal's width, which would cut figures off."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([name + " " * (widths[0] - cell_len(name)), *map(str.rjust, cells, widths[1:])])
        for name, *cells in rows
    ]
