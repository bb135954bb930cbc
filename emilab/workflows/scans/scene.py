"""All that the Spectrum view shows, worked out from what the expert has chosen."""

from typing import NamedTuple

from emilab.core.asset import Visit
from emilab.core.profile import LabelClass
from emilab.core.progress import Progress
from emilab.core.recording import Details, RecordingInfo
from emilab.core.scan import Trace, detector_kind
from emilab.core.units import with_prefix
from emilab.dsp.receiver.bands import band_named
from emilab.workflows.analysis.cache import AnalysisCache, Task
from emilab.workflows.review.rows import label_text
from emilab.workflows.review.visible import VisibleState
from emilab.workflows.scans import catalog
from emilab.workflows.scans.catalog import ScanRef
from emilab.workflows.scans.comparing import BandChange, changes_by_band, leading_trace, mismatch
from emilab.workflows.scans.humps import Landmarks, landmarks

ScanKey = tuple[str, int, str]
_VISITS_OVERLAID = 2


class ScanChoice(NamedTuple):
    """`point` gives the place and the visit. What is None or empty is left to the default."""

    point: Details | None = None
    recording: RecordingInfo | None = None
    channel: int = 0
    scan: ScanKey | None = None
    trace: str = ""
    overlays: tuple[ScanKey, ...] | None = None


class ScanMarker(NamedTuple):
    """A recording at its tuned frequency, with its label's class or else its suggestion's."""

    info: RecordingInfo
    hz: float
    text: str
    label_class: LabelClass | None
    is_labelled: bool


class ScanScene(NamedTuple):
    """`changes` are against the first overlay. Of the humps, only those without a recording are listed."""

    scan: ScanRef
    traces: tuple[Trace, ...]
    trace: Trace
    overlays: list[tuple[ScanRef, Trace]]
    changes: list[BandChange]
    markers: list[ScanMarker]
    landmarks: Landmarks
    cautions: list[str]
    own: list[ScanRef]
    companions: dict[str, list[ScanRef]]

    @property
    def is_unlike(self) -> bool:
        """Return whether the `changes` may come of how the two were measured."""
        return bool(self.overlays and _unlike(self.scan, self.trace, *self.overlays[0]))


def scan_scene(
    visible: VisibleState, choice: ScanChoice, cache: AnalysisCache, progress: Progress
) -> ScanScene | None:
    """Return None if there is no scan of the point, and none was chosen."""
    snapshot, point = visible.snapshot, choice.point
    stored = catalog.stored_scans(snapshot)
    day = Visit.of(point).day if point else ""
    own = [each for each in stored if point is None or catalog.is_at(each.info.details, point)]
    own.sort(key=lambda each: (each.is_ambient, bool(day) and each.visit.day > day))
    if choice.recording:
        own = catalog.receiver_scans(snapshot, choice.recording, choice.channel) + own
    scan = next((each for each in own + stored if each.key == choice.scan), own[0] if own else None)
    if scan is None:
        return None

    def load(ref: ScanRef) -> tuple[Trace, ...]:
        return cache.result(Task((ref,), lambda _, progress: ref.load(snapshot, progress)), progress)

    traces, about = load(scan), scan.info.details
    trace = next((each for each in traces if each.name == choice.trace), leading_trace(traces))
    companions = catalog.companions(snapshot, scan)
    offered = {each.key: each for group in companions.values() for each in group}
    # The receiver would have to scan every earlier capture, so those wait to be asked for.
    usual = [each.key for each in companions["Earlier visits"] if not each.band][:_VISITS_OVERLAID]
    wanted = (
        offered[key] for key in (usual if choice.overlays is None else choice.overlays) if key in offered
    )
    overlays = [(each, leading_trace(load(each), trace)) for each in wanted]
    recordings = catalog.tuned_recordings(snapshot.recordings.values(), about)
    markers = [_marker(visible, info) for info in recordings if info.id != scan.info.id]
    found = cache.result(Task((scan, traces.index(trace)), lambda *_: landmarks(trace)), progress)
    open_humps = (
        hump for hump in found.humps if not any(hump.low_hz <= each.hz <= hump.high_hz for each in markers)
    )
    cautions = [
        f"{each.title(about)}: {text}"
        for each, theirs in overlays
        if (text := _unlike(scan, trace, each, theirs))
    ]
    if day and scan.visit.day not in ("", day) and choice.scan is None:
        cautions.insert(0, "This visit has no scan of the point, so another visit's is shown.")
    changes = changes_by_band(trace, overlays[0][1]) if overlays else []
    found = found._replace(humps=tuple(open_humps))
    return ScanScene(scan, traces, trace, overlays, changes, markers, found, cautions, own, companions)


def remarks(scene: ScanScene) -> list[str]:
    """Return what is worth knowing of the scan, in sentences."""
    info, humps = scene.scan.info, scene.landmarks.humps
    said = ["Simulated."] if info.details.simulated else []
    is_short = isinstance(info, RecordingInfo) and info.duration_s < band_named(scene.scan.band).settling_s
    if is_short and detector_kind(scene.trace.detector) == "quasi-peak":
        said.append("The quasi-peak is an estimate, from the short capture repeated.")
    if scene.changes:
        said.append(f"Differences are against {scene.overlays[0][0].title(info.details)}.")
    if humps:
        said.append(
            f"Broadband, with no recording yet: {', '.join(with_prefix(hump.hz, 'Hz', 3) for hump in humps)}."
        )
    if isinstance(info, RecordingInfo):
        said.append("Click a frequency to tune to it.")
    return said


def _unlike(scan: ScanRef, trace: Trace, other: ScanRef, theirs: Trace) -> str:
    ours, sensor = scan.info.details.sensor, other.info.details.sensor
    sensors = f"Its sensor is {sensor}, not {ours}." if ours and sensor and ours != sensor else ""
    return f"{mismatch(trace, theirs)} {sensors}".strip()


def _marker(visible: VisibleState, info: RecordingInfo) -> ScanMarker:
    hz = info.details.tuned_hz or 0.0
    if classes := visible.classes_of(info):
        return ScanMarker(info, hz, label_text(visible, info, short=True), classes[0], True)
    found = [each for channel in info.channels if (each := visible.suggestion(info, channel))]
    worst = visible.snapshot.classes[max(found, key=lambda each: each.concern).class_id] if found else None
    return ScanMarker(info, hz, f"{worst.short_name}?" if worst else "", worst, False)
