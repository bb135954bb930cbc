import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

from installer import smoke
from installer.smoke import commands
from installer.smoke.program import Failure, Program
from installer.smoke.window import check_window


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m installer.smoke", description=smoke.__doc__)
    parser.add_argument("executable", type=Path)
    parser.add_argument(
        "--files", type=Path, nargs="+", help="folders of your own signal files to import too"
    )
    parser.add_argument("--screenshot", type=Path, help="where to save a picture of the demo")
    options = parser.parse_args()
    own = [folder.resolve() for folder in options.files or ()]
    checks = {
        "start": commands.check_start,
        "window": partial(check_window, screenshot=options.screenshot),
        "formats": commands.check_formats,
        **({"own files": partial(commands.check_own_files, folders=own)} if own else {}),
        "training": commands.check_training,
        "exports": commands.check_exports,
        "model file": commands.check_model_file,
        "assets": commands.check_assets,
        "scan": commands.check_scan,
        "watching": commands.check_watching,
        "report": commands.check_report,
        "helper processes": commands.check_helpers,
    }
    failed = False
    with tempfile.TemporaryDirectory(prefix="emilab-", ignore_cleanup_errors=True) as scratch:
        program = Program(options.executable.resolve(), Path(scratch))
        for name, check in checks.items():
            try:
                print(f"ok      {name}: {check(program)}", flush=True)
            except Failure as failure:
                failed = True
                print(f"FAILED  {name}: {failure}", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
