"""Where an export goes: it appears whole or not at all, and replaces only what it may."""

import hashlib
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from emilab.core.errors import EmilabError, explain_os_error
from emilab.core.files import appearing_whole
from emilab.core.progress import Progress
from emilab.workflows.preferences import data_folder, projects_folder

CHECKSUMS = "emilab-export.sha256"
"""Lists every file of an exported folder as `sha256sum` does, and so marks the folder as an export."""
_LEFT_BY_FILE_MANAGERS = {".DS_Store", "Thumbs.db", "desktop.ini"}


class Saved(NamedTuple):
    """`cautions` are what whoever uses it should know."""

    path: Path
    summary: str
    cautions: tuple[str, ...] = ()


class AlreadyThere(EmilabError):
    """The target exists, and may be replaced if the user says so."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} already exists. Choose another name, or give --replace.")
        self.path = path


def usual_folder(project_folder: Path) -> Path:
    """Beside the project, unless that is the demo, which lies where nobody looks."""
    return projects_folder() if project_folder.parent == data_folder().resolve() else project_folder.parent


def check_target(path: Path, *, folder: bool, replace: bool) -> None:
    """Raises unless a file, or a folder, may be written at `path`."""
    with explain_os_error(f"write {path}"):
        if not path.exists():
            return
        if path.is_dir() != folder:
            found, wanted = ("a file", "a folder") if folder else ("a folder", "a file")
            raise EmilabError(f"{path} is {found}, and this export is {wanted}. Choose another name.")
        if folder and next(_contents(path), None) is None:
            return
        if folder and (stranger := _first_stranger(path)):
            raise EmilabError(
                f"{path} holds {stranger}, which is not part of an earlier export, so it is left alone. "
                "Name a new or empty folder."
            )
    if not replace:
        raise AlreadyThere(path)


@contextmanager
def new_file(path: Path, *, replace: bool) -> Iterator[Path]:
    """Yields a draft to write, which becomes `path` if nothing goes wrong."""
    check_target(path, folder=False, replace=replace)
    with explain_os_error(f"write {path}"):
        path.parent.mkdir(parents=True, exist_ok=True)
        with appearing_whole(path) as draft:
            yield draft
            # Something may have been saved there in the meantime.
            check_target(path, folder=False, replace=replace)


@contextmanager
def new_folder(path: Path, *, replace: bool) -> Iterator[Path]:
    """Yields a draft folder to fill. An earlier export is deleted only once the new one stands."""
    check_target(path, folder=True, replace=replace)
    path = path.resolve()
    if path == Path.cwd():
        raise EmilabError("An export cannot take the place of the current folder. Name a folder inside it.")
    earlier = path.with_name(f".replaced-{uuid.uuid4().hex[:12]}")
    with explain_os_error(f"write {path}"):
        try:
            with appearing_whole(path) as draft:
                draft.mkdir(parents=True)
                yield draft
                check_target(path, folder=True, replace=replace)
                if path.exists():
                    path.rename(earlier)
        except BaseException:
            if earlier.exists():
                earlier.rename(path)
            raise
    shutil.rmtree(earlier, ignore_errors=True)


def check_free_space(path: Path, needed_bytes: int) -> None:
    free_bytes = shutil.disk_usage(path.parent).free
    if needed_bytes > free_bytes:
        raise EmilabError(
            f"The export needs {needed_bytes / 1e9:.1f} GB, and the disk has {free_bytes / 1e9:.1f} GB free. "
            "Choose another disk, or export fewer recordings."
        )


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_checksums(folder: Path, progress: Progress) -> None:
    names = sorted(_contents(folder))
    lines = []
    for done, name in enumerate(names):
        progress.report(done, len(names), "Checksums")
        lines.append(f"{sha256(folder / name)}  {name}\n")
    (folder / CHECKSUMS).write_text("".join(lines), encoding="utf-8", newline="\n")


def _contents(folder: Path) -> Iterator[str]:
    for path in folder.rglob("*"):
        if path.name not in _LEFT_BY_FILE_MANAGERS and (path.is_symlink() or not path.is_dir()):
            yield path.relative_to(folder).as_posix()


def _first_stranger(folder: Path) -> str | None:
    """A file that an export did not put there, or that someone has edited since."""
    listing = folder / CHECKSUMS
    lines = listing.read_text(encoding="utf-8", errors="replace").split("\n") if listing.is_file() else []
    checksums = {name: checksum for checksum, _, name in (line.partition("  ") for line in lines)}
    for name in _contents(folder):
        if name == CHECKSUMS:
            continue
        if name not in checksums:
            return name
        path = folder / name
        if path.stat().st_mtime > listing.stat().st_mtime and sha256(path) != checksums[name]:
            return f"a changed {name}"
    return None
