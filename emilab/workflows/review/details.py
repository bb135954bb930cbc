"""Correcting, removing and purging recordings, one or many at a time."""

from collections.abc import Mapping, Sequence
from typing import Any

from emilab.core.asset import Asset, Visit
from emilab.core.errors import EmilabError
from emilab.core.recording import Details, RecordingInfo
from emilab.core.units import counted, with_prefix
from emilab.formats.options import parse_rate
from emilab.project.edits import set_detail
from emilab.project.project import Project
from emilab.workflows.assets.assessments import following_moves
from emilab.workflows.assets.names import NearDuplicate, keep_apart


def value_of(info: RecordingInfo, field: str) -> Any:
    """Return a detail. `field` is one of `edits.RECORDING_FIELDS`."""
    return getattr(info if field in RecordingInfo._fields else info.details, field)


def describe(info: RecordingInfo) -> str:
    """Return one line of what is known about a recording."""
    about = info.details
    parts = (
        "Simulated" if about.simulated and "simulated" not in about.site.casefold() else "",
        about.site,
        about.asset,
        about.point,
        about.sensor,
        about.time.replace("T", " "),
        f"visit of {about.visit}" if about.visit else "",
        f"tuned to {with_prefix(about.tuned_hz, 'Hz')}" if about.tuned_hz else "",
        _extent(info),
        about.note,
    )
    return " · ".join(filter(None, parts))


def parse_details(texts: Mapping[str, str]) -> dict[str, Any]:
    """Return what an expert typed, read as a label table's cells are. A blank takes the detail away."""
    from emilab.formats.labels.table import detail_value

    def read(field: str, text: str) -> Any:
        if field == "rate_hz":
            return parse_rate(text)
        if not text.strip():
            return Details._field_defaults.get(field, None if field.endswith("_hz") else "")
        if field == "visit":
            return detail_value("time", text)[: len("YYYY-MM-DD")]
        return detail_value(field, text)

    return {field: read(field, text) for field, text in texts.items()}


def renamed_asset(info: RecordingInfo, values: Mapping[str, Any], same: Sequence[NearDuplicate]) -> Asset:
    """Return the recording's asset under the new details, in the usual spelling of each pair in `same`."""
    asset = Asset(values.get("site", info.details.site), values.get("asset", info.details.asset))
    for pair in same:
        asset = pair.respell(asset)
    return asset


def set_details(
    project: Project,
    infos: Sequence[RecordingInfo],
    values: Mapping[str, Any],
    place: object = None,
    *,
    same: Sequence[NearDuplicate] = (),
    different: Sequence[NearDuplicate] = (),
) -> None:
    """Save new details. A new rate moves no label, and another profile hides labels without deleting them.

    `same` and `different` are the expert's answers about new names that resemble those in use.
    """
    reference = values.get("reference_channel")
    for info in infos:
        if reference is not None and not (0 <= reference < len(info.signals) > 1):
            raise EmilabError(
                f"{info.title} has {counted(len(info.signals), 'signal')}, "
                f"so signal {reference + 1} cannot be its voltage reference."
            )
    changes, moved = [], {}
    for info in infos:
        site, asset = renamed_asset(info, values, same)
        new = {**values, "site": site, "asset": asset}
        changes += [
            set_detail(info.id, field, value)
            for field, value in new.items()
            if value != value_of(info, field)
        ]
        about = {field: value for field, value in new.items() if field in Details._fields}
        if (visit := Visit.of(info.details._replace(**about))) != Visit.of(info.details):
            moved[info.id] = visit
    changes += following_moves(project.snapshot, moved) if moved else []
    changes += [edit for pair in different for edit in keep_apart(project.snapshot, pair)]
    project.commit(f"Edit the details of {_named(infos)}", changes, place=place)


def set_removed(project: Project, infos: Sequence[RecordingInfo], removed: bool, place: object = None) -> str:
    if not removed and (gone := [info for info in infos if not project.files.holds(info)]):
        raise EmilabError(
            f"The samples of {_named(gone)} were purged. "
            "Add the original file again, and the labels come back with it."
        )
    changes = [set_detail(info.id, "removed", removed) for info in infos]
    text = f"{'Remove' if removed else 'Restore'} {_named(infos)}"
    project.commit(text, changes, place=place)
    return text


def purgeable(project: Project) -> tuple[int, int]:
    """Return how many removed recordings still have their samples, and the bytes that these take."""
    sizes = [size for info in project.snapshot.removed.values() if (size := project.files.size_bytes(info))]
    return len(sizes), sum(sizes)


def _extent(info: RecordingInfo) -> str:
    """Return such as "5 s at 24 kHz". A pulse set's samples leave out the time between its pulses."""
    layout, mains_hz = info.details.layout, info.details.mains_hz
    if layout == "pulse set":
        return f"pulse set at {with_prefix(info.rate_hz, 'S/s')}"
    if layout == "prps" and mains_hz:
        return f"{counted(round(info.duration_s * mains_hz), 'cycle')} of {info.rate_hz / mains_hz:.0f} phase bins"
    rate = with_prefix(info.rate_hz, "S/s" if info.profile == "line" else "Hz")
    return f"{with_prefix(info.duration_s, 's')} at {rate}"


def _named(infos: Sequence[RecordingInfo]) -> str:
    return infos[0].title if len(infos) == 1 else counted(len(infos), "recording")
