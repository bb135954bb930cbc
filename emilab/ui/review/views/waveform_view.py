"""The waveform, its overview and a few mains cycles, beneath the transport and the readouts."""

import math
from typing import Any

import numpy as np
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QGridLayout

from emilab.core.label import Label
from emilab.core.recording import RecordingInfo, Span
from emilab.dsp.audible import LONGEST_S
from emilab.dsp.denoise import area_spans
from emilab.dsp.pulses.table import Pulses, SignalPulses
from emilab.dsp.pyramid import Pyramid
from emilab.ui.plots.painting import Markers
from emilab.ui.plots.pictures import add_picture_menu
from emilab.ui.plots.time_plot import Overview, Timeline
from emilab.ui.plots.waveform import Waveform
from emilab.ui.plots.waveform_scene import NO_TAGS, StripRow, Tag, Tags
from emilab.ui.review.views.context import Shown, ViewContext
from emilab.ui.review.views.controls import Caption, Chooser, button, tick_box
from emilab.ui.review.views.play_button import Playable, PlayButton
from emilab.ui.review.views.readouts import READOUTS_TIP, readouts_text
from emilab.ui.review.views.view import View
from emilab.ui.theme import class_colour, colours
from emilab.workflows.analysis import tasks
from emilab.workflows.analysis.cache import Task
from emilab.workflows.analysis.selection import REJECTED, Listed, Rows, listed_pulses, source_numbers
from emilab.workflows.analysis.sources import CLICK_RATE_HZ, as_clicks
from emilab.workflows.review.labelling import without_repeats
from emilab.workflows.review.rows import chance, has_unnamed_harm

_STAGES = {"clean": "Interference removed", "raw": "Raw", "filtered": "Filtered", "denoised": "Denoised"}
_CERTAINTY_NOTES = {"unsure": " (unsure)", "sure": "", "confirmed": " (confirmed)"}
_MOST_AREAS = 400
_CYCLES = 3


class WaveformView(View):
    title = "Waveform"

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context)
        timeline, review = context.timeline, context.review
        self._listed: Listed | None = None
        self._labels: tuple[object, ...] = ()
        self.waveform, self.overview = Waveform(timeline), Overview(timeline)
        self.cycles = Waveform(Timeline(self), "Three mains cycles")
        self.cycles.shown.most_lanes = 1
        self.play, self.loop = PlayButton(timeline), tick_box("Loop", "Play over and over")
        self.readouts, self.clipped = Caption(), Caption("▲ Clipped", colour="warning", heading=True)
        self.stage = Chooser(
            "Without its steady interference, as recorded, or as the line paper filters it", _STAGES
        )
        self.signal = Chooser("The selected signal", {})
        self.with_cycles = tick_box("Cycles", "Show three mains cycles around the selected pulse, from 0°")
        self.with_cycles.setChecked(True)
        zoom_out = button("−", "Zoom out", lambda: self.zoom(0.5))
        zoom_in = button("+", "Zoom in. The mouse wheel zooms too, and pans with Shift", lambda: self.zoom(2))
        self.fit = button("Fit", "Show the whole signal", lambda: timeline.show(0, timeline.length))
        self.header.setSpacing(5)
        for widget in (
            self.play,
            self.loop,
            Caption(),
            self.clipped,
            self.signal,
            self.stage,
            self.with_cycles,
        ):
            self.header.addWidget(widget)
        for zoom in (zoom_out, zoom_in, self.fit):
            self.header.addWidget(zoom)
        self._grid = QGridLayout()
        self._grid.setSpacing(0)
        self._grid.addWidget(self.waveform, 0, 0)
        self._grid.addWidget(self.overview, 1, 0)
        self._grid.addWidget(self.cycles, 0, 1, 2, 1)
        self._grid.setColumnStretch(0, 3)
        self.body.addWidget(self.readouts)
        self.body.addLayout(self._grid, 1)
        self._show_cycles(False)
        for plot in (self.waveform, self.overview, self.cycles):
            add_picture_menu(plot, plot.accessibleName().lower())
        for plot in (self.waveform, self.cycles):
            plot.span_marked.connect(lambda span: context.narrow(span=span))
            plot.sample_chosen.connect(context.go_to)
        for chosen in (self.waveform.channel_chosen, self.signal.chosen):
            chosen.connect(lambda channel: context.ask(lambda: review.choose_channel(channel)))
        self.waveform.label_chosen.connect(lambda chosen: context.ask(lambda: review.choose_label(chosen)))
        self.waveform.label_resized.connect(lambda *new: context.ask(lambda: review.resize_label(*new)))
        self.stage.chosen.connect(context.outdated)
        self.with_cycles.toggled.connect(context.outdated)
        self.play.clicked.connect(self.toggle_playback)
        self.loop.toggled.connect(lambda loop: setattr(self.play, "loop", loop))
        timeline.cursor_moved.connect(self._trigger)

    def show_signal(self, shown: Shown) -> None:
        info, selection, found = shown.info, shown.selection, shown.found
        self.stage.setVisible(tasks.has_stages(info))
        self.signal.setVisible(len(info.channels) > 1)
        self.signal.set_choices({each: info.signals[each].name for each in info.channels})
        self.signal.set_value(selection.channel)
        self.play.setEnabled(True)
        pyramids, message = self._pyramids(shown)
        self.waveform.show_message(message)
        self.overview.show_signal(pyramids[selection.channel] if pyramids else None)
        if shown.listed is not self._listed:
            self._listed = shown.listed
            self._show_pulses(shown)
        self._show_labels(info)
        self.overview.show_spans(self.waveform.shown.tags.get(selection.channel, NO_TAGS).by_colour)
        self.waveform.change(
            pyramids=pyramids,
            channel=selection.channel,
            reference_channel=info.details.reference_channel,
            span=selection.span,
            segment=shown.focus and shown.focus.segment,
            pulse_sample=None if shown.pulse is None else int(shown.pulses.sample[shown.pulse]),
            strip=self._strip(shown),
        )
        task = tasks.readouts_task(shown.subject, selection.channel, selection.span, selection.source)
        readouts = self.context.need(task)[0] if found else None
        self.readouts.set_text(readouts_text(readouts, shown) if readouts else "", READOUTS_TIP)
        self._trigger()

    def show_nothing(self, message: str) -> None:
        self._listed, self._labels = None, ()
        for plot in (self.waveform, self.cycles):
            plot.change(pyramids=(), strip=(), tags={})
        self.waveform.show_message(message)
        self.overview.show_signal(None)
        self.readouts.set_text("")
        self.play.setEnabled(False)
        for widget in (self.clipped, self.signal, self.stage):
            widget.hide()

    def ahead(self, subject: tasks.Subject, channel: int) -> list[Task[Any]]:
        stage = [tasks.stage_task(subject, self.stage.value)] if tasks.has_stages(subject.info) else []
        return [*stage, tasks.readouts_task(subject, channel, None, None)]

    def zoom(self, factor: float) -> None:
        """Above 1 magnifies, about the selected pulse if that is in view."""
        timeline, about = self.context.timeline, self.waveform.shown.pulse_sample
        is_in_view = about is not None and timeline.left <= about <= timeline.right
        timeline.zoom(factor, about if about and is_in_view else timeline.left + timeline.width / 2)

    def toggle_playback(self) -> None:
        """Play what the waveform shows. A pulse set's frames are too short to hear, so it plays as clicks."""
        shown, pyramids, playable = self.context.shown, self.waveform.shown.pyramids, None
        if shown and pyramids:
            info, (_, channel, span, *_) = shown.info, shown.selection
            span = span or Span(
                int(self.context.timeline.left) if info.duration_s > LONGEST_S else 0, info.length
            )
            is_line, simulated = info.profile == "line", info.details.simulated
            playable = Playable(pyramids[channel].signal, info.rate_hz, span, is_line, info.name, simulated)
            if (found := shown.found) and found.frames:
                clicks = as_clicks(found, shown.listed.rows[found.pulses.kept[shown.listed.rows]], LONGEST_S)
                playable = Playable(
                    clicks, CLICK_RATE_HZ, Span(0, len(clicks)), False, info.name, simulated, False
                )
        self.play.play_or_stop(playable)

    def _pyramids(self, shown: Shown) -> tuple[tuple[Pyramid, ...], str]:
        """Return what to draw, or why not. Until the default stage is ready, the raw signal stands in for it."""
        pyramids, (_, channel, _, source, *_) = shown.traces.pyramids, shown.selection
        stage: tasks.Stage = self.stage.value if tasks.has_stages(shown.info) else "raw"
        if stage != "raw":
            staged, problem = self.context.need(tasks.stage_task(shown.subject, stage))
            if not staged:
                return (pyramids, "") if stage == "clean" and not problem else ((), problem or "Filtering…")
            pyramids = staged
        if (
            source
            and shown.found
            and (alone := self.context.need(tasks.alone_task(shown.subject, channel, stage, source))[0])
        ):
            pyramids = (*pyramids[:channel], alone, *pyramids[channel + 1 :])
        return pyramids, ""

    def _show_pulses(self, shown: Shown) -> None:
        found, selection = shown.found, shown.selection
        markers = {}
        for channel, (each, _) in shown.findings.items():
            listed = (
                shown.listed if channel == selection.channel else listed_pulses(selection.cleared(), each)
            )
            markers[channel] = _markers(each.pulses, listed.chosen)
        self.waveform.change(markers=markers, areas=_areas(found, shown.info))
        clipped = found.clipped_samples if found else 0
        self.clipped.setVisible(bool(clipped or shown.info.signals[selection.channel].clipped))
        count = f"{clipped:,} samples" if clipped else "Some samples"
        self.clipped.setToolTip(
            f"{count} lie at the limit of the recorder's range, so true heights may be greater."
        )

    def _show_labels(self, info: RecordingInfo) -> None:
        visible = self.context.review.visible
        snapshot = visible.snapshot
        key = info, snapshot.labels.get(info.id), snapshot.classes, visible.expert, visible.blind
        if key == self._labels:
            return

        def tag(label: Label) -> Tag:
            item, own = snapshot.classes[label.class_id], label.expert == visible.expert
            text = item.name + " (a source)" * bool(label.source_id) + _CERTAINTY_NOTES[label.certainty]
            span = None if label.span == (0, info.length) else label.span
            return Tag(label.id, span, text if own else f"{text} · {label.expert}", class_colour(item), own)

        self._labels, labels = key, without_repeats(visible.labels_in_force(info))
        tags = {
            each: Tags([tag(label) for label in labels if label.channel == each]) for each in info.channels
        }
        self.waveform.change(tags=tags)

    def _strip(self, shown: Shown) -> list[StripRow]:
        """Return the suggestion for what is drawn: the whole signal, or one source alone."""
        visible, (_, channel, _, source, *_) = self.context.review.visible, shown.selection
        suggestion = visible.suggestion(shown.info, channel, None, source.id if source else "")
        if suggestion and suggestion.unlike:
            return [StripRow(None, "⚠ Unlike anything labelled", QColor(colours().pulse), True)]
        classes = visible.snapshot.classes
        rows = [
            StripRow(
                None if source else span,
                f"Suggested: {classes[class_id].name} {chance(probability)}",
                class_colour(classes[class_id]),
                harmful,
            )
            for class_id, probability, harmful, span in (suggestion.found if suggestion else ())
        ]
        if suggestion and has_unnamed_harm(suggestion):
            text = f"⚠ Something harmful {chance(suggestion.harmful_probability)}"
            rows.insert(0, StripRow(None, text, QColor(colours().pulse), True))
        return rows

    def _trigger(self) -> None:
        """Start the cycles at 0°, around what is being played or else the selected pulse."""
        shown, scene = self.context.shown, self.waveform.shown
        if not (shown and (found := shown.found) and scene.pyramids and scene.segment):
            self.cycles.change(pyramids=())
            return
        is_possible = not found.frames and found.mains.cycles > 2 * _CYCLES
        self.with_cycles.setVisible(is_possible)
        self._show_cycles(is_possible and self.with_cycles.isChecked())
        if self.cycles.isHidden():
            self.cycles.change(pyramids=())
            return
        mains, about = found.mains, self.context.timeline.cursor or scene.pulse_sample or scene.segment.start
        first = np.clip(
            mains.turns_at(about) // 1 - 1, math.ceil(mains.turns[0]), mains.turns[-1] // 1 - _CYCLES
        )
        starts = mains.samples_at(first + np.arange(_CYCLES + 1)).tolist()
        ticks = [(start, f"{360 * turn}°") for turn, start in enumerate(starts)]
        if (ticks, found.length) != (self.cycles.fixed_ticks, self.cycles.timeline.length):
            self.cycles.fixed_ticks = ticks
            self.cycles.timeline.reset(found.length, found.rate_hz)
            self.cycles.timeline.show(starts[0], starts[-1])
        self.cycles.change(
            pyramids=scene.pyramids,
            channel=scene.channel,
            markers=scene.markers,
            span=scene.span,
            pulse_sample=scene.pulse_sample,
        )

    def _show_cycles(self, visible: bool) -> None:
        self.cycles.setVisible(visible)
        self._grid.setColumnStretch(1, 2 * visible)


def _markers(pulses: Pulses, rows: Rows) -> Markers:
    numbers, samples = source_numbers(pulses, rows), pulses.sample[rows]
    present = np.flatnonzero(np.bincount(numbers - REJECTED)) + REJECTED
    return {number: samples[numbers == number] for number in present.tolist()}


def _areas(found: SignalPulses | None, info: RecordingInfo) -> list[Span]:
    """Return the spans in which PD is expected, or none where they are too many to tell apart."""
    if not (found and tasks.has_areas(found, info.profile)) or found.frames:
        return []
    if 2 * found.mains.cycles > _MOST_AREAS:
        return []
    first, second = area_spans(found.mains, found.areas_deg)
    return first + second
