"""Review, label and classify EMI and partial-discharge recordings."""

from importlib import import_module
from typing import Any

from emilab.core.errors import EmilabError

__version__ = "0.2.0"

# Loaded on first use, so that `import emilab` costs nothing.
_HOMES = {
    "read": "emilab.formats.reading",
    "read_scan": "emilab.formats.reading",
    "scan": "emilab.dsp.receiver.scanning",
    "tune": "emilab.dsp.receiver.tuning",
    "separate_pulses": "emilab.dsp.separation.shapes",
    "open_project": "emilab.workflows.research.project",
    "evaluate": "emilab.workflows.research.project",
    "load_model": "emilab.workflows.research.project",
    "Fingerprint": "emilab.learn.estimators",
    "GramianTextures": "emilab.learn.estimators",
    "ForestClassifier": "emilab.learn.estimators",
    "gaf_images": "emilab.dsp.features.gramian",
    "gaf_features": "emilab.dsp.features.textures",
    "find_pulses": "emilab.dsp.pulses.detector",
    "lz_phrases": "emilab.dsp.features.lempel_ziv",
    "lz_similarity": "emilab.dsp.features.lempel_ziv",
}

__all__ = ["EmilabError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'emilab' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
