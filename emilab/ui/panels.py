"""Panels that fold away or fill their page, and a layout that is remembered."""

from collections.abc import Iterator, Mapping

from PySide6.QtCore import QByteArray, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractButton, QHBoxLayout, QSplitter, QToolButton, QVBoxLayout, QWidget

from emilab.ui.controls import bold, draw_text
from emilab.ui.theme import colours

_UNBOUNDED = (1 << 24) - 1
_ARROW_WIDTH = 14


class Splitter(QSplitter):
    """Holds panels or other splitters, each with its share of the room. Its sizes are remembered under `name`."""

    def __init__(self, name: str, *parts: tuple[QWidget, int], vertical: bool = False) -> None:
        super().__init__(Qt.Orientation.Vertical if vertical else Qt.Orientation.Horizontal)
        self.setObjectName(name)
        self.setChildrenCollapsible(False)
        self.setHandleWidth(6)
        for index, (part, _) in enumerate(parts):
            self.addWidget(part)
            self.setStretchFactor(index, 1)
        self.setSizes([100 * share for _, share in parts])

    def fit_folded(self) -> None:
        """Once all its panels are folded, a row gives up its height and a column its width."""
        parts = [part for part in map(self.widget, range(self.count())) if part and not part.isHidden()]
        all_folded = all(isinstance(part, Panel) and part.folded for part in parts)
        turned = all_folded and isinstance(self.parentWidget(), Splitter)
        for part in parts:
            if isinstance(part, Panel):
                part.take_room(sideways=(self.orientation() == Qt.Orientation.Horizontal) != turned)


class _Title(QAbstractButton):
    """A panel's name behind an arrow. It stands upright in a panel that is folded to the side."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.upright = False
        self.setText(text)
        self.setCheckable(True)
        self.setFont(bold(self.font()))
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip("Click to fold this panel away, or to bring it back")

    def sizeHint(self) -> QSize:
        size = self.fontMetrics().size(0, self.text()) + QSize(_ARROW_WIDTH + 4, 4)
        return size.transposed() if self.upright else size

    def paintEvent(self, event: QPaintEvent) -> None:
        area = QRectF(self.rect())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.upright:
                painter.translate(area.width(), 0)
                painter.rotate(90)
                area = area.transposed()
            corners = ((3, -4), (8, 0), (3, 4)) if self.isChecked() else ((1, -2), (9, -2), (5, 3))
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colours().muted))
            painter.drawPolygon([QPointF(x, area.center().y() + y) for x, y in corners])
            area.setLeft(_ARROW_WIDTH)
            draw_text(painter, area, self.text(), colours().text, Qt.AlignmentFlag.AlignLeft)


class Panel(QWidget):
    """Add controls to `header` and contents to `body`, and put it in a `Splitter`.

    It is remembered under `name`, or else its title. A panel that is hidden need not draw until `changed`.
    """

    changed = Signal()
    """It was folded, unfolded, enlarged or brought back to its place."""

    def __init__(self, title: str, name: str = "") -> None:
        super().__init__()
        self.setObjectName(name or title)
        self.title, self.enlarge = _Title(title), QToolButton()
        self.enlarge.setText("⤢")
        self.enlarge.setCheckable(True)
        self.enlarge.setAutoRaise(True)
        self.enlarge.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.enlarge.setFixedSize(20, 20)
        self.enlarge.setToolTip("Fill the page with this panel, or put it back (Esc)")
        self._controls, self._contents = QWidget(), QWidget()
        self.header, self.body = QHBoxLayout(self._controls), QVBoxLayout(self._contents)
        self._displaced: list[QWidget] = []
        self._shown_when_back: bool | None = None
        """Set while another panel fills the page."""
        top, whole = QHBoxLayout(), QVBoxLayout(self)
        for layout in (self.header, self.body, top, whole):
            layout.setContentsMargins(0, 0, 0, 0)
            layout.setSpacing(4)
        top.addWidget(self.title)
        top.addWidget(self._controls, 1)
        top.addWidget(self.enlarge)
        whole.addLayout(top)
        whole.addWidget(self._contents, 1)
        whole.addStretch()
        self.title.toggled.connect(self._fold)
        self.enlarge.toggled.connect(self._fill_page)

    @property
    def folded(self) -> bool:
        return self.title.isChecked()

    def reveal(self) -> None:
        """Unfold it, and bring it back from behind an enlarged panel."""
        self.title.setChecked(False)
        if not self.isVisible():
            shrink_panels(self.window())

    def setVisible(self, visible: bool) -> None:
        if self._shown_when_back is None:
            super().setVisible(visible)
            self._refit()
        else:
            self._shown_when_back = visible

    def give_way(self, away: bool) -> None:
        was_shown = not self.isHidden()
        super().setVisible(not away and bool(self._shown_when_back))
        self._shown_when_back = was_shown if away else None

    def take_room(self, *, sideways: bool) -> None:
        """A folded panel keeps only its title's width if `sideways`, and else its height."""
        self.title.upright = self.folded and sideways
        self.title.updateGeometry()
        least = self.title.sizeHint().grownBy(self.contentsMargins())
        self.setMaximumWidth(least.width() if self.title.upright else _UNBOUNDED)
        self.setMaximumHeight(least.height() if self.folded and not sideways else _UNBOUNDED)

    def _fold(self, folded: bool) -> None:
        self.enlarge.setChecked(False)
        for part in (self._controls, self.enlarge, self._contents):
            part.setHidden(folded)
        self._refit()
        self.changed.emit()

    def _refit(self) -> None:
        if isinstance(holder := self.parentWidget(), Splitter):
            holder.fit_folded()
        else:
            self.take_room(sideways=False)

    def _fill_page(self, enlarged: bool) -> None:
        if enlarged:
            self._displaced = list(self._neighbours())
        for other in self._displaced:
            other.give_way(enlarged) if isinstance(other, Panel) else other.setHidden(enlarged)
        self.changed.emit()

    def _neighbours(self) -> Iterator[QWidget]:
        """Yield all that shares a splitter with this panel, or with anything that holds it."""
        part: QWidget = self
        while holder := part.parentWidget():
            if isinstance(holder, QSplitter):
                parts = map(holder.widget, range(holder.count()))
                yield from (other for other in parts if other and other is not part)
            part = holder


def shrink_panels(page: QWidget) -> bool:
    """Put an enlarged panel back in its place, and return whether there was one."""
    enlarged = [panel for panel in page.findChildren(Panel) if panel.enlarge.isChecked()]
    for panel in enlarged:
        panel.enlarge.setChecked(False)
    return bool(enlarged)


def layout_of(page: QWidget) -> dict[str, str]:
    """Return which panels are folded and how the splitters stand, by name."""
    splitters = page.findChildren(Splitter)
    return {
        **{f"panel {each.objectName()}": "folded" * each.folded for each in page.findChildren(Panel)},
        **{
            f"sizes {each.objectName()}": bytes(each.saveState().toHex().data()).decode()
            for each in splitters
        },
    }


def restore_layout(page: QWidget, layout: Mapping[str, str]) -> None:
    for panel in page.findChildren(Panel):
        if (state := layout.get(f"panel {panel.objectName()}")) is not None:
            panel.title.setChecked(state == "folded")
    for splitter in page.findChildren(Splitter):
        if state := layout.get(f"sizes {splitter.objectName()}"):
            splitter.restoreState(QByteArray.fromHex(str(state).encode()))
