"""`gaf-lbp` and `gaf-lpq`: texture histograms of Gramian fields, in the EMI paper's forest."""

from collections.abc import Sequence

from emilab.core.progress import Progress
from emilab.core.recording import Floats
from emilab.dsp.features.textures import Kind, gaf_features
from emilab.learn.dataset import Dataset
from emilab.learn.methods.base import Method, Options
from emilab.learn.methods.papers.forest import EMI_FOREST, Forest, forest_vote
from emilab.learn.methods.papers.segments import SegmentMethod
from emilab.learn.methods.votes import RowVote, training_rows


class GramianForest(SegmentMethod):
    fitted_type = RowVote | Forest

    def __init__(self, kind: Kind, options: Options) -> None:
        super().__init__(options)
        self._kind = kind

    def features(self, segments: Floats) -> Floats:
        return gaf_features(segments, self._kind)

    def feature_names(self, width: int) -> Sequence[str]:
        return [f"{field}_{self._kind}_{code}" for field in ("gasf", "gadf") for code in range(width // 2)]

    def fit(self, data: Dataset, progress: Progress, seed: int = 0) -> RowVote:
        table = training_rows(data, self.options.class_weights)
        return forest_vote(table, len(data.harmful), EMI_FOREST, progress, seed)


def create(name: str, options: Options) -> Method:
    return GramianForest("lbp" if name == "gaf-lbp" else "lpq", options)
