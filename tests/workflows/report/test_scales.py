import numpy as np
import pytest
from matplotlib import ticker
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from scipy import ndimage

from emilab.workflows.report.scales import Scales


@pytest.mark.parametrize("scale", ["linear", "log"])
def test_ticks_and_their_words_lie_where_matplotlib_puts_its_own(scale):
    canvas = FigureCanvasAgg(Figure((6, 4), 120))
    axes = canvas.figure.add_subplot(xscale=scale, xlim=(1e5, 3e7), ylim=(-13, 48))
    axes.xaxis.set(major_formatter=ticker.EngFormatter("Hz"), minor_locator=ticker.NullLocator())

    def ink():
        canvas.draw()
        return np.asarray(canvas.buffer_rgba())[..., 0] < 128

    right = ink()
    axes.xaxis.set_visible(False)
    axes.yaxis.set_visible(False)
    axes.add_artist(Scales())
    ours = ink()
    for one, other in ((ours, right), (right, ours)):
        assert not (one & ~ndimage.binary_dilation(other, iterations=4)).any()
