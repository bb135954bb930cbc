import json
import os
import signal
import sys
import time

import pytest

from emilab.cli.console import print_json_list
from emilab.cli.terminal import ending_cleanly
from emilab.core.files import atomic_write
from tests.projects import make_project, noise


def test_no_escape_code_in_a_name_reaches_the_terminal(tmp_path, cli):
    name = "a\x1b]0;title\x07\x9b2J"
    make_project(tmp_path / "ours", []).close()
    make_project(tmp_path / "theirs", [(noise(0, name=name), None)]).close()
    for arguments in (("merge", tmp_path / "ours", tmp_path / "theirs", "--preview"), ("info", name)):
        printed = "".join(cli(*arguments)[1:])
        assert "\\x1b]0;title" in printed and not set(printed) & set("\x1b\x07\x9b")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a program without a signal")
def test_sigterm_leaves_no_draft_and_whole_json(tmp_path, capsys):
    def rows():
        yield {"row": 1}
        os.kill(os.getpid(), signal.SIGTERM)
        yield {"row": 2}

    with pytest.raises(SystemExit, match="143"), ending_cleanly(), atomic_write(tmp_path / "out") as draft:
        draft.touch()
        print_json_list(rows())
    assert json.loads(capsys.readouterr().out) == [{"row": 1}] and not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a program without a signal")
def test_sigterm_is_no_error_even_if_a_library_makes_one_of_it():
    with pytest.raises(SystemExit, match="143"), ending_cleanly():
        try:
            os.kill(os.getpid(), signal.SIGTERM)
        except BaseException as error:
            raise TypeError("Cannot compare structured arrays") from error


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a program without a signal")
def test_sigterm_inside_a_finaliser_still_ends_the_command():
    class Interrupted:
        def __del__(self):
            signal.raise_signal(signal.SIGTERM)

    with pytest.raises(SystemExit, match="143"), ending_cleanly():
        Interrupted()
        for _ in range(1000):
            time.sleep(0.01)
