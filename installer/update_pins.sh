#!/usr/bin/env bash
# Writes the pins anew from pyproject.toml, for every system and Python version. It needs uv.
# Versions stay as they are unless you pass --upgrade or --upgrade-package NAME.
set -euo pipefail
cd "$(dirname "$0")"
compile=(uv pip compile ../pyproject.toml --universal --python-version 3.11 --quiet --no-annotate
    --custom-compile-command "bash installer/update_pins.sh" "$@")
# setuptools builds emilab itself. The limit on NumPy is that of numba, which a test's reference needs.
printf 'setuptools>=77\nnumpy<2.5\n' | "${compile[@]}" - --output-file pins.txt
"${compile[@]}" --all-extras --constraint pins.txt --output-file pins-test.txt
