"""Real key presses on an X server of the test's own, under other keyboard layouts."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from emilab.project.project import Project
from emilab.ui import app
from tests.projects import label_names, make_project, noise
from tests.ui.window_driver import Driver, wait_until

LAYOUTS = ("us", "cz", "fr")
# X11's codes of the keys 1, 4 and 7 in the top row, and what they label. 50 is Shift, and 64 is Alt.
PRESSES = {"10": ["Arcing"] * 2, "13": ["PD"] * 2, "64+16": ["Exciter"]}


@pytest.mark.skipif(
    not all(map(shutil.which, ("xvfb-run", "xdotool", "setxkbmap"))), reason="needs X11's tools"
)
def test_the_top_row_labels_under_every_layout(tmp_path):
    make_project(tmp_path, [(noise(seed, channels=2), None) for seed in range(12)]).close()
    command = ["xvfb-run", "-a", sys.executable, "-m", "tests.ui.test_keyboards", str(tmp_path)]
    environment = os.environ | {"QT_QPA_PLATFORM": "xcb"}
    subprocess.run(command, cwd=Path(__file__).parents[2], env=environment, check=True, timeout=200)
    with Project.open(tmp_path) as project:
        shifted = [[], ["Corona"] * 2, ["Corona"] * 2]
        assert label_names(project) == [each for last in shifted for each in (*PRESSES.values(), last)]


def main(folder):
    _, window = app.start()
    user = Driver(window)
    user.open(folder, train=False)

    def send(*keys):
        """The last key turns the loop on or off, which shows that those before it have arrived."""
        looping = user.page.views.top.loop.isChecked()
        subprocess.run(["xdotool", "key", *keys, "37+46"], check=True)
        wait_until(lambda: user.page.views.top.loop.isChecked() != looping)
        user.settle()

    for number, layout in enumerate(LAYOUTS):
        # The first key of a new device brings that device's layout with it.
        send()
        subprocess.run(["setxkbmap", layout], check=True)
        send()
        for row, keys in enumerate([*PRESSES, "50+11"]):
            user.click_row(4 * number + row)
            send(keys)
            assert not user.review.draft.mixed
    window.close_project()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
