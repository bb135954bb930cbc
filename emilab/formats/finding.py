"""Dropped files and folders, expanded into the signal files that they hold."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from emilab.core.names import natural_key
from emilab.core.progress import Progress
from emilab.formats.assembly import settings_beside
from emilab.formats.reading import READERS

_SIGNAL_SUFFIXES = {suffix for reader in READERS for suffix in reader.suffixes}
LABEL_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet")
_NOTES = re.compile(r"(read_?me|licen[cs]e|notes?|changelog|requirements|.*sums)([._ -].*)?")
_TABLES = re.compile(r"(.*[._ -])?(labels|metadata|details|annotations|submission)([._ -].*)?")
_SYSTEM_NAMES = ("thumbs.db", "desktop.ini", "__macosx", "__pycache__", "$recycle.bin")

Known = Callable[["os.DirEntry[str]"], bool]


class SignalFile(NamedTuple):
    """`name` is its path below the dropped folder, with forward slashes, or its bare name."""

    path: Path
    name: str


class Skipped(NamedTuple):
    path: Path
    name: str
    reason: str


class Found(NamedTuple):
    files: list[SignalFile]
    skipped: list[Skipped]


def find_signal_files(
    paths: Iterable[Path], progress: Progress | None = None, known: Known | None = None
) -> Found:
    """Return each file once, in natural order within a folder. Hidden and system files go unmentioned.

    A file that is given by name is never skipped, so that reading it can say what is wrong with it.
    The files in folders for which `known` is true are left out at the least cost.
    """
    found = Found([], [])
    seen: set[Path] = set()
    given = dict.fromkeys(expanded(paths))
    for path in given:
        if _other_half(path) in given:
            continue
        entries = _walk(path, "", set(), known) if path.is_dir() else [SignalFile(path, path.name)]
        for entry in entries:
            if progress:
                progress.check()
            whole_path = entry.path.absolute()
            if whole_path in seen:
                continue
            seen.add(whole_path)
            if isinstance(entry, Skipped):
                found.skipped.append(entry)
            else:
                found.files.append(entry)
    return found


def expanded(paths: Iterable[Path]) -> Iterator[Path]:
    """Yield the paths with * and ? filled in, as Windows leaves to each program."""
    for path in paths:
        is_wild = re.search(r"[*?]", str(path)) and not os.path.lexists(path)
        found = glob.glob(str(path).replace("[", "[[]"), recursive=True) if is_wild else []  # noqa: PTH207
        yield from map(Path, sorted(found, key=natural_key) or [str(path)])


def _walk(
    folder: Path, prefix: str, visited: set[Path], known: Known | None
) -> Iterator[SignalFile | Skipped]:
    if folder.resolve() in visited:
        return
    visited.add(folder.resolve())
    name = prefix.rstrip("/") or folder.name
    try:
        with os.scandir(folder) as listing:
            entries = [entry for entry in listing if not known or entry.is_dir() or not known(entry)]
    except OSError as error:
        yield Skipped(folder, name, f"a folder that could not be opened ({error.strerror})")
        return
    if os.path.lexists(folder / "project.sqlite"):
        yield Skipped(folder, name, "an emilab project")
        return
    for entry in sorted(entries, key=lambda entry: (natural_key(entry.name), entry.name)):
        path = Path(entry.path)
        if entry.name.startswith((".", "~$")) or entry.name.casefold() in _SYSTEM_NAMES:
            continue
        if entry.is_dir():
            yield from _walk(path, f"{prefix}{entry.name}/", visited, known)
        elif reason := _reason_to_skip(path):
            yield Skipped(path, prefix + entry.name, reason)
        elif not _other_half(path):
            yield SignalFile(path, prefix + entry.name)


def _other_half(path: Path) -> Path | None:
    """Return the file through which this half of a Rohde & Schwarz pair is read: a.bin, or a.Wfm.csv."""
    if path.suffix.lower() == ".csv" and (samples := path.with_suffix(f".Wfm{path.suffix}")).exists():
        return samples
    return settings_beside(path) if path.suffix.lower() == ".bin" else None


def _reason_to_skip(path: Path) -> str | None:
    suffix, stem = path.suffix.casefold(), path.stem.casefold()
    if suffix not in _SIGNAL_SUFFIXES:
        return "not a signal file"
    if suffix in LABEL_SUFFIXES and _NOTES.fullmatch(stem):
        return "notes, not a signal"
    if suffix in LABEL_SUFFIXES and _TABLES.fullmatch(stem):
        return "a table of labels or details"
    return None
