"""Starts the command line or the window."""

import multiprocessing
import sys


def main() -> None:
    multiprocessing.freeze_support()
    from emilab.cli.app import run

    sys.exit(run(sys.argv[1:]))


if __name__ == "__main__":
    main()
