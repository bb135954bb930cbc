"""Where an export goes: it appears whole or not at all, and replaces only what it may."""

import hashlib
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from emilab.core.errors import EmilabError, explain_os_error
from emilab.core.files import atomic_write, rename
from emilab.core.progress import Progress
from emilab.core.units import with_prefix
from emilab.workflows.preferences import data_folder, projects_folder

CHECKSUMS = "emilab-export.sha256"
"""Lists every file of an exported folder as `sha256sum` does, and so marks the folder as an export."""
_NOBODYS_WORK = {CHECKSUMS, ".DS_Store", "Thumbs.db", "desktop.ini"}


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
    """Raise unless a file, or a folder, may be written at `path`."""
    with explain_os_error(f"write {path}"):
        if not path.exists():
            return
        if path.is_dir() != folder:
            found, wanted = ("a file", "a folder") if folder else ("a folder", "a file")
            raise EmilabError(f"{path} is {found}, and this export is {wanted}. Choose another name.")
        if folder:
            listed = _listed(path)
            if stranger := next((name for name in _contents(path) if name not in listed), None):
                raise _left_alone(path, f"{stranger}, which is not part of an earlier export")
            if not listed:
                return
    if not replace:
        raise AlreadyThere(path)


@contextmanager
def new_file(path: Path, *, replace: bool) -> Iterator[Path]:
    """Yield a draft to write, which becomes `path` if nothing goes wrong."""
    check_target(path, folder=False, replace=replace)
    with explain_os_error(f"write {path}"):
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as draft:
            yield draft
            # Something may have been saved there in the meantime.
            check_target(path, folder=False, replace=replace)


@contextmanager
def new_folder(path: Path, progress: Progress, *, replace: bool) -> Iterator[Path]:
    """Yield a draft to fill, and add its checksums. An earlier export goes once the new one stands."""
    check_target(path, folder=True, replace=replace)
    path = path.resolve()
    if path == Path.cwd():
        raise EmilabError("An export cannot take the place of the current folder. Name a folder inside it.")
    earlier = path.with_name(f".replaced-{uuid.uuid4().hex[:12]}")
    with explain_os_error(f"write {path}"):
        listed = _listed(path)
        for name, checksum in _checksums(path, progress, "Checking the earlier export"):
            if checksum != listed.get(name):
                raise _left_alone(path, f"{name}, which was changed after it was exported")
        try:
            with atomic_write(path) as draft:
                draft.mkdir(parents=True)
                yield draft
                lines = [
                    f"{checksum}  {name}\n" for name, checksum in _checksums(draft, progress, "Checksums")
                ]
                (draft / CHECKSUMS).write_text("".join(lines), encoding="utf-8", newline="\n")
                check_target(path, folder=True, replace=replace)
                if path.exists():
                    rename(path, earlier)
        except BaseException:
            if earlier.exists():
                rename(earlier, path)
            raise
    shutil.rmtree(earlier, ignore_errors=True)


def check_free_space(path: Path, needed_bytes: int) -> None:
    free_bytes = shutil.disk_usage(path.parent).free
    if needed_bytes > free_bytes:
        needed, free = with_prefix(needed_bytes, "B"), with_prefix(free_bytes, "B")
        raise EmilabError(
            f"The export needs {needed}, and the disk has {free} free. "
            "Choose another disk, or export fewer recordings."
        )


def sha256(path: Path, progress: Progress) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            progress.check()
            digest.update(block)
    return digest.hexdigest()


def _checksums(folder: Path, progress: Progress, text: str) -> Iterator[tuple[str, str]]:
    for name in progress.each(sorted(_contents(folder)), text):
        yield name, sha256(folder / name, progress)


def _listed(folder: Path) -> dict[str, str]:
    listing = folder / CHECKSUMS
    lines = listing.read_text(encoding="utf-8", errors="replace").split("\n") if listing.is_file() else []
    return {name: checksum for checksum, _, name in (line.partition("  ") for line in lines)}


def _contents(folder: Path) -> Iterator[str]:
    for path in folder.rglob("*"):
        if path.name not in _NOBODYS_WORK and (path.is_symlink() or not path.is_dir()):
            yield path.relative_to(folder).as_posix()


def _left_alone(folder: Path, found: str) -> EmilabError:
    return EmilabError(f"{folder} holds {found}, so it is left alone. Name a new or empty folder.")
