"""Two sources at one receiver."""

import numpy as np

from emilab.core.recording import Floats


def envelope_sum(one: Floats, other: Floats, random: np.random.Generator) -> Floats:
    """Return the magnitude of the sum of two envelopes of one length, at a radio phase that wanders at random."""
    steps = random.normal(random.normal(0, 0.3), 0.1 * 30 ** random.random(), len(one))
    cosine = np.cos(np.cumsum(steps).astype(np.float32))
    return np.asarray(np.sqrt(np.abs(one**2 + other**2 + 2 * one * other * cosine)))
