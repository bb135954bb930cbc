import gc
import threading

import pytest


@pytest.fixture(autouse=True)
def no_leaked_threads(qapp):
    """Collects on this thread only, as the application does, and fails a test that leaves a thread behind."""
    before = set(threading.enumerate())
    gc.disable()
    yield
    gc.enable()
    gc.collect(1)
    leaked = [thread.name for thread in set(threading.enumerate()) - before if not thread.daemon]
    assert not leaked, f"threads left running: {leaked}"
