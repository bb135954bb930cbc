"""Reading NPY files from several threads."""

import threading

NPY_HEADER_LOCK = threading.Lock()
"""Hold it while NumPy reads a header. That uses `ast`, which on Python 3.11 can fail in two threads at once."""
