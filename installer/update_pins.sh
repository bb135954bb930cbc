#!/usr/bin/env bash
# Writes the pins anew from pyproject.toml, for every system. It needs uv.
# Versions stay as they are unless you pass --upgrade or --upgrade-package NAME.
set -euo pipefail
cd "$(dirname "$0")"
compile=(uv pip compile ../pyproject.toml --universal --python-version "$(cat ../.python-version)" --quiet --no-annotate
    --custom-compile-command "bash installer/update_pins.sh" "$@")
# setuptools builds emilab itself.
echo setuptools | "${compile[@]}" - --output-file pins.txt
"${compile[@]}" --extra test --extra lint --constraint pins.txt --output-file pins-test.txt
