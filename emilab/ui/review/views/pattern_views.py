"""The phase pattern with its controls, the map of pulse shapes, and the spectrogram."""

import math
from typing import Any

import numpy as np

from emilab.core.recording import RecordingInfo, Span
from emilab.dsp.mains import NOMINAL_HZ
from emilab.dsp.pulses.table import SignalPulses
from emilab.ui.plots.pattern import Pattern
from emilab.ui.plots.pictures import add_picture_menu
from emilab.ui.plots.scatter import Points, Scatter
from emilab.ui.plots.spectrogram import SpectrogramPlot
from emilab.ui.review.views.context import Shown, ViewContext
from emilab.ui.review.views.controls import Caption, Chooser, NumberField, tick_box
from emilab.ui.review.views.view import View
from emilab.workflows.analysis import tasks
from emilab.workflows.analysis.cache import Task
from emilab.workflows.analysis.selection import NO_SOURCE, Listed, Region, listed_pulses, source_numbers
from emilab.workflows.review.details import set_details

_MOST_ACCUMULATED = 500
_MAINS_CHOICES: dict[float | None, str] = {
    None: "Detect the mains frequency",
    **{hz: f"{hz:g} Hz" for hz in NOMINAL_HZ},
}
_PHASE_ORIGINS = {
    "file": "The file gives the phase.",
    "sine": "Phase counts from the rising zero of the sine in this signal.",
    "reference": "Phase counts from the rising zero of this phase's voltage.",
    "pulses": "The frequency follows the pulses. Without a sine, 0° is an arbitrary point of the cycle.",
    "assumed": "Nothing in the signal shows the mains frequency, and 0° is an arbitrary point of the cycle.",
}


class PatternView(View):
    title = "Pattern"

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context)
        self._recording_id, self._samples = "", np.zeros(0, np.int64)
        self._drawn: object = None
        self._adding: tuple[object, Task[tasks.Accumulated]] | None = None
        self.pattern, self.caption = Pattern(), Caption(colour="muted")
        self.folded = tick_box(
            "All samples",
            "Count every sample by phase and level, with no threshold.\n"
            "Weak pulses and those on a carrier then show too.",
        )
        self.log = tick_box("Log", "Show height on a logarithmic scale")
        self.mains, self.shift = Chooser("", _MAINS_CHOICES), NumberField()
        self.shift.setRange(-360, 360)
        self.shift.setDecimals(0)
        self.shift.setSingleStep(10)
        self.shift.setSuffix("°")
        self.shift.setAccessibleName("Phase shift")
        self.shift.setToolTip("Shift the phase of this recording")
        for widget in (self.caption, self.folded, self.log, self.mains, self.shift):
            self.header.addWidget(widget)
        self.body.addWidget(self.pattern)
        add_picture_menu(self.pattern, "phase pattern")
        self.log.toggled.connect(self.pattern.set_log)
        self.log.toggled.connect(context.outdated)
        self.folded.toggled.connect(context.outdated)
        self.mains.chosen.connect(lambda hz: self._set_details(mains_hz=hz))
        self.shift.valueChanged.connect(lambda by: self._set_details(phase_shift_deg=by))
        self.pattern.region_drawn.connect(self._pick)
        self.pattern.point_chosen.connect(lambda index: context.go_to(int(self._samples[index])))

    def show_signal(self, shown: Shown) -> None:
        found, selection = shown.found, shown.selection
        self._show_mains(shown.info, found)
        self.controls.setEnabled(True)
        can_fold = bool(found and found.is_envelope and not (selection.several or selection.source))
        self.folded.setVisible(can_fold)
        self.pattern.is_pickable = not (selection.several or (can_fold and self.folded.isChecked()))
        if selection.several:
            self._show_accumulated(shown)
        elif found and not self.pattern.is_pickable:
            task = tasks.folded_task(
                shown.subject, selection.channel, selection.span, log=self.log.isChecked()
            )
            if (folded := self.context.need(task)[0]) and self._is_new(folded):
                nothing = Points(np.zeros(0), np.zeros(0))
                self.pattern.show_points(nothing, found.unit, relative=found.mains.relative, folded=folded)
        elif self._is_new(shown.listed):
            self._show_pulses(shown)
        box, pulse, pulses = selection.box, shown.pulse, shown.pulses
        is_marked = pulse is not None and self.pattern.is_pickable
        place = (pulses.phase_deg[pulse], max(pulses.amp1[pulse], pulses.amp2[pulse])) if is_marked else None
        self.pattern.mark(box if box and not box.on_map and self.pattern.is_pickable else None, place)

    def show_nothing(self, message: str) -> None:
        self._is_new(None)
        self.pattern.clear()
        self.pattern.mark(None, None)
        self.controls.setEnabled(False)
        self.mains.set_value(None, "Mains")

    def _is_new(self, content: object) -> bool:
        is_new, self._drawn = content is not self._drawn, content
        if is_new:
            self.caption.set_text("")
            self.pattern.show_message("")
            self.pattern.abandon_gesture()
        return is_new

    def _show_pulses(self, shown: Shown) -> None:
        found, pulses, box = shown.found, shown.pulses, shown.selection.box
        rows = shown.listed.rows if box and box.on_map else shown.listed.around
        self._samples = pulses.sample[rows]
        self.pattern.show_points(
            Points(
                pulses.phase_deg[rows],
                pulses.height[rows],
                source_numbers(pulses, rows),
                _phase_bins(shown.info),
            ),
            found.unit if found else None,
            relative=found.mains.relative if found else None,
            areas_deg=found.areas_deg if found and tasks.has_areas(found, shown.info.profile) else (),
        )

    def _show_accumulated(self, shown: Shown) -> None:
        several, channel = shown.selection.several, shown.selection.channel
        if channel not in shown.info.channels:
            total, problem = None, shown.message
        else:
            total, problem = self.context.need(self._accumulating(shown))
        if not total:
            self._is_new(None)
            self.pattern.show_message(problem or f"Adding up {len(several):,} recordings…")
        elif self._is_new(total):
            points = Points(total.phase_deg, total.height, None, _phase_bins(shown.info))
            self.pattern.show_points(points, shown.info.unit(channel), relative=total.relative)
            part = f" of {len(several):,}" * (total.recordings < len(several))
            self.caption.set_text(
                f"{total.recordings:,}{part} added up", "The kept pulses of the selected recordings."
            )

    def _accumulating(self, shown: Shown) -> Task[tasks.Accumulated]:
        """Return the task, which is made anew only when the selection or the project has changed."""
        project, selection = self.context.review.project, shown.selection
        key = selection.several, selection[:2], project.snapshot.revision
        if self._adding is None or self._adding[0] != key:
            ids = list(dict.fromkeys([shown.info.id, *selection.several]))[:_MOST_ACCUMULATED]
            others = filter(None, map(project.snapshot.recordings.get, ids[1:]))
            subjects = [tasks.Subject.of(project.snapshot, info, project.cache) for info in others]
            self._adding = key, tasks.accumulated_task([shown.subject, *subjects], selection.channel)
        return self._adding[1]

    def _show_mains(self, info: RecordingInfo, found: SignalPulses | None) -> None:
        set_hz, text, mains = info.details.mains_hz, "Mains", found.mains if found else None
        if set_hz:
            text = f"{set_hz:g} Hz, set"
        elif found and mains:
            is_guess = mains.source == "assumed" or math.isnan(found.duration_s())
            text = f"{mains.hz:.0f} Hz?" if is_guess else f"{mains.hz:.2f} Hz"
        self.mains.set_value(set_hz, text)
        self.mains.setToolTip(f"The mains frequency. {_PHASE_ORIGINS[mains.source] if mains else ''}")
        if info.id != self._recording_id or not self.shift.hasFocus():
            self.shift.show_value(info.details.phase_shift_deg)
        self._recording_id = info.id

    def _pick(self, region: Region | None) -> None:
        selection = self.context.review.selection
        box = selection.box
        within = box.within if box and not box.on_map else selection.source
        self.context.pick(region and region._replace(within=within))

    def _set_details(self, **values: object) -> None:
        review = self.context.review
        if info := review.info:
            self.context.ask(lambda: set_details(review.project, [info], values, review.place))


class ShapesView(View):
    """All pulses stay on the map, since it shows why they were parted. Those not selected turn grey."""

    title = "Shapes"

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context)
        self._listed: Listed | None = None
        self._samples = np.zeros(0, np.int64)
        self.map = Scatter("Map of pulse shapes", with_axes=False)
        self.map.setToolTip(
            "Pulses that look alike lie near each other.\nDrag a box, or with Shift a lasso, to select some."
        )
        self.body.addWidget(self.map)
        add_picture_menu(self.map, "pulse shapes")
        self.map.region_drawn.connect(lambda region: context.pick(region and region._replace(on_map=True)))
        self.map.point_chosen.connect(lambda index: context.go_to(int(self._samples[index])))

    def show_signal(self, shown: Shown) -> None:
        pulses, selection = shown.pulses, shown.selection
        if shown.listed is not self._listed:
            self._listed = shown.listed
            rows = listed_pulses(selection._replace(source=None, box=None), shown.found).rows
            numbers = np.where(np.isin(rows, shown.listed.rows), source_numbers(pulses, rows), NO_SOURCE)
            places, self._samples = pulses.shape_map[rows].astype(np.float64), pulses.sample[rows]
            if len(places):
                low, high = np.quantile(places, [0.002, 0.998], axis=0)
                self.map.box.setRange(xRange=(low[0], high[0]), yRange=(low[1], high[1]), padding=0.08)
            self.map.abandon_gesture()
            self.map.set_points(Points(places[:, 0], places[:, 1], numbers))
        place = None if shown.pulse is None else tuple(pulses.shape_map[shown.pulse].tolist())
        self.map.mark(selection.box if selection.box and selection.box.on_map else None, place)
        self.map.show_message("" if shown.found else " ")

    def show_nothing(self, message: str) -> None:
        self.map.show_message(" ")


class SpectrogramView(View):
    title = "Spectrogram"

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context)
        self.plot = SpectrogramPlot(context.timeline)
        self.body.addWidget(self.plot)
        add_picture_menu(self.plot, "spectrogram")
        self.plot.sample_chosen.connect(context.go_to)
        context.timeline.moved.connect(lambda: context.outdated.emit() if self.isVisible() else None)

    def show_signal(self, shown: Shown) -> None:
        need, timeline, channel = self.context.need, self.context.timeline, shown.selection.channel
        whole, problem = need(self.ahead(shown.subject, channel)[0])
        in_view = Span(int(timeline.left), min(math.ceil(timeline.right), shown.info.length))
        self.plot.show_spectrograms(whole, need(tasks.spectrogram_task(shown.subject, channel, in_view))[0])
        self.plot.show_span(shown.selection.span)
        self.plot.show_message(problem)

    def show_nothing(self, message: str) -> None:
        self.plot.show_spectrograms(None, None)

    def ahead(self, subject: tasks.Subject, channel: int) -> list[Task[Any]]:
        return [tasks.spectrogram_task(subject, channel, Span(0, subject.info.length))]


def _phase_bins(info: RecordingInfo) -> int:
    """Return how many phase bins a phase-resolved sequence has, or else 0."""
    hz = info.details.mains_hz
    return round(info.rate_hz / hz) if hz and info.details.layout == "prps" else 0
