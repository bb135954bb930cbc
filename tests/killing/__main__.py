import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from threadpoolctl import threadpool_limits

from tests.killing import editing, migrating, terminating, watching

KILLS_PER_PROJECT = 25


def main(kills, seed=0):
    """Each of the four parts gets that many kills."""
    for part in (editing, migrating, watching, terminating):
        tally, chance = Counter(), random.Random(seed)
        for first in range(0, kills, KILLS_PER_PROJECT):
            # A pool of OpenMP threads does not survive a fork.
            with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
                part.run_rounds(
                    Path(folder), range(first, min(first + KILLS_PER_PROJECT, kills)), chance, tally
                )
        print(f"{part.__name__}: {kills} kills, nothing lost: {dict(sorted(tally.items()))}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
