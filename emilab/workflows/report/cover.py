"""What the expert puts on a report's first page. It is kept in the project."""

import base64
import io
from pathlib import Path
from typing import NamedTuple

from emilab.core.errors import EmilabError
from emilab.core.snapshot import Snapshot
from emilab.project import edits
from emilab.project.project import Project

_LOGO_PIXELS = (640, 200)


class Cover(NamedTuple):
    """`logo` is a PNG in base 64. The `summary` belongs to one visit, and the rest to the project."""

    title: str = ""
    client: str = ""
    logo: str = ""
    summary: str = ""


def stored_cover(snapshot: Snapshot, day: str) -> Cover:
    stored = (snapshot.settings.get(key) for key in _keys(day))
    return Cover(*(value if isinstance(value, str) else "" for value in stored))


def store_cover(project: Project, day: str, cover: Cover) -> None:
    """It is no undo step: undoing a label must never take back a text unseen."""
    changes = (edits.set_setting(key, value or None) for key, value in zip(_keys(day), cover, strict=True))
    if cover != stored_cover(project.snapshot, day):
        project.commit("", changes, undoable=False)


def read_logo(path: Path) -> str:
    """Return the picture as `Cover.logo`, no larger than a page needs."""
    from PIL import Image

    png = io.BytesIO()
    try:
        with Image.open(path, formats=("PNG", "JPEG", "GIF", "BMP")) as picture:
            picture.thumbnail(_LOGO_PIXELS)
            picture.convert("RGBA").save(png, "PNG")
    except (OSError, Image.DecompressionBombError) as error:
        raise EmilabError(f"The logo {path.name} could not be read. Choose a PNG or JPEG picture.") from error
    return base64.b64encode(png.getvalue()).decode()


def logo_picture(cover: Cover) -> tuple[bytes, float]:
    """Return the logo as a PNG, and the share of the page's width at which it is at most 16 mm high."""
    from PIL import Image

    try:
        with Image.open(io.BytesIO(png := base64.b64decode(cover.logo)), formats=("PNG",)) as picture:
            return png, min(0.09 * picture.width / picture.height, 0.35)
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise EmilabError("The project's logo is damaged. Choose it again.") from error


def _keys(day: str) -> tuple[str, ...]:
    return "report/title", "report/client", "report/logo", f"report/summary/{day}"
