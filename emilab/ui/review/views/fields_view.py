"""The GASF and GADF of the selected segment, or their LBP or LPQ code pictures."""

from typing import Any

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QImage, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QHBoxLayout, QMenu, QSizePolicy, QWidget

from emilab.ui.controls import smaller
from emilab.ui.plots.colour_maps import colour_table, coloured
from emilab.ui.plots.painting import draw_tag
from emilab.ui.plots.pictures import add_picture_menu
from emilab.ui.plots.plot import draw_message
from emilab.ui.review.views.context import Shown, ViewContext
from emilab.ui.review.views.controls import Caption, add_choices, button
from emilab.ui.review.views.view import View
from emilab.workflows.analysis.cache import Task
from emilab.workflows.analysis.selection import SEGMENT_LENGTHS, Selection, segment_number
from emilab.workflows.analysis.tasks import PictureKind, Pictures, Subject, first_pictures_task, pictures_task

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
        return QSize(40, 40)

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


class FieldsView(View):
    title = "Fields"

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context)
        self._shown: tuple[Pictures | None, str] = (None, "")
        self._signal: tuple[object, ...] = ()
        self.kind: PictureKind = "field"
        self.caption = Caption(colour="muted")
        self.previous = button("‹", "Previous segment", lambda: context.step_segment(-1))
        self.next = button("›", "Next segment", lambda: context.step_segment(1))
        self.options = button("▾", "Show texture codes, or segments of another length", self._open_options)
        for widget in (Caption(), self.previous, self.next, self.options):
            self.header.addWidget(widget)
        self.header.setSpacing(0)
        self.squares = Square("GASF"), Square("GADF")
        self._pair = QHBoxLayout()
        self._pair.setSpacing(4)
        for square in self.squares:
            self._pair.addWidget(square)
            add_picture_menu(square, square.name, self._offer_options)
        self.body.addLayout(self._pair, 1)
        self.body.addWidget(self.caption)

    def show_signal(self, shown: Shown) -> None:
        selection = shown.selection
        if self._signal != shown.subject.key(selection.channel):
            self.show_nothing("")
            self._signal = shown.subject.key(selection.channel)
        if shown.focus:
            segment, size = shown.focus.segment, selection.segment_length
            place = f"Segment {segment_number(segment, size) + 1:,} of {-(-shown.info.length // size):,}"
            self.caption.set_text(place, f"Samples {segment.start:,} to {segment.stop - 1:,}")
            pictures, problem = self.context.need(
                pictures_task(shown.subject, selection.channel, segment, self.kind)
            )
            if pictures or problem:
                self.show_pictures(pictures, problem)

    def show_nothing(self, message: str) -> None:
        self.caption.set_text("")
        self.show_pictures(None)

    def ahead(self, subject: Subject, channel: int) -> list[Task[Any]]:
        selection = self.context.review.selection
        opening = Selection(with_rejected=selection.with_rejected, segment_length=selection.segment_length)
        return [first_pictures_task(subject, channel, opening, self.kind)]

    def resizeEvent(self, event: QResizeEvent) -> None:
        direction = QHBoxLayout.Direction
        self._pair.setDirection(
            direction.LeftToRight if self.width() > self.height() else direction.TopToBottom
        )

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

    def _open_options(self) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._offer_options(menu)
        menu.popup(self.options.mapToGlobal(self.options.rect().bottomLeft()))

    def _offer_options(self, menu: QMenu) -> None:
        context, lengths = self.context, {each: f"Segments of {each} samples" for each in SEGMENT_LENGTHS}
        add_choices(menu, _KINDS, self.kind, self._choose_kind)
        menu.addSeparator()
        add_choices(
            menu,
            lengths,
            context.review.selection.segment_length,
            lambda each: context.select(segment_length=each),
        )

    def _choose_kind(self, kind: PictureKind) -> None:
        self.kind = kind
        self.context.outdated.emit()
