"""Scores as text."""

from collections.abc import Sequence
from statistics import fmean

from rich.cells import cell_len

from emilab.cli.console import console
from emilab.core.snapshot import Snapshot
from emilab.core.units import with_prefix
from emilab.learn.results import Scores
from emilab.workflows.training import Comparison


def print_scores(scores: Scores, snapshot: Snapshot) -> None:
    kind = "simulated " if scores.simulated else ""
    names = [snapshot.classes[key].name for key in scores.class_ids]
    lines = [
        f"{scores.request.method} on {kind}{scores.profile} recordings, {with_prefix(scores.rate_hz, 'Hz')}",
        f"Split: {scores.split_text}",
        f"Accuracy: {_percent(scores.accuracy)} of {scores.in_headline.sum():,} labelled signals and spans, "
        f"{_percent(scores.segment_accuracy)} of their segments",
    ]
    if scores.interval is not None:
        mean = _percent(fmean(scores.fold_accuracies))
        lines.append(f"Mean of {len(scores.fold_accuracies)} folds: {mean} ± {_percent(scores.interval)}")
    if _has_both_kinds(scores):
        found = scores.detection
        lines.append(
            f"Harmful against harmless: recall {_percent(found.recall)}, "
            f"precision {_percent(found.precision)}, F-score {_percent(found.f_score)}, "
            f"Matthews {_plain(found.matthews)}"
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
            *map(_percent, (row.precision, row.recall, row.f_score)),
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
    notes: dict[str, list[str]] = {}
    for results in ([row.honest for row in rows], [row.paper for row in rows]):
        scored = [result for result in results if isinstance(result, Scores)]
        for result in results:
            for note in result.notes if isinstance(result, Scores) else [result.text]:
                notes.setdefault(note, []).append(result.request.method)
        if scored:
            detects = any(map(_has_both_kinds, scored))
            header = ["Method", "Accuracy", "Segments", "± 95%", "Variance", "Precision", "Recall", "F-score"]
            header += ["Harmful: recall", "precision", "Matthews"] * detects
            title = f"Split: {scored[0].split_text}" + (
                ", on simulated recordings" if scored[0].simulated else ""
            )
            lines += [title, *_table([header, *(_figures(each)[: len(header)] for each in scored)]), ""]
    for note, methods in notes.items():
        named = list(dict.fromkeys(methods))
        lines.append(note if len(named) == len(rows) else f"{', '.join(named)}: {note}")
    console().print("\n".join(lines).rstrip())


def _figures(scores: Scores) -> list[str]:
    found = scores.detection
    return [
        scores.request.method,
        *map(_percent, (scores.accuracy, scores.segment_accuracy, scores.interval)),
        "–" if scores.variance is None else f"{scores.variance * 1e4:.1f}",
        *(_percent(scores.mean_over_classes(figure)) for figure in ("precision", "recall", "f_score")),
        *map(_percent, (found.recall, found.precision)),
        _plain(found.matthews),
    ]


def _has_both_kinds(scores: Scores) -> bool:
    return bool(scores.harmful.any() and not scores.harmful.all())


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def _plain(figure: float | None) -> str:
    return "–" if figure is None else f"{figure:.2f}"


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Never squeezed to the terminal's width, which would cut figures off."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([name + " " * (widths[0] - cell_len(name)), *map(str.rjust, figures, widths[1:])])
        for name, *figures in rows
    ]
