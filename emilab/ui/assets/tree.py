"""Site ▸ asset ▸ point, worst first."""

from os.path import commonprefix
from typing import NamedTuple

from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from emilab.core.asset import Asset
from emilab.ui.assets.timeline import Marking
from emilab.ui.controls import bold
from emilab.ui.plain import plain_tooltip
from emilab.ui.theme import class_colour, colours
from emilab.workflows.assets.changes import Finding
from emilab.workflows.assets.pairing import Setup
from emilab.workflows.assets.ranking import AssetStatus, Ranking
from emilab.workflows.assets.visits import day_text

_NAME, _FOUND, _LEVEL, _CHANGE, _SEVERITY = range(5)
_SITE_PIXELS = 85


class TreeKey(NamedTuple):
    """Names a row, so that it is found again in the next ranking. A site's row has no asset."""

    site: str
    asset: Asset | None = None
    setup: Setup | None = None
    class_id: str = ""


class TreeRow(QTreeWidgetItem):
    """A site's or an asset's row stands for its worst finding."""

    def __init__(self, key: TreeKey, status: AssetStatus, finding: Finding | None) -> None:
        super().__init__()
        self.key, self.status, self.finding = key, status, finding
        self.setup = finding.setup if finding else key.setup or next(iter(status.points), None)

    @property
    def signals(self) -> list[tuple[str, int]]:
        """The signal that the row speaks of, after the one that it was compared with."""
        if self.finding:
            return [each.key for each in (self.finding.before, self.finding.reading) if each]
        return [self.status.groups[self.setup][-1].key] if self.setup else []


class AssetTree(QTreeWidget):
    picked = Signal(str, int)
    """A row was activated, or clicked with Ctrl held."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: dict[TreeKey, TreeRow] = {}
        self.hinted: set[str] = set()
        """The recordings that were shown as "A fault"."""
        self._marking = Marking({})
        self._expanded: dict[TreeKey, bool] = {}
        self.setAccessibleName("Assets, worst first")
        self.setHeaderLabels(["Asset", "Found", "Level", "Change", "Severity"])
        self.setUniformRowHeights(True)
        self.setAlternatingRowColors(True)
        self.setExpandsOnDoubleClick(False)
        self.setIndentation(14)
        self.setIconSize(QSize(8, 8))
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(_FOUND, QHeaderView.ResizeMode.Stretch)
        self.itemExpanded.connect(self._expand)
        self.itemExpanded.connect(self._fit_columns, Qt.ConnectionType.QueuedConnection)
        self.itemCollapsed.connect(lambda row: self._expanded.update({row.key: False}))
        self.itemActivated.connect(lambda row: self.picked.emit(*row.signals[-1]) if row.signals else None)

    @property
    def row(self) -> TreeRow | None:
        current = self.currentItem()
        return current if isinstance(current, TreeRow) else None

    def show_ranking(self, ranking: Ranking, marking: Marking, *, by_site: bool, stay: bool) -> None:
        """With `stay`, the selection keeps to its row, and otherwise it goes to the worst asset."""
        old, scrolled = self.row if stay else None, self.verticalScrollBar().value()
        chosen = [old.key, TreeKey(old.key.site, old.status.asset)] if old else []
        self._marking, self.rows, sites = marking, {}, ranking.sites
        with QSignalBlocker(self):
            self.clear()
            if by_site and len(sites) > 1:
                for site, statuses in sites.items():
                    row = self._row(TreeKey(site), statuses[0], None, site or "No site named")
                    row.addChildren([self._asset_row(each, each.asset.title) for each in statuses])
                    self.addTopLevelItem(row)
            else:
                brief = self._brief_sites(list(sites))
                for each in ranking.assets:
                    name = " ▸ ".join(filter(None, (brief[each.asset.site], each.asset.title)))
                    self.addTopLevelItem(self._asset_row(each, name))
            for key, row in list(self.rows.items()):
                if self._expanded.get(key, key.asset is None):
                    self._expand(row)
            chosen += [TreeKey(each.asset.site, each.asset) for each in ranking.assets[:1]]
            if found := [self.rows[key] for key in chosen if key in self.rows]:
                self.setCurrentItem(found[0])
        self.verticalScrollBar().setValue(scrolled if stay else 0)
        self._fit_columns()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def keyboardSearch(self, search: str) -> None:
        """Letters are the comparison's keys."""

    def mousePressEvent(self, event: QMouseEvent) -> None:
        row = self.itemAt(event.position().toPoint())
        if not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            super().mousePressEvent(event)
        elif isinstance(row, TreeRow) and row.signals:
            self.picked.emit(*row.signals[-1])

    def _brief_sites(self, sites: list[str]) -> dict[str, str]:
        """Return each site without the words that all begin with, and short enough to leave the asset in view."""
        shared = commonprefix(sites).rfind(" ") + 1  # noqa: RUF071 (no paths)
        metrics, room = self.fontMetrics(), _SITE_PIXELS
        brief = {
            site: metrics.elidedText(site[shared:], Qt.TextElideMode.ElideMiddle, room) for site in sites
        }
        return brief if len(sites) > 1 else dict.fromkeys(sites, "")

    def _asset_row(self, status: AssetStatus, name: str) -> TreeRow:
        row = self._row(TreeKey(status.asset.site, status.asset), status, status.leading, name)
        row.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)
        found = (
            " · ".join(dict.fromkeys(map(self._name, status.found or status.findings[:1])))
            or status.harmless_text()
        )
        row.setText(_FOUND, found)
        row.setText(_SEVERITY, status.severity_text)
        if status.silent and not (status.leading and status.leading.tier == 0):
            row.setText(_CHANGE, "silent")
            row.setForeground(_CHANGE, QColor(colours().warning))
        heading = f"{status.asset.full_title}, {day_text(status.visit.day)}"
        tip = plain_tooltip("\n".join((heading, found, *status.remarks)))
        for column in (_NAME, _FOUND):
            row.setToolTip(column, tip)
        return row

    def _expand(self, row: TreeRow) -> None:
        """An asset's points are made only now, as 300 assets have thousands."""
        self._expanded[row.key] = True
        for setup, findings in () if row.childCount() else row.status.points.items():
            for finding in findings or (None,):
                class_id = finding.label_class.id if finding and finding.label_class else ""
                key = row.key._replace(setup=setup, class_id=class_id)
                row.addChild(self._row(key, row.status, finding, setup.title or "No point named"))
        row.setExpanded(True)

    def _fit_columns(self) -> None:
        for column in (_NAME, _LEVEL, _CHANGE, _SEVERITY):
            width = max(self.sizeHintForColumn(column) + 8, self.header().sectionSizeHint(column))
            self.setColumnWidth(column, min(width, self.width() * 36 // 100))

    def _row(self, key: TreeKey, status: AssetStatus, finding: Finding | None, name: str) -> TreeRow:
        row = self.rows[key] = TreeRow(key, status, finding if key.asset else status.leading)
        row.setText(_NAME, name)
        row.setSizeHint(_FOUND, QSize(0, self.fontMetrics().height() + 7))
        if key.asset is None:
            row.setFont(_NAME, bold(self.font()))
            return row
        row.setText(_FOUND, self._name(finding) if finding else status.harmless_text(key.setup))
        if key.setup:
            if finding and 0 < finding.signals < finding.of_signals:
                row.setText(_FOUND, f"{row.text(_FOUND)}, {finding.signals} of {finding.of_signals}")
            for column in (_NAME, _FOUND):
                row.setToolTip(column, plain_tooltip(row.text(column)))
        if finding is None or finding.change == "gone":
            row.setForeground(_FOUND, QColor(colours().muted))
        if finding is None:
            return row
        if finding.basis == "suggested":
            font = self.font()
            font.setItalic(True)
            row.setFont(_FOUND, font)
            row.setFont(_LEVEL, font)
        elif finding.present and finding.label_class:
            row.setData(_FOUND, Qt.ItemDataRole.DecorationRole, class_colour(finding.label_class))
        row.setText(_LEVEL, finding.level_text.replace(" (relative)", "") or "…" * bool(status.unmeasured))
        row.setText(
            _CHANGE, "" if finding.change == "not compared" and not status.earlier else finding.change_text
        )
        rising, easing = finding.change in ("worse", "new"), finding.change in ("better", "gone")
        row.setForeground(
            _CHANGE, QColor(colours().warning if rising else colours().good if easing else colours().muted)
        )
        row.setFont(_CHANGE, bold(self.font(), rising))
        return row

    def _name(self, finding: Finding) -> str:
        suggested, reveals = finding.basis == "suggested" and finding.present, self._marking.reveals
        withheld = suggested and not any(reveals(each.info) for each in finding.readings)
        self.hinted.update(each.info.id for each in finding.readings if withheld)
        return finding.name(withheld=withheld)
