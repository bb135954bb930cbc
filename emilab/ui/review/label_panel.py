"""The upper right of the window: the class keys, the suggestion, and who has said what."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QLineEdit, QSizePolicy

from emilab.core.label import Label
from emilab.core.recording import RecordingInfo, Span
from emilab.core.units import counted, with_prefix
from emilab.learn.results import SignalRef, Suggestion
from emilab.ui.controls import Ask, ComboBox, button, chance, check_box, muted_label, row_of
from emilab.ui.panels import Panel
from emilab.ui.plain import plain_caption, plain_label, plain_tooltip
from emilab.ui.review.class_keys import ClassKeys
from emilab.workflows.review.state import Review

_CERTAINTIES = {"sure": "Sure", "unsure": "Unsure", "confirmed": "Confirmed by inspection"}
_ORIGIN_REMARKS = {"accepted": "accepted suggestion", "bulk": "accepted in bulk"}
_STANDING_LINES = 2


class LabelPanel(Panel):
    def __init__(self, review: Review, ask: Ask) -> None:
        super().__init__("Label")
        self._review = review
        self.target = muted_label(wrap=False)
        self.target.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.keys = ClassKeys()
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
        self.mixed.setToolTip("Several sources at once: each class key adds one, and you stay here")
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
        self.body.addStretch()
        self.keys.pressed.connect(lambda class_id, one: ask(lambda: review.assign(class_id, one_signal=one)))
        self.note.editingFinished.connect(lambda: ask(lambda: None))

    def show_review(self) -> None:
        review, info, place = self._review, self._review.info, self._review.place
        own = [] if review.selection.several else review.plan().own
        shown = review.shown()
        found = None if review.selection.several else review.suggestion()
        given = {label.class_id for label in own if place and label.channel == place.channel}
        self.keys.show_classes(review.project.snapshot.active_classes(review.profile), found, given)
        self.certainty.show_value(shown.certainty)
        self.mixed.setChecked(review.draft.mixed)
        if not self.note.isModified() and self.note.text() != (note := shown.note):
            self.note.setText(note)
            self.note.setCursorPosition(0)
        for widget in (self.keys, self.certainty, self.mixed, self.note):
            widget.setEnabled(info is not None)
        disputed = bool(info) and not review.selection.several and review.plan().settles
        target = _target_text(review, info, place, disputed=disputed) if info and place else ""
        self.target.setText(f"a key settles {target}" if disputed else target)
        self._show_offer(found, given)
        standing = _standing(review, info, place) if info and place else ""
        self.standing.setText(f"Disputed. {standing}" if disputed else standing)
        self.standing.setToolTip(plain_tooltip(standing.replace(" · ", "\n")))
        self.standing.setForegroundRole(
            QPalette.ColorRole.BrightText if disputed else QPalette.ColorRole.WindowText
        )

    def _show_offer(self, found: Suggestion | None, given: set[str]) -> None:
        review, why_none = self._review, ""
        offered = review.offered_classes()
        if review.blind:
            text = "Blind mode: no suggestions"
        elif review.selection.several:
            text = "Enter: accept their suggestions"
        elif found and len(offered) == 1:
            verb = "accept" if not given else "keep" if given == {found.class_id} else "change to"
            text = f"Enter: {verb} {offered[0].name} ({chance(found.probability)})"
        elif offered:
            text = f"Enter: accept {', '.join(item.name for item in offered)}"
        elif (
            (info := review.info)
            and (leading := found or review.visible.leading_suggestion(info))
            and leading.unlike
        ):
            text = "Unlike anything labelled"
        else:
            text, why_none = (
                "No suggestion",
                review.visible.why_no_suggestion(info, review.selection.channel) if info else "",
            )
        self.accept.setText(plain_caption(text))
        self.accept.setToolTip(plain_tooltip(why_none))
        self.accept.setEnabled(not review.blind and bool(offered or review.selection.several))


def _target_text(review: Review, info: RecordingInfo, place: SignalRef, *, disputed: bool) -> str:
    if review.selection.several:
        return counted(len(review.selection.several), "recording")
    if place.span and not disputed:
        start, length = place.span.start / info.rate_hz, (place.span.stop - place.span.start) / info.rate_hz
        return f"the span of {with_prefix(length, 's')} at {with_prefix(start, 's')}"
    targets = review.plan().targets
    channels = sorted({channel for _, channel, _ in targets})
    if any(span for _, _, span in targets):
        return "the disputed span" + "s" * (len(targets) > 1)
    if len(channels) < len(info.channels):
        return f"only {', '.join(info.signals[channel].name for channel in channels)}" if channels else ""
    if len(channels) > 1:
        signals = "both signals" if len(channels) == 2 else f"all {len(channels)} signals"
        return signals if disputed else f"{signals} (with Alt, the selected one)"
    return "the whole recording"


def _standing(review: Review, info: RecordingInfo, place: SignalRef) -> str:
    """Each expert's word on the selected signal or, failing any, why the model is silent."""
    if review.selection.several:
        return "A class key labels all of them, as one undo step."
    extent = place.span or Span(0, info.length)
    labels = [
        label
        for label in review.visible.labels(info)
        if label.channel == place.channel and label.extent(info.length).overlap(extent)
    ]
    if not labels:
        note = review.visible.as_shown(info).details.note
        return (
            f"No label yet. Note: {note}"
            if note
            else review.visible.why_no_suggestion(info, place.channel) or "No label yet."
        )
    overruled = {settled for label in labels for settled in label.settles}
    # Only two lines show, so what matters most comes first. The tooltip has it all.
    labels.sort(key=lambda label: label.id in overruled)
    said = (_label_text(review, label, label.id in overruled, info.length) for label in labels)
    others = (label for label in labels if label.expert != review.project.expert)
    notes = (f"{label.expert}: “{label.note}”" for label in others if label.note)
    return " · ".join(dict.fromkeys([*said, *notes]))


def _label_text(review: Review, label: Label, overruled: bool, length: int) -> str:
    is_own = label.expert == review.project.expert
    remarks = (
        "" if label.span is None else "mixed" if label.span == (0, length) else "span",
        "" if label.certainty == "sure" else label.certainty,
        _ORIGIN_REMARKS.get(label.origin, ""),
        "overruled" if overruled else "settled" if label.settles else "",
    )
    text = f"{'You' if is_own else label.expert}: {review.project.snapshot.classes[label.class_id].name}"
    return f"{text} ({', '.join(filter(None, remarks))})" if any(remarks) else text
