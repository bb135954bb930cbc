"""How a text table ends: whole, cut off, with a spoilt row, or with a footer."""

import re

from emilab.formats.assembly import cut_off
from emilab.formats.text.table import TextTableLayout

_SUMMARY = re.compile(r"\W*(mean|av[eg]|median|max|min|sum|total|count|rms|st\.?d|mittel|end)", re.IGNORECASE)
_NO_TEXT = re.compile(r"[\0-\x08\x0e-\x19]")
_LINE_BELOW = re.compile(r"\n([^\n]*)")
_ALIKE_ROWS = 20
_TAIL_CHARS = 20_000


def check_last_row(text: str, table: TextTableLayout, line: int) -> None:
    """Refuses a file that ends inside its last row, which is on this `line`."""
    if table.stop < len(text):
        return
    start = text.rfind("\n", 0, max(len(text) - _TAIL_CHARS, 0)) + 1
    lines = text[max(start, table.start) :].split("\n")[-_ALIKE_ROWS - 1 :]
    *earlier, last = ("".join(table.dialect.cells(row)[table.columns[-1] :][:1]) for row in lines)
    forms = set(map(_form, earlier))
    # Only a writer that keeps the zeros at a number's end gives every number the same form.
    is_fixed = len(forms) == 1 and any(re.search(r"[.,]\d+0([eE]|$)", cell) for cell in earlier)
    is_short = is_fixed and _form(last) not in forms and forms.pop().startswith(_form(last))
    if not last or (is_short and len(earlier) == _ALIKE_ROWS and last[-1] in "0123456789.,+-eE"):
        raise cut_off(f"it ends in the middle of line {line}")


def footer_note(text: str, table: TextTableLayout) -> str:
    """Return a note that quotes any words right below the last row, since they could be a spoilt sample."""
    below = _line_below(text, table)
    return f"Left out below the last sample: “{below[:60]}”." if re.search(r"\w", below) else ""


def with_spoilt_row(text: str, table: TextTableLayout) -> TextTableLayout:
    """Return the table with a line below it that resembles a row, so that reading it reports the fault."""
    if _NO_TEXT.search(text, table.stop):
        raise cut_off("it ends in bytes that are no text")
    below = _line_below(text, table)
    cells = table.dialect.cells(below)
    is_built_alike = len(cells) == table.width > 1 and all(any(cells[at : at + 1]) for at in table.columns)
    if (is_built_alike and not _SUMMARY.match(below)) or re.match(r'"?[-+]?\.?\d', below):
        return table._replace(stop=text.index(below, table.stop) + len(below))
    return table


def _line_below(text: str, table: TextTableLayout) -> str:
    found = _LINE_BELOW.match(text, table.stop)
    return found[1].strip() if found else ""


def _form(cell: str) -> str:
    """Return what follows the whole part: "-12.50e-03" gives ".00e+00"."""
    return re.sub(r"\d", "0", cell.lstrip("+-0123456789")).replace("-", "+")
