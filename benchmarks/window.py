"""How long the window keeps an expert waiting.

The real window is driven by keys, on simulated signals, in a new process for each group of rows. A time ends when all
that the action brings has been painted. Of the 100,000 recordings only 600 have samples, and training is paused.
Without a display, run it under `xvfb-run`.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.fleet import make_fleet
from benchmarks.timing import Figure
from emilab.project.edits import put_label
from emilab.ui.app import start
from emilab.workflows.review.ordering import ORDERS
from tests.projects import make_label
from tests.ui.window_driver import Driver, process_events, wait_until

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

app, window = start([Path(sys.argv[1])])
until(window.windowHandle().isExposed, "window")
until(lambda: window.workspace and window.workspace.page.views.waveform.shown.pyramids, "waveform")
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


def starting(folder: Path) -> Iterator[Figure]:
    empty = min(moments(EMPTY_WINDOW)["window"] for _ in range(2))
    runs = [moments(OUR_WINDOW, folder) for _ in range(2)]
    window, waveform = (min(run[word] for run in runs) for word in ("window", "waveform"))
    figure = f"{window:.2f} s, and {waveform:.2f} s"
    yield Figure(
        "Start to the window, and to the first waveform", figure, f"{empty:.2f} s: an empty pyqtgraph window"
    )


def seconds(action: Callable[[], object], done: Callable[[], object] = lambda: True) -> float:
    """Return the time until `done`, and until the events that this left waiting, paints among them, are handled."""
    started = time.perf_counter()
    action()
    wait_until(done, 600)
    process_events()
    return time.perf_counter() - started


def user_at(folder: Path) -> tuple[Driver, float]:
    _, window = start()
    window.preferences.expert = "simulator"
    user = Driver(window)
    return user, seconds(lambda: window.open_project(folder), lambda: window.workspace)


def pressing_keys(folder: Path) -> Iterator[Figure]:
    user, _ = user_at(folder)
    user.settle()
    views, times, judged = user.page.views, [], []
    for number in range(30):
        # Every other key comes on the heels of the last, while its retraining runs.
        due = time.monotonic() + (0.2 if number % 2 else 0.05)
        wait_until(lambda due=due: time.monotonic() > due and views.context.analyser.is_resting())
        times.append(seconds(lambda number=number: user.press(str(1 + number % 6)), views.is_drawn))
        judged.append(times[-1] + seconds(lambda: None, views.is_idle))
    median, slow = np.percentile(times, [50, 95]) * 1000
    what = "line capture" if user.review.profile == "line" else "EMI recording"
    yield Figure(
        f"Class key to the next {what} in all views",
        f"{median:.0f} ms, 95th percentile {slow:.0f} ms",
        f"{np.percentile(judged, 95) * 1000:.0f} ms: 95th percentile until each source has its suggestion too",
    )
    user.close()


def browsing(folder: Path) -> Iterator[Figure]:
    user, opening = user_at(folder)
    project, panel = user.project, user.page.recordings
    user.menu("pause")

    def search(text: str) -> None:
        panel.search.setText(text)
        panel.search.returnPressed.emit()

    searches = ("asset 12", "asset:99", "from:2026-03", "")
    searching = max(seconds(lambda text=text: search(text)) for text in searches)
    orders = [*ORDERS.values(), ORDERS["import"]]
    sorting = max(seconds(lambda order=order: user.choose(panel.order, order.text)) for order in orders)
    grouping = max(seconds(panel.tree.click) for _ in range(2))
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    count = f"{len(project.snapshot.recordings):,} recordings"
    yield Figure(f"Open {count}", f"{opening:.2f} s, {peak_mb:.0f} MB at most")
    yield Figure(
        f"Slowest search, order, and the tree, of {count}",
        f"{searching:.2f}, {sorting:.2f}, {grouping:.2f} s",
    )

    many = [
        put_label(make_label(project, info, "PD"))
        for info in [*project.snapshot.recordings.values()][-30_000:]
    ]
    job = user.workspace.jobs.start(lambda _: project.commit("Many labels", many), lambda _: None)
    started, times = time.perf_counter(), []
    while not job.future.done():
        times.append(seconds(lambda: user.page.labels.keys.press("4", False)))
        due = time.monotonic() + 0.2
        wait_until(lambda due=due: time.monotonic() > due or job.future.done())
    yield Figure(
        f"Slowest class key while {len(many):,} labels are being saved",
        f"{max(times) * 1000:.0f} ms",
        f"{(time.perf_counter() - started) * 1000:.0f} ms: that write",
    )
    user.close()


def in_own_process(measure: Callable[[Path], Iterator[Figure]], folder: Path) -> Iterator[Figure]:
    command = [sys.executable, "-m", "benchmarks.window", measure.__name__, str(folder)]
    for line in subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines():
        yield Figure(*json.loads(line))


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        os.environ["EMILAB_HOME"], home = name, Path(name)
        survey = make_fleet(home / "emi", "emi", 540, 500, duration_s=4)
        yield from starting(survey)
        yield from in_own_process(pressing_keys, survey)
        yield from in_own_process(pressing_keys, make_fleet(home / "line", "line", 56, 20, distinct=14))
        yield from in_own_process(
            browsing, make_fleet(home / "fleet", "emi", 100_000, 500, duration_s=1, with_samples=600)
        )


if __name__ == "__main__":
    for row in globals()[sys.argv[1]](Path(sys.argv[2])):
        print(json.dumps(row))
