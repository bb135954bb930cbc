"""A report as a Word file, in Word's own styles so that the expert can edit it."""

import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor

from emilab.workflows.report.blocks import (
    MUTED_COLOUR,
    SEVERITY_COLOURS,
    SUGGESTED_COLOUR,
    Block,
    Heading,
    Line,
    Paragraph,
    Picture,
    Signature,
    Table,
    text,
)

_PAGE_MM, _MARGIN_MM = (210, 297), 17
_WIDTH_MM = _PAGE_MM[0] - 2 * _MARGIN_MM
_CELL_STYLE = "TableText"
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write(blocks: Sequence[Block], title: str, path: Path) -> None:
    document = _blank(_valid(title))
    # Finding a style by its name takes longer than writing a paragraph.
    grid, caption = document.styles["Table Grid"].style_id, document.styles["Caption"].style_id
    for block in blocks:
        match block:
            case Heading():
                document.add_heading(
                    _valid(block.text), block.level
                ).paragraph_format.page_break_before = block.new_page
            case Paragraph():
                _fill(document.add_paragraph(), block.line)
            case Table():
                _add_table(document, block)._tbl.tblStyle_val = grid
                document.add_paragraph().paragraph_format.space_after = Pt(0)
            case Picture():
                holder = document.add_paragraph()
                holder.add_run().add_picture(io.BytesIO(block.png), Mm(_WIDTH_MM * block.width))
                if block.caption:
                    holder.paragraph_format.keep_with_next = True
                    _fill(document.add_paragraph(), block.caption)._p.style = caption
            case Signature():
                share = [1 / len(block.captions)] * len(block.captions)
                lines = [text(f"\n\n{'_' * 28}\n{each}", "muted") for each in block.captions]
                _add_table(document, Table((), share, [lines]))
    document.save(str(path))


def _blank(title: str) -> Any:
    document = docx.Document()
    properties = document.core_properties
    properties.title, properties.author, properties.comments = title[:255], "", ""
    page = document.sections[0]
    page.page_width, page.page_height = map(Mm, _PAGE_MM)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(_MARGIN_MM)
    page.footer_distance = Mm(_MARGIN_MM / 2)
    footer = _fill(page.footer.paragraphs[0], text(f"{title} · ", "muted"))
    footer._p.append(OxmlElement("w:fldSimple", {qn("w:instr"): "PAGE"}))
    normal, caption = document.styles["Normal"], document.styles["Caption"].font
    normal.font.name, normal.font.size, normal.paragraph_format.space_after = "Calibri", Pt(10), Pt(5)
    caption.bold, caption.color.rgb = False, RGBColor(0, 0, 0)
    cell = document.styles.add_style(_CELL_STYLE, WD_STYLE_TYPE.PARAGRAPH)
    cell.base_style, cell.font.size, cell.paragraph_format.space_after = normal, Pt(9), Pt(3)
    normal.paragraph_format.line_spacing = 1.0
    for border in document.styles["Table Grid"].element.xpath(".//w:tblBorders/*"):
        is_upright = border.tag in map(qn, ("w:left", "w:right", "w:insideV"))
        border.attrib.update({qn("w:val"): "nil" if is_upright else "single", qn("w:color"): "C4CAD1"})
    return document


def _add_table(document: Any, block: Table) -> Any:
    rows = [[text(each, "strong") for each in block.headings], *block.rows][not block.headings :]
    table = document.add_table(len(rows), len(block.widths))
    table.autofit = False
    for column, share in zip(table.columns, block.widths, strict=True):
        column.width = Mm(_WIDTH_MM * share)
    for row, lines in zip(table.rows, rows, strict=True):
        row._tr.get_or_add_trPr().append(OxmlElement("w:cantSplit"))
        for cell, line, share in zip(row.cells, lines, block.widths, strict=True):
            cell.width = Mm(_WIDTH_MM * share)
            _fill(cell.paragraphs[0], line)._p.style = _CELL_STYLE
    if block.headings:
        table.rows[0]._tr.trPr.append(OxmlElement("w:tblHeader"))
    return table


def _fill(paragraph: Any, line: Line) -> Any:
    for words, style in line:
        run = paragraph.add_run(_valid(words))
        if style == "strong" or style in SEVERITY_COLOURS:
            run.bold = True
        if style == "suggested":
            run.italic = True
        if colour := {"suggested": SUGGESTED_COLOUR, "muted": MUTED_COLOUR}.get(style):
            run.font.color.rgb = RGBColor.from_string(colour)
        if fill := SEVERITY_COLOURS.get(style):
            run._r.rPr.append(OxmlElement("w:shd", {qn("w:val"): "clear", qn("w:fill"): fill}))
    return paragraph


def _valid(words: str) -> str:
    return _NOT_IN_XML.sub("\ufffd", words)
