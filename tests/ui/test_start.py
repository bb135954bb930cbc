import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("emilab.ui.app", "scipy sklearn pandas pyarrow matplotlib pyqtgraph"),
        ("emilab.ui.shell.workspace", "scipy sklearn pandas pyarrow matplotlib"),
        ("emilab", "PySide6 numpy"),
    ],
)
def test_starting_loads_no_slow_library(module, unwanted):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"import sys, {module}; print(*sys.modules)"], text=True
    )
    assert not set(unwanted.split()) & set(loaded.split())
