"""The upper right of the window: the class keys, the suggestion, and who has said what."""

from collections import defaultdict
from operator import is_

from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QLineEdit, QSizePolicy, QWidget

from emilab.core.label import Label
from emilab.core.profile import LabelClass
from emilab.core.recording import RecordingInfo, Span
from emilab.core.units import counted, with_prefix
from emilab.ui.controls import Ask, ComboBox, bold, button, check_box, muted_label, row_of
from emilab.ui.panels import Panel
from emilab.ui.plain import plain_caption, plain_label, plain_tooltip
from emilab.ui.review.class_keys import ClassKeys
from emilab.workflows.analysis.selection import Selection
from emilab.workflows.review.keys import KeyPlan
from emilab.workflows.review.labelling import without_repeats
from emilab.workflows.review.offer import offer_of
from emilab.workflows.review.rows import joined
from emilab.workflows.review.state import Review

_CERTAINTIES = {"sure": "Sure", "unsure": "Unsure", "confirmed": "Confirmed by inspection"}
_ORIGIN_REMARKS = {"accepted": "accepted suggestion", "bulk": "accepted in bulk"}
_STANDING_LINES = 2
_ROLE = QPalette.ColorRole


class LabelPanel(Panel):
    def __init__(self, review: Review, ask: Ask, page: QWidget) -> None:
        super().__init__("Label")
        self._review = review
        self._standing_basis: tuple[object, ...] = (self,)
        self.target = muted_label(wrap=False)
        self.target.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.keys = ClassKeys(page)
        self.accept = button("", lambda: ask(review.accept))
        self.standing = plain_label(wrap=True)
        self.standing.setAlignment(Qt.AlignmentFlag.AlignTop)
        # Of fixed size, so that nothing jumps from one recording to the next.
        self.standing.setFixedHeight(_STANDING_LINES * self.fontMetrics().lineSpacing())
        for widget in (self.target, self.accept, self.standing):
            widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.certainty = ComboBox(
            _CERTAINTIES.items(), lambda chosen: ask(lambda: review.set_certainty(chosen))
        )
        self.mixed = check_box("Mixed")
        self.mixed.setToolTip(
            "Several classes at once: each class key adds one, and you stay on this recording"
        )
        self.mixed.clicked.connect(lambda mixed: ask(lambda: review.set_mixed(mixed)))
        self.edit_classes = button("Classes…", tip="Add, rename, merge or retire classes")
        self.note = QLineEdit(placeholderText="Note")
        options = row_of(self.certainty, self.mixed, self.edit_classes)
        options.setStretch(0, 1)
        self.header.addWidget(self.target, 1)
        for part in (self.keys, self.accept, self.standing):
            self.body.addWidget(part)
        self.body.addLayout(options)
        self.body.addWidget(self.note)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.keys.pressed.connect(lambda class_id, one: ask(lambda: review.assign(class_id, one_signal=one)))
        self.note.editingFinished.connect(lambda: ask(lambda: None))

    def write_note(self) -> None:
        """Give the note the keyboard, unfolding it first, or the note's letters and digits would label recordings."""
        self.reveal()
        self.note.setFocus()

    def show_review(self) -> None:
        review, info, selection = self._review, self._review.info, self._review.selection
        plan, shown = None if selection.several else review.plan(), review.shown()
        found = None if selection.several else review.suggestion()
        given = (
            {label.class_id for label in plan.own if label.channel == selection.channel} if plan else set()
        )
        self.keys.show_classes(review.project.snapshot.active_classes(review.profile), found, given)
        self.certainty.show_value(shown.certainty)
        self.mixed.setChecked(review.draft.mixed)
        if not self.note.isModified() and self.note.text() != (note := shown.note):
            self.note.setText(note)
            self.note.setCursorPosition(0)
        for widget in (self.keys, self.certainty, self.mixed, self.note):
            widget.setEnabled(info is not None)
        disputed = bool(plan and plan.settles)
        target = _target_text(info, selection, plan) if info else ""
        self.target.setText(f"a key settles {target}" if disputed else target)
        self._show_offer(given)
        # A signal can have thousands of labels, and stepping through its pulses changes none of them.
        basis = plan, review.project.snapshot, selection.several, review.suggestions, review.hides_by_lot
        if all(map(is_, basis, self._standing_basis, strict=False)):
            return
        self._standing_basis = basis
        standing = _standing(review, info) if info else ""
        self.standing.setText(f"Disputed. {standing}" if disputed else standing)
        self.standing.setToolTip(plain_tooltip(standing.replace(" · ", "\n")))
        self.standing.setForegroundRole(_ROLE.BrightText if disputed else _ROLE.WindowText)

    def _show_offer(self, given: set[str]) -> None:
        """Say what Enter would do. A warning stays in full colour, even where Enter can do nothing."""
        text, tip, alarming, possible = offer_of(self._review, given)
        self.accept.setText(plain_caption(f"⚠ {text}" if alarming else text))
        self.accept.setFont(bold(self.font(), alarming))
        self.accept.setToolTip(plain_tooltip(tip or text))
        self.accept.setEnabled(possible or alarming)
        self.accept.setFlat(alarming and not possible)


def _target_text(info: RecordingInfo, selection: Selection, plan: KeyPlan | None) -> str:
    if plan is None:
        return counted(len(selection.several), "recording")
    if source := selection.source:
        pulses = counted(len(source.samples), "pulse")
        return f"only the {pulses} in the box" if selection.box else f"only this source, {pulses}"
    if selection.box:
        return "nothing: the box is empty"
    targets, disputed = plan.targets, plan.settles
    if (span := selection.span) and not disputed:
        return f"only this span, {with_prefix((span.stop - span.start) / info.rate_hz, 's')}"
    channels = sorted({target.channel for target in targets})
    if any(target.span not in (None, (0, info.length)) for target in targets):
        return "the disputed span" + "s" * (len(targets) > 1)
    if len(channels) < len(info.channels):
        return f"only {', '.join(info.signals[channel].name for channel in channels)}" if channels else ""
    if len(channels) > 1:
        signals = "both signals" if len(channels) == 2 else f"all {len(channels)} signals"
        return signals if disputed else f"{signals} (Alt: only one)"
    return "the whole recording"


def _standing(review: Review, info: RecordingInfo) -> str:
    """Return each expert's word on the selection or, failing any, why the model is silent."""
    visible, selection = review.visible, review.selection
    if selection.several:
        return "A class key labels all of them, as one undo step."
    extent, source = selection.span or Span(0, info.length), selection.source
    labels = [
        label
        for label in visible.labels(info)
        if label.channel == selection.channel
        and (label.source_id == source.id if source else label.extent(info.length).overlap(extent))
    ]
    if not labels and visible.hides(info):
        return "One in five is hidden until you label it, so that your own judgement tests the model."
    if not labels:
        note = visible.as_shown(info).details.note
        why_none = visible.why_no_suggestion(info, selection.channel)
        return f"No label yet. Note: {note}" if note else why_none or "No label yet."
    if not source and visible.stretches(info, selection.channel)[0].state == "partial":
        return "Only some sources have labels: " + joined(
            dict.fromkeys(visible.snapshot.classes[each.class_id] for each in labels)
        )
    overruled = {settled for label in labels for settled in label.settles}
    # Only two lines show, so what matters most comes first. The tooltip has it all.
    labels.sort(key=lambda label: label.id in overruled)
    labels = without_repeats(labels)
    alike: dict[tuple[str, str], dict[LabelClass, None]] = defaultdict(dict)
    for label in labels:
        who = "You" if label.expert == visible.expert else label.expert
        remarks = _remarks(label, label.id in overruled, info.length)
        alike[who, remarks][visible.snapshot.classes[label.class_id]] = None
    said = (
        f"{who}: {joined(classes, between=', ' if 'span' in remarks else ' + ')}{remarks}"
        for (who, remarks), classes in alike.items()
    )
    others = (label for label in labels if label.expert != review.project.expert)
    notes = (f"{label.expert}: “{label.note}”" for label in others if label.note)
    return " · ".join(dict.fromkeys([*said, *notes]))


def _remarks(label: Label, overruled: bool, length: int) -> str:
    remarks = (
        "source" if label.source_id else "" if label.extent(length) == (0, length) else "span",
        "" if label.certainty == "sure" else label.certainty,
        _ORIGIN_REMARKS.get(label.origin, ""),
        "overruled" if overruled else "settled" if label.settles else "",
    )
    return f" ({', '.join(filter(None, remarks))})" if any(remarks) else ""
