import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the harness forks")
def test_no_saved_work_is_lost_to_a_kill():
    command = [sys.executable, "-m", "tests.killing", "12"]
    ended = subprocess.run(
        command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=300
    )
    assert ended.stdout.count("12 kills, nothing lost") == 4, ended.stderr
