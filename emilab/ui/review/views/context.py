"""What every view works from: the selection, what is known of it so far, and the ways to change it."""

from typing import Any, NamedTuple

import numpy as np
from PySide6.QtCore import QObject, Signal

from emilab.core.recording import RecordingInfo
from emilab.core.source import Source
from emilab.dsp.pulses.table import Pulses, SignalPulses
from emilab.learn.results import Suggestion
from emilab.ui.controls import Ask
from emilab.ui.plots.time_plot import Timeline
from emilab.ui.review.views.analyser import Analyser
from emilab.workflows.analysis.cache import Task
from emilab.workflows.analysis.selection import (
    Focus,
    Listed,
    Region,
    Rows,
    Selection,
    focus_of,
    listed_pulses,
    segment_at,
    segment_number,
)
from emilab.workflows.analysis.sources import SourceSummary, successor
from emilab.workflows.analysis.tasks import (
    SignalAnalysis,
    Subject,
    Traces,
    findings_task,
    judged_task,
    traces_task,
)
from emilab.workflows.review.source_commands import keep_or_reject, mostly_kept, record_of, split_source
from emilab.workflows.review.state import Review


class Shown(NamedTuple):
    """The selected signal. `listed` is another object only when other pulses are to be drawn."""

    subject: Subject
    selection: Selection
    traces: Traces
    findings: dict[int, SignalAnalysis]
    listed: Listed
    focus: Focus | None
    message: str
    """Why there are no pulses."""

    @property
    def info(self) -> RecordingInfo:
        return self.subject.info

    @property
    def found(self) -> SignalPulses | None:
        finding = self.findings.get(self.selection.channel)
        return finding.found if finding else None

    @property
    def sources(self) -> tuple[SourceSummary, ...]:
        finding = self.findings.get(self.selection.channel)
        return finding.sources if finding else ()

    @property
    def pulses(self) -> Pulses:
        return self.found.pulses if self.found else Pulses.none()

    @property
    def pulse(self) -> int | None:
        """The index of the selected pulse."""
        return self.focus.pulse if self.focus else None

    @property
    def pointed_at(self) -> Rows:
        """The pulses to keep or reject: those of the box or source, until the expert points at a single one."""
        selection = self.selection
        if (selection.box or selection.source) and selection.sample is None:
            return self.listed.rows
        return np.array([] if self.pulse is None else [self.pulse], np.intp)

    @property
    def keep_text(self) -> str:
        rows = self.pointed_at
        return ("Reject" if mostly_kept(self.pulses, rows) else "Keep") + " pulse" * (len(rows) == 1)


class ViewContext(QObject):
    outdated = Signal()
    """The views must be shown again: a result has come, or a control has changed."""

    def __init__(self, review: Review, ask: Ask, parent: QObject) -> None:
        super().__init__(parent)
        self.review, self.ask = review, ask
        self.timeline, self.analyser = Timeline(self), Analyser(self)
        self.shown: Shown | None = None
        self.needed: list[Task[Any]] = []
        self.judging: Task[dict[str, Suggestion]] | None = None
        self.analyser.progressed.connect(self.outdated)

    def need[Result](self, task: Task[Result]) -> tuple[Result | None, str]:
        """Return its result and its failure, as far as either is known, and have it worked out if neither is."""
        self.needed.append(task)
        return self.analyser.cache.get(task), self.analyser.failures.get(task, "")

    def update(self, subject: Subject | None) -> str:
        """Set `shown`, or return why there is nothing to show."""
        before, self.needed = self.shown, []
        traces, problem = self.need(traces_task(subject)) if subject else (None, "No recording is selected.")
        # While another page shows, the selection may have left the subject behind.
        if subject is None or traces is None or subject.info.id != self.review.selection.recording_id:
            self.shown, self.review.sources = None, ()
            return problem or "Loading…"
        frames = traces.recording.frames
        self.timeline.count_frames(len(frames) if frames else 0)
        findings, problem = self.need(findings_task(subject))
        if findings is None:
            # Until new pulses arrive the old ones stay, so that an edit or a preview does not flicker.
            findings = before.findings if before and before.traces is traces and not problem else {}
        message = problem or ("A voltage reference has no pulses." if findings else "Finding pulses…")
        finding = findings.get(self.review.selection.channel)
        self._publish(finding, is_new=not (before and before.findings is findings))
        selection, found = self.review.selection, finding.found if finding else None
        unchanged = before if before and before.findings is findings else None
        if unchanged and unchanged.selection == selection._replace(sample=unchanged.selection.sample):
            listed, focus = unchanged.listed, unchanged.focus if unchanged.selection == selection else None
        else:
            listed, focus = listed_pulses(selection, found), None
        # The first segment is that of the tallest pulse, so it waits for the pulses unless the user points.
        if focus is None and (problem or findings or selection.sample is not None):
            pulses = found.pulses if found else Pulses.none()
            focus = focus_of(selection, pulses, listed.rows, traces.pyramids[selection.channel])
        self.shown = Shown(subject, selection, traces, findings, listed, focus, message)
        self._judge_sources(self.shown)
        return ""

    def select(self, **fields: Any) -> None:
        self.ask(lambda: self.review.narrow(**fields))

    def narrow(self, **limits: Any) -> None:
        """Set the span, source or box. A new one moves the focus into it, and clearing one leaves the focus."""
        shown, here = self.shown, None
        if shown and shown.focus and not any(limits.values()):
            pulse, segment = shown.focus
            here = segment.stop - 1 if pulse is None else int(shown.pulses.sample[pulse])
        if "span" in limits and self.review.selection.box:
            limits = {"box": None, "source": self.review.selection.box.within} | limits
        self.select(**limits, sample=here)

    def show_all(self) -> None:
        self.narrow(span=None, source=None, box=None)

    def go_to(self, sample: int) -> None:
        self.select(sample=sample)
        self.timeline.reveal(sample, sample)

    def step_segment(self, step: int) -> None:
        if self.shown and (focus := self.shown.focus):
            size, length = self.shown.selection.segment_length, self.timeline.length
            sample = min(max((segment_number(focus.segment, size) + step) * size, 0), length - 1)
            self.select(sample=sample)
            self.timeline.reveal(*segment_at(sample, length, size))

    def keep_or_reject(self) -> None:
        if (shown := self.shown) and (found := shown.found):
            if len(shown.pointed_at) == 1:
                # The focus would leave a pulse once it is rejected, and the key could not bring it back.
                self.review.narrow(sample=int(found.pulses.sample[shown.pointed_at[0]]))
            self.ask(lambda: keep_or_reject(self.review, found, shown.pointed_at))

    def split_source(self) -> None:
        if self.shown and (found := self.shown.found):
            self.ask(lambda: split_source(self.review, found))

    def pick(self, box: Region | None) -> None:
        """Select the kept pulses in a box, as a source that is not stored. Without a box, undo that."""
        selection = self.review.selection
        if box:
            self.narrow(
                box=box, source=self._boxed(selection._replace(box=box), self.shown and self.shown.found)
            )
        elif selection.box:
            self.narrow(box=None, source=selection.box.within)

    def _boxed(self, selection: Selection, found: SignalPulses | None) -> Source | None:
        rows = listed_pulses(selection._replace(with_rejected=False), found).rows
        return record_of(self.review, found, rows) if found and len(rows) else None

    def _judge_sources(self, shown: Shown) -> None:
        """Give the review their suggestions. A lone source has the signal's one class. Old ones stay meanwhile."""
        review, info, channel = self.review, shown.info, shown.selection.channel
        whole = review.visible.suggestion(info, channel)
        if whole is None or (len(shown.sources) < 2 and len(whole.found) < 2):
            review.take_source_suggestions({each.source.id: whole for each in shown.sources if whole})
            return
        task = judged_task(shown.subject, channel, review.suggestions[info.profile])
        if self.judging and self.judging.key[-1] is not task.key[-1]:
            # Their keys would keep the old model in memory.
            self.analyser.cache.forget(lambda other: "judged" in other.key)
        self.judging = task
        if (judged := self.need(task)[0]) is not None:
            review.take_source_suggestions(judged)

    def _publish(self, finding: SignalAnalysis | None, *, is_new: bool) -> None:
        """Tell the review its sources, and keep the selection on those pulses when the sources have changed."""
        review, selection = self.review, self.review.selection
        review.sources = tuple(each.source for each in finding.sources) if finding else ()
        if finding and is_new and selection.box:
            review.narrow(source=self._boxed(selection, finding.found))
        elif finding and is_new and selection.source:
            review.narrow(source=successor(selection.source, finding.found, finding.sources))
