"""A report as one HTML file that needs no other, and prints well."""

from base64 import b64encode
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import jinja2

from emilab.workflows.report.blocks import MUTED_COLOUR, SEVERITY_COLOURS, SUGGESTED_COLOUR, Block


def write(blocks: Sequence[Block], title: str, path: Path) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (files("emilab.resources") / name).read_text("utf-8")),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda data: b64encode(data).decode()
    page = environment.get_template("report.html").render(
        title=title,
        blocks=[(type(block).__name__, block) for block in blocks],
        severity_colours=SEVERITY_COLOURS,
        suggested_colour=SUGGESTED_COLOUR,
        muted_colour=MUTED_COLOUR,
    )
    path.write_bytes(page.encode(errors="replace"))
