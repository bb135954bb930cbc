name: Packages

on:
  push:
    tags: ["v*"]
  pull_request:
    paths: ["installer/**", "pyproject.toml", ".github/workflows/packages.yml"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  package:
    strategy:
      fail-fast: false
      matrix:
        # A Linux package runs only on systems at least as new as the one that built it.
        system: [ubuntu-22.04, windows-latest, macos-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    env:
      PYTHONUTF8: "1"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version

      - name: Install the smoke test's tools
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends xvfb xauth xdotool pulseaudio pulseaudio-utils
      - name: Install NSIS
        if: runner.os == 'Windows'
        run: choco install nsis --no-progress --yes
      - name: Fetch the licence texts that apply to Qt
        if: runner.os != 'Linux'
        shell: bash
        run: |
          curl --fail -o "$RUNNER_TEMP/LGPL-3" https://www.gnu.org/licenses/lgpl-3.0.txt
          curl --fail -o "$RUNNER_TEMP/GPL-3" https://www.gnu.org/licenses/gpl-3.0.txt
          echo "EMILAB_GNU_LICENCES=$RUNNER_TEMP" >> "$GITHUB_ENV"

      - run: python -m installer.build

      - name: Unpack the archive and test it
        if: runner.os == 'Linux'
        run: |
          tar -xf dist/*.tar.gz -C "$RUNNER_TEMP"
          xvfb-run -a -s "-screen 0 1366x768x24" \
            build/venv/bin/python -m installer.smoke "$RUNNER_TEMP"/emilab-*/emilab --screenshot dist/demo.png
      - name: Install, test and uninstall
        shell: pwsh
        if: runner.os == 'Windows'
        run: |
          $folder = "$env:LOCALAPPDATA\Programs\emilab"
          Start-Process (Get-Item dist\*-setup.exe).FullName /S -Wait
          build\venv\Scripts\python -m installer.smoke "$folder\emilab.exe" --screenshot dist\demo.png
          if ($LASTEXITCODE) { exit $LASTEXITCODE }
          Start-Process "$folder\uninstall.exe" /S -Wait
          if (Test-Path "$folder\emilab.exe") { throw "The uninstaller left the program behind." }
      - name: Copy the app from the disk image and test it
        if: runner.os == 'macOS'
        run: |
          hdiutil attach dist/*.dmg -mountpoint "$RUNNER_TEMP/disk"
          ditto "$RUNNER_TEMP/disk/emilab.app" "$RUNNER_TEMP/emilab.app"
          build/venv/bin/python -m installer.smoke "$RUNNER_TEMP/emilab.app/Contents/MacOS/emilab" --screenshot dist/demo.png

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: emilab-${{ runner.os }}
          path: |
            dist/*.tar.gz
            dist/*-setup.exe
            dist/*.dmg
            dist/demo.png
