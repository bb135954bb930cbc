"""`emilab simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from emilab.cli.console import console, progress_bar
from emilab.core.units import counted
from emilab.workflows.simulating import LABELS_FILE, write_survey


def simulate(
    out: Annotated[Path, typer.Argument(help="The folder to write to. It is made if need be.")],
    emi: Annotated[int, typer.Option(help="Recordings of each of the nine EMI classes.")] = 6,
    line: Annotated[int, typer.Option(help="Three-phase captures of each of an0 to an6.")] = 3,
    mixed: Annotated[int, typer.Option(help="Faults under a harmless source, every other one brief.")] = 0,
    seconds: Annotated[float, typer.Option(help="The length of an EMI recording.")] = 10.0,
    seed: Annotated[int, typer.Option(help="Another seed gives other assets and recordings.")] = 0,
) -> None:
    """Write simulated recordings of all sixteen classes, their scans, and a table of their true labels."""
    with progress_bar("Simulating") as progress:
        count = write_survey(out, {"emi": emi, "line": line}, seed, seconds, progress, mixed)
    console().print(
        f"Wrote {counted(count, 'simulated recording')} to {out}. Their labels are in {out / LABELS_FILE}."
    )
