import subprocess
import sys
from pathlib import Path


def test_random_actions_leave_the_labels_that_a_simple_model_expects():
    command = [sys.executable, "-m", "tests.ui.monkey", "250"]
    ended = subprocess.run(
        command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=400
    )
    assert "250 actions, labels as the model has them" in ended.stdout, ended.stderr
