"""It finds its libraries by a pattern, and loads them through ctypes."""

from PyInstaller.utils.hooks import collect_dynamic_libs

binaries = collect_dynamic_libs("pydivsufsort", search_patterns=["*divsufsort*.so*", "*.dylib", "*.dll"])
