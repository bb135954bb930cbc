"""The left of the window: search, filters, order and the list."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QLineEdit

from emilab.core.names import natural_key
from emilab.core.profile import PROFILES
from emilab.core.snapshot import Snapshot
from emilab.core.units import counted
from emilab.ui.controls import PROFILE_NAMES, Ask, ComboBox, button, check_box, muted_label, row_of, show_text
from emilab.ui.panels import Panel
from emilab.ui.plain import plain_tooltip
from emilab.ui.review.recordings_list import RecordingsList
from emilab.workflows.review.filtering import Filter, Shown
from emilab.workflows.review.ordering import ORDERS
from emilab.workflows.review.state import Review

_STATES: dict[Shown, str] = {
    "all": "Any state",
    "unlabelled": "Unlabelled",
    "labelled": "Labelled",
    "unsure": "Unsure",
    "mixed": "Several classes",
    "disputed": "Disagreements",
    "bulk": "Accepted in bulk",
    "removed": "Removed",
}
_SEARCH_HELP = """Every word must be found. You can also write:
asset:T1  or  asset:"Motor 1"  to look in one detail
2026-03..2026-05-15  or  from:2026-03  or  to:2025  for dates
suggested:PD  or  suggested:harmful  for suggestions"""
_TYPING_PAUSE_MS = 200
_MOST_ASSETS_LISTED = 2000


class RecordingsPanel(Panel):
    def __init__(self, review: Review, ask: Ask) -> None:
        super().__init__("Recordings")
        self._review, self._ask = review, ask
        self._shown_filter = review.queue.filter
        self.search = QLineEdit(placeholderText="Search names, dates, classes", clearButtonEnabled=True)
        self.search.setToolTip(plain_tooltip(_SEARCH_HELP))
        self._pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        self._pause.timeout.connect(self._filter)
        self.search.textEdited.connect(lambda: self._pause.start())
        self.search.returnPressed.connect(self._filter)
        self.state = ComboBox(_STATES.items(), lambda _: self._filter())
        self.kind = ComboBox(on_choice=lambda _: self._filter())
        self.asset = ComboBox(on_choice=lambda _: self._filter())
        self._assets_from: object = None
        self.order = ComboBox(((name, order.text) for name, order in ORDERS.items()), self._order)
        self.reverse = button(
            "⇅", lambda: self._order(self.order.value, not review.queue.descending), "Reverse the order"
        )
        self.reverse.setFixedWidth(28)
        self.sort_again = button(
            "Sort again",
            lambda: self._order(self.order.value),
            "Order all rows by what the model knows now",
        )
        self.show_all = button("Show all", lambda: ask(lambda: review.arrange(wanted=Filter())))
        self.count = muted_label(wrap=False)
        self.remark = muted_label()
        self.list = RecordingsList(review)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.list.chosen.connect(lambda *chosen: ask(lambda: review.go_to(*chosen)))
        self.tree = check_box("Tree")
        self.tree.setToolTip("List the recordings under their site, asset and visit")
        self.tree.clicked.connect(lambda on: ask(lambda: review.arrange(tree=on)))
        self.header.addWidget(self.count, 1)
        self.header.addWidget(self.tree)
        layout = self.body
        layout.addWidget(self.search)
        layout.addLayout(row_of(self.state, self.kind))
        layout.addWidget(self.asset)
        for widgets in ((self.order, self.reverse), (self.remark, self.sort_again, self.show_all)):
            row = row_of(*widgets)
            row.setStretch(0, 1)
            layout.addLayout(row)
        layout.addWidget(self.list, 1)

    def show_review(self) -> None:
        queue, visible = self._review.queue, self._review.visible
        self.kind.offer(_kinds(visible.snapshot))
        if self._assets_from is not visible.snapshot.recordings:
            self._assets_from = visible.snapshot.recordings
            self.asset.offer(_assets(visible.snapshot, queue.filter))
            self.asset.setVisible(self.asset.count() > 1)
        self.asset.show_value((queue.filter.site, queue.filter.asset))
        if queue.filter != self._shown_filter:
            self._shown_filter = queue.filter
            self.search.setText(queue.filter.text)
        self.state.show_value(queue.filter.state)
        self.kind.show_value((queue.filter.profile, queue.filter.class_id))
        self.order.show_value(queue.order)
        self.tree.setChecked(queue.grouped)
        self.tree.setEnabled(not (queue.leads or queue.shortlist))
        self.reverse.setVisible(not queue.leads)
        # Always there for such an order, or its coming would shift the rows.
        self.sort_again.setVisible(queue.leads and not queue.shortlist)
        self.sort_again.setEnabled(queue.can_improve(visible))
        total = len(visible.snapshot.recordings)
        narrowed = queue.is_narrowed
        self.count.setText(f"{len(queue.ids):,} of {total:,}" if narrowed else f"{total:,}")
        if queue.shortlist:
            remark = f"{queue.shortlist.title}: {counted(len(queue.shortlist.places), 'signal')}"
        elif queue.leads and not visible.suggestions:
            remark = "This order needs suggestions, and there are none."
        elif self._review.blind and narrowed and not queue.ids:
            remark = "Nothing matches. Blind mode hides others' labels."
        else:
            remark = "Nothing matches." if narrowed and not queue.ids else ""
        show_text(self.remark, remark)
        self.show_all.setVisible(narrowed and bool(queue.shortlist or not queue.ids))
        self.list.show_review()

    def _filter(self) -> None:
        self._pause.stop()
        profile, class_id = self.kind.value
        self._shown_filter = Filter(
            self.search.text(), self.state.value, profile, class_id, *self.asset.value
        )
        self._ask(lambda: self._review.arrange(wanted=self._shown_filter))

    def _order(self, name: str, descending: bool = False) -> None:
        self._ask(lambda: self._review.arrange(order=(name, descending)))


def _assets(snapshot: Snapshot, chosen: Filter) -> list[tuple[tuple[str, str], str]]:
    """Return each site with its assets under it. One that the filter names stays, even once it has no recordings."""
    places = {info.details[:2] for info in snapshot.recordings.values()} | {(chosen.site, chosen.asset)}
    places = (places | {(site, "") for site, _ in places}) - {("", "")}
    listed = sorted(places, key=lambda place: tuple(map(natural_key, place)))[:_MOST_ASSETS_LISTED]
    return [
        (("", ""), "Any site or asset"),
        *((place, f"  {place[1]}" if place[1] else place[0]) for place in listed),
    ]


def _kinds(snapshot: Snapshot) -> list[tuple[tuple[str | None, str], str]]:
    kinds: list[tuple[tuple[str | None, str], str]] = [((None, ""), "Any class")]
    first = next(iter(snapshot.recordings.values()), None)
    for profile in sorted(PROFILES, key=lambda profile: bool(first and profile != first.profile)):
        kinds.append(((profile, ""), f"All {PROFILE_NAMES[profile]}".replace("Line", "line")))
        classes = (
            item for item in snapshot.classes.values() if item.profile == profile and not item.merged_into
        )
        kinds += [((profile, item.id), f"  {item.name}") for item in classes]
    return kinds
