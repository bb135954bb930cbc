import sys

import pytest

from emilab.learn.catalog import METHODS, MethodInfo
from tests.learn import spy as spy_module


@pytest.fixture
def spy(monkeypatch):
    """Adds the method "spy" to the catalog, and gives its notes."""
    monkeypatch.setitem(METHODS, "spy", MethodInfo("spy", "emi", "spy", ""))
    monkeypatch.setitem(sys.modules, "emilab.learn.methods.spy", spy_module)
    spy_module.extracted.clear()
    spy_module.fitted.clear()
    spy_module.judged.clear()
    return spy_module
