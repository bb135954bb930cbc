"""Writing a file or folder so that it appears whole or not at all."""

import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from emilab.core.errors import EmilabError

_DRAFT_PREFIX = ".unfinished-"
_ABANDONED_AFTER_S = 3600
_RETRY_AFTER_S = (0.02, 0.05, 0.1, 0.2, 0.4, 0.8)


@contextmanager
def atomic_write(path: Path, *, disposable: bool = False) -> Iterator[Path]:
    """Yield a hidden sibling of `path` to fill, and rename it to `path` if nothing went wrong.

    If only the renaming fails, the work is kept and the error says where, unless it is `disposable`.
    """
    tag = uuid.uuid4().hex[:12]
    draft = path.with_name(f"{_DRAFT_PREFIX}{tag}{path.suffix}")
    try:
        yield draft
    except BaseException:
        _delete(draft)
        raise
    try:
        rename(draft, path)
    except OSError as error:
        if disposable:
            _delete(draft)
            raise
        with suppress(OSError):
            draft = draft.replace(path.with_stem(f"{path.stem} ({tag[:4]})"))
        raise EmilabError(
            f"Could not save {path.name}: {error.strerror}. Another program may have it open. "
            f"The finished work is kept as {draft}."
        ) from error


def rename(old: Path, new: Path) -> None:
    """Rename, trying again for a moment: on Windows a virus scanner holds a file that has just been written."""
    for wait_s in _RETRY_AFTER_S:
        with suppress(PermissionError):
            old.replace(new)
            return
        time.sleep(wait_s)
    old.replace(new)


def sweep_drafts(folder: Path) -> None:
    """Delete the half-written files that a killed process left in a folder of ours."""
    for draft in folder.glob(f"{_DRAFT_PREFIX}*"):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER_S:
                draft.unlink()


def _delete(draft: Path) -> None:
    if draft.is_dir():
        shutil.rmtree(draft, ignore_errors=True)
    else:
        with suppress(OSError):
            draft.unlink()
