"""Run by the peer's interpreter, which has aeon and not emilab: SEGMENTS.npy FEATURES.npy [REPEATS].

Prints the processor seconds of the fastest transform, after compiling.
"""

import sys
import time

import numpy as np
from aeon.transformations.collection.convolution_based import MiniRocket

segments = np.load(sys.argv[1]).astype(np.float32)[:, None, :]
rocket = MiniRocket(random_state=0).fit(segments)
rocket.transform(segments[:1])
times = []
for _ in range(int(sys.argv[3]) if len(sys.argv) > 3 else 1):
    start = time.process_time()
    features = rocket.transform(segments)
    times.append(time.process_time() - start)
np.save(sys.argv[2], features)
print(min(times))
