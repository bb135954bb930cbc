"""Writing a file or folder so that it appears whole or not at all."""

import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_DRAFT_PREFIX = ".unfinished-"
_ABANDONED_AFTER_S = 3600


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling of `path` to fill, and rename it to `path` if nothing went wrong."""
    draft = path.with_name(f"{_DRAFT_PREFIX}{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    except BaseException:
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        elif draft.exists():
            draft.unlink()
        raise


def sweep_drafts(folder: Path) -> None:
    """Deletes the half-written files that a killed process left in a folder of ours."""
    for draft in folder.glob(f"{_DRAFT_PREFIX}*"):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER_S:
                draft.unlink()
