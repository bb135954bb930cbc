"""Scores as text."""

from collections.abc import Sequence

from rich.cells import cell_len

from emilab.cli.console import console
from emilab.learn.scores import Scores
from emilab.workflows.training import score_table
from emilab.workflows.training.runs import Comparison
from emilab.workflows.training.score_table import has_both_kinds


def print_scores(scores: Scores) -> None:
    matrix = _table(score_table.matrix_rows(scores))
    console().print(
        "\n".join(
            [*score_table.score_lines(scores), "", *matrix, "", *score_table.score_notes(scores)]
        ).rstrip()
    )


def print_comparison(rows: Sequence[Comparison]) -> None:
    lines = []
    for results in ([row.honest for row in rows], [row.paper for row in rows]):
        if scored := [result for result in results if isinstance(result, Scores)]:
            width = None if any(map(has_both_kinds, scored)) else -len(score_table.HARM_HEADINGS)
            table = [
                cells[:width] for cells in (score_table.headings(scored), *map(score_table.figures, scored))
            ]
            lines += [score_table.caption(scored), *_table(table), ""]
    console().print("\n".join([*lines, *score_table.notes(rows)]).rstrip())


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Never squeezed to the terminal's width, which would cut figures off."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            [name + " " * (widths[0] - cell_len(name)), *map(str.rjust, cells, widths[1:], strict=False)]
        )
        for name, *cells in rows
    ]
