"""Scores as sentences and rows of text, for the window and the command line alike."""

from collections.abc import Sequence

from emilab.core.units import counted, with_prefix
from emilab.learn.results import PAPER_SPLITS, NotEnoughLabels
from emilab.learn.scores import Scores
from emilab.workflows.training.runs import Comparison

HARM_HEADINGS = ("Faults found", "False alarms", "Matthews")
_SHARED = ("Baseline", "Segments", "Precision", "Recall", "F-score", *HARM_HEADINGS)
HEADINGS = ("Method", "Accuracy", "95% interval", *_SHARED)
PAPER_HEADINGS = ("Method", "Accuracy", "± 95%", "Variance", *_SHARED)


def tenths_of_percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def two_places(figure: float | None) -> str:
    return "–" if figure is None else f"{figure:.2f}"


def has_both_kinds(scores: Scores) -> bool:
    """Harmful against harmless means nothing until there are labels of each."""
    return bool(scores.harmful.any() and not scores.harmful.all())


def interval_text(scores: Scores) -> str:
    return "{:.0%} to {:.0%}".format(*scores.interval) if scores.interval else "–"


def harm_lines(scores: Scores) -> list[str]:
    """Return the faults found and the false alarms, for whichever were tested."""
    found, missed, alarms, cleared = scores.detection
    lines = [f"Faults found: {found:,} of {found + missed:,}"] * bool(found + missed)
    return (
        lines + [f"False alarms: {alarms:,} in {alarms + cleared:,}"] * bool(alarms + cleared)
    ) * has_both_kinds(scores)


def baseline_text(scores: Scores) -> str:
    return f"Always answering {scores.commonest.name} would score {scores.baseline:.0%}."


def tested_text(scores: Scores) -> str:
    """Return what the headline counts, such as "18 independent labels"."""
    kinds = "independent " * bool(scores.held_out.assisted.any()) + "simulated " * scores.simulated
    return counted(scores.tested, kinds + ("segment" if scores.split == "segment" else "label"))


def score_lines(scores: Scores) -> list[str]:
    """Return the headline's figures as sentences."""
    kind = "simulated " if scores.simulated else ""
    lines = [
        f"{scores.request.method} on {kind}{scores.profile} recordings, {with_prefix(scores.rate_hz, 'Hz')}",
        f"Split: {scores.split_text}",
        *harm_lines(scores),
    ]
    if scores.tested:
        spread = f", 95% interval {interval_text(scores)}" if scores.interval else ""
        lines.append(f"Accuracy: {tenths_of_percent(scores.accuracy)} of {tested_text(scores)}{spread}")
        lines.append(baseline_text(scores))
    if scores.split == "segment" and scores.variance is not None:
        lines.append(f"Over the folds: ± {tenths_of_percent(scores.margin)}, variance {scores.variance:.4f}")
    elif scores.segment_accuracy is not None:
        lines.append(f"Segments right: {tenths_of_percent(scores.segment_accuracy)}")
    if has_both_kinds(scores):
        found = scores.detection
        lines.append(
            f"Harmful against harmless: recall {tenths_of_percent(found.recall)}, "
            f"precision {tenths_of_percent(found.precision)}, "
            f"F-score {tenths_of_percent(found.f_score)}, Matthews {two_places(found.matthews)}"
        )
    return lines


def matrix_rows(scores: Scores) -> list[list[str]]:
    """Return the matrix with each class's figures, the header first. A star marks an optimistic row."""
    numbers = [str(number) for number in range(1, len(scores.classes) + 1)]
    rows = zip(
        numbers, scores.classes, scores.confusion.tolist(), scores.by_class, scores.unlike_counts, strict=True
    )
    return [["True class, answered as", *numbers, "Precision", "Recall", "F-score", "Unlike"]] + [
        [
            f"{number} {item.name}{'*' * bool(row.optimistic)}",
            *map(str, counts),
            *map(tenths_of_percent, (row.precision, row.recall, row.f_score)),
            str(unlike),
        ]
        for number, item, counts, row, unlike in rows
    ]


def score_notes(scores: Scores) -> list[str]:
    """Return why rows are optimistic, and then the notes."""
    names: dict[str, list[str]] = {}
    for item, why in zip(scores.classes, scores.optimistic, strict=True):
        names.setdefault(why, []).append(item.name)
    counted_too = scores.headline.rare.any() or scores.split in PAPER_SPLITS.values()
    lead = "* Optimistic" if counted_too else "* Optimistic, and left out of the accuracy"
    return [*(f"{lead} ({', '.join(its)}): {why}." for why, its in names.items() if why), *scores.notes]


def headings(results: Sequence[Scores | NotEnoughLabels]) -> tuple[str, ...]:
    """Return the headings for results of one split. The EMI paper's ± and variance belong to its own."""
    return (
        PAPER_HEADINGS
        if any(isinstance(one, Scores) and one.split == "segment" for one in results)
        else HEADINGS
    )


def figures(scores: Scores | NotEnoughLabels) -> list[str]:
    """Return the cells under `headings`."""
    row = [scores.request.method]
    if isinstance(scores, Scores):
        spread = [
            tenths_of_percent(scores.margin),
            "–" if scores.variance is None else f"{scores.variance:.4f}",
        ]
        row += [
            tenths_of_percent(scores.accuracy),
            *(spread if scores.split == "segment" else [interval_text(scores)]),
        ]
        means = (scores.mean_over_classes(name) for name in ("precision", "recall", "f_score"))
        row += map(tenths_of_percent, (scores.baseline, scores.segment_accuracy, *means))
        if has_both_kinds(scores):
            found, missed, alarms, cleared = scores.detection
            row += [
                f"{found:,} of {found + missed:,}",
                f"{alarms:,} in {alarms + cleared:,}",
                two_places(scores.detection.matthews),
            ]
    return row + ["–"] * (len(headings([scores])) - len(row))


def caption(results: Sequence[Scores | NotEnoughLabels]) -> str:
    """Return the split's name, or nothing if nothing could be scored."""
    first = next((result for result in results if isinstance(result, Scores)), None)
    return f"Split: {first.split_text}{', on simulated recordings' * first.simulated}" if first else ""


def notes(rows: Sequence[Comparison]) -> list[str]:
    """Return each note once, with the methods that it is about unless it is about all."""
    methods: dict[str, dict[str, None]] = {}
    for row in rows:
        for result in (row.honest, row.paper):
            for note in result.notes if isinstance(result, Scores) else [result.text]:
                methods.setdefault(note, {})[row.method] = None
    return [
        note if len(names) == len(rows) else f"{', '.join(names)}: {note}" for note, names in methods.items()
    ]
