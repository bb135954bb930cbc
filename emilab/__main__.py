"""Starts the command line or the window."""

import multiprocessing
import sys
from pathlib import Path

from emilab.cli import COMMANDS
from emilab.core.cores import limit_algebra_threads


def main() -> None:
    multiprocessing.freeze_support()
    limit_algebra_threads()
    arguments = sys.argv[1:]
    if arguments and (arguments[0] in COMMANDS or any(word.startswith("-") for word in arguments)):
        from emilab.cli.app import run

        sys.exit(run(arguments))
    sys.exit(_open_window(arguments))


def _open_window(arguments: list[str]) -> int:
    demo = arguments == ["demo"]
    paths = [] if demo else [Path(word) for word in arguments]
    if missing := next((path for path in paths if not path.exists()), None):
        print(
            f"emilab: {missing} is neither a command nor a file or folder. See emilab --help.",
            file=sys.stderr,
        )
        return 2
    from emilab.ui.app import run

    return run(paths, demo=demo)


if __name__ == "__main__":
    main()
