"""In place of the usual hook, which also takes the headers and the cloud libraries."""

from PyInstaller.utils.hooks import collect_submodules

# Its shared libraries look like modules. Those that a module links are found anyway.
hiddenimports = collect_submodules(
    "pyarrow", lambda name: "test" not in name and "libarrow" not in name, on_error="ignore"
)
