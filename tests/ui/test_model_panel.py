from PySide6.QtCore import Qt

from emilab.ui.review.matrix_view import MatrixView
from tests.learn.spy import tone
from tests.learn.surveys import snapshot_of, train


def test_thirty_classes_keep_readable_cells_and_scroll_to_the_last(qtbot):
    rows = [
        (tone(f"{kind} {n}", 300 + 100 * kind), f"Kind {kind:02}") for kind in range(30) for n in range(2)
    ]
    snapshot = snapshot_of(rows)
    qtbot.addWidget(matrix := MatrixView())
    matrix.resize(320, 220)
    matrix.show_scores(train(snapshot)[0], snapshot.classes)
    matrix.show()
    assert min(matrix.cell_area(0, 0).size().toTuple()) >= 13
    assert not matrix.rect().contains(matrix.cell_area(29, 29).center().toPoint())
    for bar in matrix.children():
        bar.setValue(bar.maximum())
    answered = int(matrix.scores.confusion[29].argmax())
    with qtbot.waitSignal(matrix.cell_chosen) as chosen:
        qtbot.mouseClick(
            matrix, Qt.MouseButton.LeftButton, pos=matrix.cell_area(29, answered).center().toPoint()
        )
    assert chosen.args == [29, answered]
