"""The GASF and GADF of the selected segment, or their LBP or LPQ code pictures."""

from PySide6.QtCore import QPointF, QRectF, QSize, Signal
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QHBoxLayout, QMenu, QSizePolicy, QWidget

from emilab.core.recording import Span
from emilab.ui.controls import smaller
from emilab.ui.plots.colour_maps import colour_table, coloured
from emilab.ui.plots.painting import draw_tag
from emilab.ui.plots.pictures import add_picture_menu
from emilab.ui.plots.plot import draw_message
from emilab.ui.review.views.controls import Caption, Card, Chooser, add_choices, button
from emilab.workflows.analysis.selection import SEGMENT_LENGTHS, segment_number
from emilab.workflows.analysis.tasks import Pictures

_KINDS = {"field": "Fields", "lbp": "LBP codes", "lpq": "LPQ codes"}
_TIPS = {
    "GASF": "Gramian angular summation field",
    "GADF": "Gramian angular difference field",
}


class Square(QWidget):
    """One picture, as large as fits."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = self.title = name
        self.image: QImage | None = None
        self.message = ""
        self.setAccessibleName(name)
        self.setToolTip(
            f"{_TIPS[name]}. Time runs right and down.\nDark is its lowest value, and bright its highest."
        )
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def minimumSizeHint(self) -> QSize:
        return QSize(60, 60)

    def paintEvent(self, event: QPaintEvent) -> None:
        side = min(self.width(), self.height())
        area = QRectF((self.width() - side) // 2, (self.height() - side) // 2, side, side)
        with QPainter(self) as painter:
            painter.setFont(smaller(self.font()))
            if self.image is None:
                draw_message(painter, area, self.message)
            else:
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.drawImage(area, self.image)
            draw_tag(painter, area.topLeft() + QPointF(3, 3), self.title, side)


class SegmentPanel(Card):
    stepped = Signal(int)
    length_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._shown: tuple[Pictures | None, str] = (None, "")
        self._segment_length = 0
        self.caption = Caption(colour="muted")
        self.kind = Chooser("Show the fields, or the texture codes that the paper's methods count", _KINDS)
        self.previous = button("‹", "Previous segment", lambda: self.stepped.emit(-1))
        self.next = button("›", "Next segment", lambda: self.stepped.emit(1))
        for widget in (Caption("Segment", heading=True), self.caption, self.previous, self.next, self.kind):
            self.header.addWidget(widget)
        self.squares = Square("GASF"), Square("GADF")
        row = QHBoxLayout()
        row.setContentsMargins(2, 0, 2, 2)
        row.setSpacing(5)
        for square in self.squares:
            row.addWidget(square)
            add_picture_menu(square, square.name, self._offer_lengths)
        self.body.addLayout(row, 1)

    def width_for(self, height: int) -> int:
        """At which both pictures fill their room."""
        return 2 * (height - self.header.sizeHint().height() - 9) + 15

    def show_segment(self, segment: Span | None, segment_length: int, length: int) -> None:
        self._segment_length = segment_length
        if segment is None:
            self.caption.set_text("")
            return
        place = f"{segment_number(segment, segment_length) + 1:,} of {-(-length // segment_length):,}"
        tip = f"Samples {segment.start:,} to {segment.stop - 1:,}. Right-click a picture for another length."
        self.caption.set_text(place, tip)

    def show_pictures(self, pictures: Pictures | None, message: str = "") -> None:
        if pictures is self._shown[0] and message == self._shown[1]:
            return
        self._shown = pictures, message
        for index, square in enumerate(self.squares):
            square.image, square.title, square.message = None, square.name, message
            if pictures and pictures.is_constant:
                square.message = "The segment is constant."
            elif pictures:
                is_field = pictures.kind == "field"
                table = colour_table("viridis" if is_field else "cividis")
                square.image = coloured((pictures.gasf, pictures.gadf)[index], table)
                square.title = square.name if is_field else f"{pictures.kind.upper()} of {square.name}"
            square.update()

    def _offer_lengths(self, menu: QMenu) -> None:
        choices = {length: f"Segments of {length} samples" for length in SEGMENT_LENGTHS}
        add_choices(menu, choices, self._segment_length, self.length_chosen.emit)
