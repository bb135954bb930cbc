"""Errors of `fingerprint` beside gaf-lbp's and MiniRocket's, on the same splits.

python -m benchmarks.fingerprint_accuracy AEON_PYTHON [--checks]

AEON_PYTHON is the interpreter of a virtual environment with aeon. The peers take minutes, so their errors
are kept in the temporary folder. `--checks` runs the sets that the method was not developed on.
"""

import argparse
import json
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks import fingerprint_sets as sets
from benchmarks.fingerprint_peers import Classify, Ours, minirocket
from benchmarks.timing import show

_KEPT = Path(tempfile.gettempdir()) / "emilab-peer-errors"
_EVERY_SIZE = (1, 3, 10, None)


def error(data: sets.LabelledSet, classify: Classify, per_class: int | None) -> float:
    wrong = [
        classify(training, test) != data.classes[test] for training, test in sets.splits(data, per_class)
    ]
    return float(np.concatenate(wrong).mean())


def peer_errors(name: str, data: sets.LabelledSet, sizes: tuple, make: Callable[[], Classify]) -> list[float]:
    path = _KEPT / f"{name} {data.digest} {sizes} {sets.DRAWS}.json"
    if not path.exists():
        classify = make()
        _KEPT.mkdir(exist_ok=True)
        path.write_text(json.dumps([error(data, classify, size) for size in sizes]))
    return json.loads(path.read_text())


def compare(data: sets.LabelledSet, sizes: tuple, aeon_python: Path, *, has_target: bool) -> None:
    gaf = [np.nan] * len(sizes)
    if min(map(len, data.signals)) >= 2000:
        gaf = peer_errors("gaf-lbp", data, sizes, lambda: Ours("gaf-lbp", data))
    rocket = peer_errors("minirocket", data, sizes, lambda: minirocket(data, aeon_python))
    fingerprint = Ours("fingerprint", data)
    for size, gaf_error, rocket_error in zip(sizes, gaf, rocket, strict=True):
        ours, allowed = error(data, fingerprint, size), min(gaf_error / 2, rocket_error)
        if size == 3 and data.name != "simulator":
            allowed = min(allowed, 0.05)
        show(
            f"{data.name}, {f'{size} a class' if size else 'all labels'}",
            f"{ours:.1%} wrong; MiniRocket {rocket_error:.1%}"
            + f", gaf-lbp {gaf_error:.1%}" * (gaf_error >= 0),
            *((f"at most {allowed:.1%}", ours <= allowed) if has_target else ()),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("aeon_python", type=Path)
    parser.add_argument("--checks", action="store_true")
    arguments = parser.parse_args()
    python = arguments.aeon_python
    if arguments.checks:
        compare(sets.which_asset("bearings", 4096, 4), (1, None), python, has_target=False)
        compare(sets.which_asset("antenna", 20_000, 3), (1, None), python, has_target=False)
        compare(sets.appliances(python), _EVERY_SIZE, python, has_target=False)
        return
    for data in (sets.measured("acoustic"), sets.measured("defects"), sets.simulator()):
        compare(data, _EVERY_SIZE, python, has_target=True)
    compare(sets.measured("bearings"), (None,), python, has_target=False)


if __name__ == "__main__":
    main()
