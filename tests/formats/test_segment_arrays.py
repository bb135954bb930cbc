import numpy as np
import pytest
from scipy.io import loadmat

from emilab.core.errors import EmilabError
from emilab.formats.segment_arrays import Segments, write_mat, write_npz

MATRIX = np.arange(15.0).reshape(3, 5) - 4.5
COLUMNS = {
    "label": np.array(["PD", "", "µ 电晕"], object),
    "start_sample": np.array([0, 7, 2**40]),
    "checked": np.array([True, False, True]),
}


def segments():
    return Segments(3, 5, iter([MATRIX[:2], MATRIX[2]]), COLUMNS)


def test_numpy_opens_the_npz_without_unpickling(tmp_path):
    write_npz(tmp_path / "a.npz", segments())
    with np.load(tmp_path / "a.npz", allow_pickle=False) as found:
        assert found["segments"].dtype == np.float32
        assert found["segments"].tolist() == MATRIX.tolist()
        assert all(found[name].tolist() == column.tolist() for name, column in COLUMNS.items())


def test_scipy_opens_the_mat_file(tmp_path):
    write_mat(tmp_path / "a.mat", segments())
    found = loadmat(tmp_path / "a.mat", mat_dtype=True)
    assert found["segments"].dtype == np.float32
    assert found["segments"].tolist() == MATRIX.T.tolist()
    assert ["".join(cell) for cell in found["label"][:, 0]] == COLUMNS["label"].tolist()
    assert found["start_sample"][:, 0].tolist() == [0, 7, 2**40]
    assert found["checked"].dtype == bool
    assert found["checked"][:, 0].tolist() == [True, False, True]


def test_too_much_for_a_mat_file_is_refused_before_writing(tmp_path):
    with pytest.raises(EmilabError, match=r"2\.4 GB.*NPZ"):
        write_mat(tmp_path / "a.mat", Segments(750, 800_000, iter([]), {}))
    assert not list(tmp_path.iterdir())
