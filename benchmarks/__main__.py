"""Writes docs/figures.md: `python -m benchmarks` for all of it, or with modules' names for their sections.

A module with `figures()` has a section. The first line of its docstring is the title, and the rest the method.
"""

import os
import platform
import re
import sys
from importlib import import_module
from pathlib import Path

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "figures.md"
INTRODUCTION = f"""# Figures

`python -m benchmarks` writes this page. Times are from {os.cpu_count()} cores under {platform.system()}. The measured
sets were in view while the defaults were developed, so expect less on your own recordings.
"""


def section(name: str) -> str:
    module = import_module(f"benchmarks.{name}")
    title, _, method = module.__doc__.strip().partition("\n")
    rows = []
    for figure in module.figures():
        rows.append(f"| {' | '.join(figure)} |")
        print(rows[-1], flush=True)
    table = "\n".join(["| What | emilab | Beside |", "|---|---|---|", *rows])
    return f"\n## {title.rstrip('.')}\n\n{method.strip()}\n\n{table}\n"


def main(chosen: list[str]) -> None:
    names = sorted(
        path.stem for path in HERE.glob("[a-z]*.py") if "\ndef figures(" in path.read_text("utf-8")
    )
    if unknown := set(chosen) - set(names):
        sys.exit(f"No such benchmark: {', '.join(unknown)}. Choose from {', '.join(names)}.")
    for name in chosen or names:
        measured = section(name)
        parts = re.split(r"\n<!-- (\w+) -->", PAGE.read_text("utf-8") if PAGE.exists() else "")
        sections = dict(zip(parts[1::2], parts[2::2], strict=True)) | {name: measured}
        body = "".join(f"\n<!-- {each} -->{sections[each]}" for each in names if each in sections)
        PAGE.write_text(INTRODUCTION + body, "utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
