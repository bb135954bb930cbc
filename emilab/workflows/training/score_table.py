"""A comparison of methods as rows of text, for the window and the command line alike."""

from collections.abc import Sequence

from emilab.learn.results import NotEnoughLabels, Scores
from emilab.workflows.training.runs import Comparison

HARM_HEADINGS = ("Harmful: recall", "precision", "Matthews")
HEADINGS = (
    "Method",
    "Accuracy",
    "Segments",
    "± 95%",
    "Variance",
    "Precision",
    "Recall",
    "F-score",
    *HARM_HEADINGS,
)


def tenths_of_percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def two_places(figure: float | None) -> str:
    return "–" if figure is None else f"{figure:.2f}"


def has_both_kinds(scores: Scores) -> bool:
    """Harmful against harmless means nothing until there are labels of each."""
    return bool(scores.harmful.any() and not scores.harmful.all())


def figures(scores: Scores | NotEnoughLabels) -> list[str]:
    """Under `HEADINGS`. The variance is in squared percentage points, as in the EMI paper."""
    row = [scores.request.method]
    if isinstance(scores, Scores):
        row += map(tenths_of_percent, (scores.accuracy, scores.segment_accuracy, scores.interval))
        row.append("–" if scores.variance is None else f"{scores.variance * 1e4:.1f}")
        row += (
            tenths_of_percent(scores.mean_over_classes(name)) for name in ("precision", "recall", "f_score")
        )
        if has_both_kinds(scores):
            found = scores.detection
            row += [*map(tenths_of_percent, (found.recall, found.precision)), two_places(found.matthews)]
    return row + ["–"] * (len(HEADINGS) - len(row))


def caption(results: Sequence[Scores | NotEnoughLabels]) -> str:
    """Empty if nothing could be scored."""
    first = next((result for result in results if isinstance(result, Scores)), None)
    return f"Split: {first.split_text}{', on simulated recordings' * first.simulated}" if first else ""


def notes(rows: Sequence[Comparison]) -> list[str]:
    """Each once, with the methods that it is about unless it is about all."""
    methods: dict[str, dict[str, None]] = {}
    for row in rows:
        for result in (row.honest, row.paper):
            for note in result.notes if isinstance(result, Scores) else [result.text]:
                methods.setdefault(note, {})[row.method] = None
    return [
        note if len(names) == len(rows) else f"{', '.join(names)}: {note}" for note, names in methods.items()
    ]
