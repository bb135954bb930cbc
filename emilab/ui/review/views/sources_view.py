"""The list of a signal's sources."""

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPalette
from PySide6.QtWidgets import QAbstractItemView, QFrame, QHeaderView, QMenu, QTreeWidget, QTreeWidgetItem

from emilab.core.recording import Floats
from emilab.dsp.levels import pulses_per_cycle
from emilab.learn.results import Suggestion
from emilab.ui.controls import bold
from emilab.ui.plain import plain_tooltip
from emilab.ui.plots.painting import blank_image, draw_curve, marker_image, source_colour
from emilab.ui.plots.plot import Frame
from emilab.ui.plots.ticks import amplitude_text
from emilab.ui.review.views.context import Shown, ViewContext
from emilab.ui.review.views.controls import Caption, button
from emilab.ui.review.views.pulse_views import SelectionButtons, summary_text
from emilab.ui.review.views.readouts import rate_text
from emilab.ui.review.views.view import View
from emilab.ui.theme import colours, translucent
from emilab.workflows.analysis.sources import SourceSummary
from emilab.workflows.review.rows import chance
from emilab.workflows.review.source_commands import dissolve_source, make_source, record_of

_COLUMNS = {
    "": "The source's marker and number",
    "Level": "The height that ten of its pulses a second reach, or with fewer, that a tenth of them reach",
    "A cycle": "Its kept pulses in a mains cycle",
    "Mean pulse": "The mean shape of its pulses",
    "AMP1 / AMP2": "The medians of its pulses' positive and negative excursions",
    "Label": "Select the source and press a class key to label it",
    "Suggestion": "What the model says of the signal without the other sources' pulses",
}
_MEAN, _AMPS, _LABEL, _SUGGESTION = 3, 4, 5, 6
_SKETCH = 60, 16


class SourcesView(View):
    title = "Sources"

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context)
        self._sources: tuple[SourceSummary, ...] = ()
        self._drawn: tuple[object, ...] = ()
        self.list, self.note = QTreeWidget(), Caption(colour="muted")
        self.list.setAccessibleName("Sources")
        self.list.setHeaderLabels(list(_COLUMNS))
        for column, tip in enumerate(_COLUMNS.values()):
            self.list.headerItem().setToolTip(column, tip)
        self.list.setRootIsDecorated(False)
        self.list.setUniformRowHeights(True)
        self.list.setFrameShape(QFrame.Shape.NoFrame)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.list.setMinimumHeight(50)
        self.list.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.list.header().setSectionResizeMode(_SUGGESTION, QHeaderView.ResizeMode.Stretch)
        self.list.header().setMinimumSectionSize(20)
        self.list.header().setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        review, self.selected = context.review, SelectionButtons(context)
        self.make = button(
            "Join",
            "Make one source of the selected pulses (F2)",
            lambda: context.ask(lambda: make_source(review)),
        )
        self.split = button("Split", "Part the selected source in two by shape (F3)", context.split_source)
        for widget in (Caption(), self.make, self.split, self.selected):
            self.header.addWidget(widget)
        self.body.addWidget(self.list, 1)
        self.body.addWidget(self.note)
        self.list.itemSelectionChanged.connect(self._chosen)
        self.list.customContextMenuRequested.connect(lambda _: self._offer_more())

    def show_signal(self, shown: Shown) -> None:
        review, selection, source = self.context.review, shown.selection, shown.selection.source
        visible, suggestions = review.visible, [self._suggestion(shown, each) for each in shown.sources]
        drawn = (
            visible.snapshot.labels.get(shown.info.id),
            visible.expert,
            visible.blind,
            visible.snapshot.classes,
            suggestions,
            colours(),
        )
        with QSignalBlocker(self.list):
            if shown.sources is not self._sources or drawn != self._drawn:
                self._sources, self._drawn = shown.sources, drawn
                self._tint_selection()
                self.list.clear()
                self.list.addTopLevelItems([self._item(shown, each) for each in shown.sources])
                self.list.setColumnHidden(_AMPS, bool(shown.found and shown.found.is_envelope))
            for row, is_selected in enumerate(_selected(shown)):
                if item := self.list.topLevelItem(row):
                    item.setSelected(is_selected)
        self.list.viewport().update()
        self.selected.show_signal(shown)
        self.make.setText("Make a source" if selection.box else "Join")
        self.make.setEnabled(source is not None and source not in review.sources)
        self.split.setEnabled(source is not None)
        hint = "A class key labels them." if source else "Select a source, or drag a box in the pattern."
        self.note.set_text(
            f"{summary_text(shown)}. {hint * bool(shown.sources)}" if shown.found else shown.message
        )
        self.controls.setEnabled(True)

    def show_nothing(self, message: str) -> None:
        self._drawn = ()
        with QSignalBlocker(self.list):
            self.list.clear()
        self.note.set_text("")
        self.selected.hide()
        self.controls.setEnabled(False)

    def _tint_selection(self) -> None:
        """Make the selection pale, since the usual colour would hide a source's own."""
        palette = QPalette()
        palette.setColor(QPalette.ColorRole.Highlight, translucent(colours().accent, 0.2))
        palette.setColor(QPalette.ColorRole.HighlightedText, QColor(colours().text))
        self.list.setPalette(palette)

    def _suggestion(self, shown: Shown, summary: SourceSummary) -> Suggestion | None:
        return self.context.review.visible.suggestion(
            shown.info, shown.selection.channel, None, summary.source.id
        )

    def _item(self, shown: Shown, summary: SourceSummary) -> QTreeWidgetItem:
        found, visible, suggestion = (
            shown.found,
            self.context.review.visible,
            self._suggestion(shown, summary),
        )
        assert found
        classes, duration_s, count = visible.snapshot.classes, found.duration_s(), summary.pulse_count
        per_cycle = pulses_per_cycle(count, duration_s, found.mains.hz) if duration_s > 0 else None
        rate = rate_text(count, per_cycle)
        suggested = " + ".join(
            f"{classes[each.class_id].name} {chance(each.probability)}"
            for each in (suggestion.found if suggestion else ())
        )
        labels = [
            classes[label.class_id].name + f" ({label.expert})" * (label.expert != visible.expert)
            for label in visible.labels(shown.info)
            if label.source_id == summary.source.id
        ]
        texts = [
            str(summary.number + 1),
            amplitude_text(summary.level, found.unit),
            rate.split()[0] if rate.endswith("cycle") else f"{count:,} in all",
            "",
            " / ".join(amplitude_text(side, found.unit) for side in (summary.amp1, summary.amp2)),
            ", ".join(labels),
            "Unlike any label" if suggestion and suggestion.unlike else suggested,
        ]
        item = QTreeWidgetItem([f"{text}  " for text in texts])
        colour, ratio = source_colour(summary.number), self.devicePixelRatioF()
        item.setData(0, Qt.ItemDataRole.DecorationRole, marker_image(summary.number, colour, ratio))
        item.setData(_MEAN, Qt.ItemDataRole.DecorationRole, _sketch(summary.mean_pulse, colour, ratio))
        for column in (_LABEL, _SUGGESTION):
            item.setToolTip(column, plain_tooltip(texts[column]))
        if suggestion and not suggestion.is_cleared:
            item.setFont(_SUGGESTION, bold(self.font()))
            item.setForeground(_SUGGESTION, QColor(colours().warning))
        return item

    def _chosen(self) -> None:
        """Several sources are selected as one that is not stored, which joining then stores."""
        if (shown := self.context.shown) and shown.found:
            chosen = [
                shown.sources[self.list.indexOfTopLevelItem(item)] for item in self.list.selectedItems()
            ]
            rows = np.flatnonzero(np.isin(shown.pulses.source, [each.number for each in chosen]))
            source = record_of(self.context.review, shown.found, rows) if len(chosen) > 1 else None
            self.context.narrow(source=chosen[0].source if len(chosen) == 1 else source, box=None)

    def _offer_more(self) -> None:
        context, menu = self.context, QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Dissolve this source", lambda: context.ask(lambda: dissolve_source(context.review)))
        menu.popup(self.cursor().pos())


def _selected(shown: Shown) -> list[bool]:
    """Return for each source whether it is selected, by itself or with others."""
    source = None if shown.selection.box else shown.selection.source
    listed = [each.source == source for each in shown.sources]
    if source is None or any(listed):
        return listed
    numbers = np.unique(shown.pulses.source[shown.listed.chosen])
    return [each.number in numbers for each in shown.sources]


def _sketch(values: Floats, colour: str, ratio: float) -> QImage:
    """Return a small picture of the part in which the pulse reaches a tenth of its height."""
    strong = np.flatnonzero(np.abs(values) >= np.abs(values).max() / 10)
    margin = (strong[-1] - strong[0]) // 4 + 3
    values = values[max(strong[0] - margin, 0) : strong[-1] + margin]
    room = np.ptp(values) / 12 or 1.0
    frame = Frame(0, len(values) - 1, values.min() - room, values.max() + room, *_SKETCH)
    image = blank_image(frame, ratio)
    with QPainter(image) as painter:
        draw_curve(painter, frame.x(np.arange(len(values))), frame.y(values), QColor(colour))
    return image
