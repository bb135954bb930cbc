"""How long the real window keeps an expert waiting. Needs a display: `xvfb-run python -m benchmarks.window`.

Give any of start, keys, retraining and fleet to run only those. The signals are simulated.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.timing import show

EMPTY_WINDOW = """
import pyqtgraph as pg
app = pg.mkQApp()
window = pg.PlotWidget()
window.show()
while not window.windowHandle().isExposed():
    app.processEvents()
window.repaint()
print("window", flush=True)
"""
OUR_WINDOW = """
import sys, time
from pathlib import Path
from emilab.ui.app import start

def until(condition, word):
    while not condition():
        app.processEvents()
        time.sleep(0.001)
    window.repaint()
    print(word, flush=True)

app, window = start([Path(sys.argv[1])]) if sys.argv[1:] else start(demo=True)
until(window.windowHandle().isExposed, "window")
until(lambda: window.workspace and window.page.views.waveform.shown.pyramids, "waveform")
if sys.argv[1:]:
    until(lambda: window.workspace.training.models["emi"].activity, "training")
else:
    until(lambda: getattr(window.page.model.matrix.scores, "finished", False), "matrix")
window.close()
"""


def moments(script: str, *arguments: object) -> dict[str, float]:
    """The seconds from starting Python to each word that the script prints, and to its exit."""
    started = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-c", script, *map(str, arguments)], stdout=subprocess.PIPE, text=True
    ) as child:
        seen = {line.strip(): time.perf_counter() - started for line in child.stdout}
    assert child.returncode == 0
    return seen | {"exit": time.perf_counter() - started}


def starting(home: Path) -> None:
    from benchmarks.fleet import make_fleet
    from emilab.project.project import Project
    from emilab.workflows.training.runs import Request, choose_request

    with Project.open(make_fleet(home / "start", "emi", 300, 200)) as project:
        choose_request(project, Request("gaf-lpq"))
    empty = min(moments(EMPTY_WINDOW)["window"] for _ in range(3))
    runs = [moments(OUR_WINDOW, project.folder) for _ in range(3)]
    window, waveform = (min(run[word] for run in runs) for word in ("window", "waveform"))
    show(
        "Start, against an empty pyqtgraph window",
        f"{window / empty:.2f}× ({window:.2f} s)",
        "2×",
        window <= 2 * empty,
    )
    show("Start to the first waveform", f"{waveform:.2f} s", "1.5 s", waveform <= 1.5)
    quitting = max(run["exit"] - run["training"] for run in runs)
    show("Quit during training", f"{quitting:.2f} s", "2 s", quitting <= 2)
    demo = moments(OUR_WINDOW)["matrix"]
    show("First start of the demo to a filled matrix", f"{demo:.1f} s", "15 s", demo <= 15)


def seconds(action: Callable[[], object], done: Callable[[], object] = lambda: True) -> float:
    """Until `done`, and the events that this left waiting, paints among them, have been handled."""
    from tests.ui.window_driver import process_events, wait_until

    started = time.perf_counter()
    action()
    wait_until(done, 600)
    process_events()
    return time.perf_counter() - started


def user_at(folder: Path):
    from emilab.ui.app import start
    from tests.ui.window_driver import Driver

    _, window = start()
    window.preferences.expert = "simulator"
    user = Driver(window)
    return user, seconds(lambda: window.open_project(folder), lambda: window.workspace)


def pressing_keys(folder: Path, what: str) -> None:
    import numpy as np

    from tests.ui.window_driver import wait_until

    user, _ = user_at(folder)
    user.settle()
    times, during_training = [], 0
    for number in range(80):
        # Every other key comes on the heels of the last, while its retraining runs.
        due = time.monotonic() + (0.4 if number % 2 else 0.05)
        wait_until(lambda due=due: time.monotonic() > due and user.page.views.context.analyser.is_resting())
        during_training += not user.workspace.training.idle
        times.append(seconds(lambda number=number: user.press(str(1 + number % 6)), user.page.views.is_idle))
    median, slow = np.percentile(times, [50, 95]) * 1000
    figure = f"{slow:.0f} ms (median {median:.0f}; {during_training} of 80 during training)"
    show(f"Class key to the next {what} in all views, 95th percentile", figure, "50 ms", slow <= 50)
    user.close()


def retraining(folder: Path, count: str, target_s: str) -> None:
    import numpy as np

    user, _ = user_at(folder)
    seconds(lambda: None, lambda: user.workspace.idle)
    times = []
    for number in range(9):
        times.append(
            seconds(lambda number=number: user.press(str(1 + number)), lambda: user.workspace.training.idle)
        )
        user.settle()
    median = float(np.median(times))
    figure = f"{median:.2f} s (slowest {max(times):.2f})"
    show(
        f"Key to a new matrix and suggestions, {int(count):,} labelled",
        figure,
        f"{target_s} s",
        median <= float(target_s),
    )
    user.close()


def browsing(folder: Path, what: str) -> None:
    from emilab.workflows.review.ordering import ORDERS

    user, opening = user_at(folder)
    panel = user.page.recordings
    seconds(lambda: None, lambda: user.review.suggestions)

    def search(text: str) -> None:
        panel.search.setText(text)
        panel.search.returnPressed.emit()

    searching = max(
        seconds(lambda text=text: search(text)) for text in ("asset 12", "corona", "asset:99", "")
    )
    sorting = max(
        seconds(lambda order=order: user.choose(panel.order, order.text)) for order in ORDERS.values()
    )
    user.choose(panel.order, ORDERS["import"].text)
    filtering = max(
        seconds(lambda text=text: user.choose(panel.state, text))
        for text in ("Disagree", "Unlabelled", "Any")
    )
    for work, took in (("Open", opening), ("Search", searching), ("Sort", sorting), ("Filter", filtering)):
        show(f"{work} 100,000 recordings, {what}", f"{took:.2f} s", "1 s", took <= 1)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    show(f"Memory for those, {what}", f"{peak_mb:.0f} MB", "1 GB", peak_mb <= 1000)
    user.close()


def in_own_process(measure: Callable[..., None], *arguments: object) -> None:
    subprocess.run(
        [sys.executable, "-m", "benchmarks.window", "--", measure.__name__, *map(str, arguments)], check=True
    )


def main(parts: list[str]) -> None:
    from benchmarks.fleet import make_fleet

    with tempfile.TemporaryDirectory() as name:
        os.environ["EMILAB_HOME"], home = name, Path(name)
        if "start" in parts:
            starting(home)
        if "keys" in parts:
            in_own_process(pressing_keys, make_fleet(home / "emi", "emi", 1100, 1000), "EMI recording")
            in_own_process(
                pressing_keys, make_fleet(home / "line", "line", 300, 200, distinct=28), "line capture"
            )
        if "retraining" in parts:
            for count, target_s in ((1000, 0.3), (10_000, 1)):
                in_own_process(
                    retraining, make_fleet(home / str(count), "emi", count + 100, count), count, target_s
                )
        if "fleet" in parts:
            in_own_process(
                browsing, make_fleet(home / "fleet", "emi", 100_000, 2000, duration_s=1), "2,000 labelled"
            )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--"]:
        globals()[sys.argv[2]](Path(sys.argv[3]), *sys.argv[4:])
    else:
        main(sys.argv[1:] or ["start", "keys", "retraining", "fleet"])
