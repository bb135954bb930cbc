"""The Assets page.

Each project has 300 assets and 100,000 made-up recordings whose levels are in the cache: 5% are labelled, a
model's answers stand ready for the rest, and every tenth asset has a fault. Times run until the ranked list is
painted in the real page, which ranks unseen in the first lull after a project opens.
"""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from benchmarks.timing import Figure
from emilab.core.asset import Visit
from emilab.project.edits import put_label
from emilab.project.project import Project
from emilab.workflows.assets.measuring import table_name
from emilab.workflows.assets.ranking import Ranker
from emilab.workflows.review.state import Review
from tests.projects import infos_of, make_label, make_project
from tests.visits import JUNE, MARCH, suggesting, taken

ASSETS, RECORDINGS = 300, 100_000


def measured_fleet(folder: Path, profile: str) -> tuple[Project, object]:
    """Return a project whose snapshot holds the fleet, and the model's answers."""
    is_line = profile == "line"
    first = taken("Site 0/Asset 0", JUNE, *[40] * (3 if is_line else 1))
    project = make_project(folder, [(first, None)], profile=profile)
    (real,), random = infos_of(project), np.random.default_rng(0)
    infos, labels, answers = {real.id: real}, {}, {}
    for number in range(RECORDINGS - 1):
        turn, asset = divmod(number, ASSETS)
        hour = (datetime.fromisoformat(JUNE) + timedelta(hours=turn - 310)).isoformat()
        taking = (
            {"time": hour} if is_line else {"time": (MARCH, JUNE)[turn % 2], "point": f"P{turn // 2 % 8}"}
        )
        details = real.details._replace(site=f"Site {asset % 9}", asset=f"Asset {asset}", **taking)
        info = infos[f"{number:032x}"] = real._replace(id=f"{number:032x}", details=details)
        names = (("Exciter", "PD"), ("an0", "an3"))[is_line]
        answers |= {(info, channel): names[asset % 10 == 1 and not channel] for channel in info.channels}
        if random.random() < 0.05:
            labels[info.id] = tuple(make_label(project, info, answers[info, c], c) for c in info.channels)
    project.snapshot = snapshot = replace(project.snapshot, recordings=infos, labels=labels)
    model, ranker = suggesting(project, answers), Ranker(project.cache)
    ranking = ranker.rank(snapshot, [model])
    for asset, by_day in ranking.visits.items():
        levels = ranking.history(Visit(asset, JUNE)).levels
        for info in (info for day in by_day.values() for info in day):
            for channel in info.channels:
                levels.get(info, channel)
        rows = {key.encode(): [40 + 9 * random.random(), 55, 20, 10, 100, 0, 0] for key in levels.wanted}
        ranker.store.table(name := table_name(snapshot, asset)).update(rows)
        ranker.store.save(name)
    return project, model


def figures() -> Iterator[Figure]:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    import pyqtgraph as pg

    from emilab.ui.app import collect_garbage_on_this_thread

    app = pg.mkQApp()
    collect_garbage_on_this_thread(app)
    for profile, what in (("emi", "two visits"), ("line", "hourly three-phase captures")):
        with tempfile.TemporaryDirectory() as folder:
            yield from _timed(*measured_fleet(Path(folder), profile), what)


def _timed(project: Project, model: object, what: str) -> Iterator[Figure]:
    from emilab.ui.assets.page import AssetsPage
    from tests.ui.window_driver import wait_until

    review, info = Review(project), infos_of(project)[0]
    review.suggestions = {info.profile: model}
    page = AssetsPage(review, lambda change: change())
    page.resize(1366, 700)

    def seconds(action: Callable[[], object]) -> float:
        wait_until(lambda: page.worker.idle)
        started = time.perf_counter()
        action()
        page.show_review()
        wait_until(lambda: page.ranking and page.ranking.snapshot is project.snapshot)
        page.repaint()
        return time.perf_counter() - started

    cold = seconds(page.show)
    page.shutdown()
    page = AssetsPage(review, lambda change: change())
    page.resize(1366, 700)
    page.show_review()
    wait_until(lambda: not page.worker.idle)
    yield Figure(
        f"Open the page, {what}", f"{seconds(page.show):.2f} s", f"{cold:.2f} s before it has ranked unseen"
    )
    names = [item.name for item in project.snapshot.active_classes(info.profile)][:5]
    labels = [put_label(make_label(project, info, name)) for name in names]
    times = [seconds(lambda edit=edit: project.commit("Label", [edit])) for edit in labels]
    yield Figure(f"Follow a label, {what}", f"{np.median(times):.2f} s")
    page.shutdown()
    project.close()
