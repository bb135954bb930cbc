"""`gaf-lbp` and `gaf-lpq`: texture histograms of Gramian fields, in the EMI paper's forest."""

from collections.abc import Sequence

from emilab.core.recording import Floats
from emilab.dsp.features.textures import Kind, gaf_features
from emilab.learn.estimators import RowVote, training_table
from emilab.learn.method import Block, FitTask, Method, Model, Options
from emilab.learn.methods.papers.forest import EMI_FOREST, fit_forest
from emilab.learn.methods.papers.segments import SegmentMethod


class GramianTextures(SegmentMethod):
    def __init__(self, kind: Kind, options: Options) -> None:
        super().__init__(options)
        self._kind = kind

    def features(self, segments: Floats) -> Floats:
        return gaf_features(segments, self._kind)

    def fit_anew(self, training: Sequence[Block], task: FitTask) -> Model:
        forest = fit_forest(training_table(training, task), EMI_FOREST, task.progress)
        return RowVote(forest, len(task.harmful))


def create(name: str, options: Options) -> Method:
    return GramianTextures("lbp" if name == "gaf-lbp" else "lpq", options)
