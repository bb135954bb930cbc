from pathlib import Path

import pytest

from emilab.core import files
from emilab.core.errors import EmilabError


def held(monkeypatch, target, times):
    """Makes renaming onto `target` fail as it does while a Windows scanner holds it."""
    replace, failures = Path.replace, iter(range(times))

    def failing(self, new):
        if new == target and next(failures, None) is not None:
            raise PermissionError(13, "Access is denied")
        return replace(self, new)

    monkeypatch.setattr(Path, "replace", failing)
    monkeypatch.setattr(files.time, "sleep", lambda _: None)


def test_a_brief_hold_is_waited_out(tmp_path, monkeypatch):
    held(monkeypatch, tmp_path / "out.csv", 3)
    with files.atomic_write(tmp_path / "out.csv") as draft:
        draft.write_text("work")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.csv", "work")]


def test_finished_work_outlasts_a_long_hold(tmp_path, monkeypatch):
    held(monkeypatch, tmp_path / "out.csv", 100)
    with pytest.raises(EmilabError) as raised, files.atomic_write(tmp_path / "out.csv") as draft:
        draft.write_text("work")
    (kept,) = tmp_path.iterdir()
    assert kept.read_text() == "work" and str(kept) in str(raised.value) and kept.name.startswith("out (")
