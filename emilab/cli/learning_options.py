"""What `evaluate` and `classify` share: choosing a method, and earlier projects to learn from."""

from pathlib import Path
from typing import Annotated

import typer

from emilab.core.profile import Profile

ProjectArgument = Annotated[Path, typer.Argument(metavar="PROJECT", help="A project's folder.")]
ProfileOption = Annotated[Profile | None, typer.Option(help="Needed only where a project holds both.")]
EarlierOption = Annotated[
    list[Path] | None,
    typer.Option(
        "--learn-from", metavar="PROJECT", help="Also train on an earlier project. May be repeated."
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print only JSON.")]
