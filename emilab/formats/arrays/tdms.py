"""LabVIEW TDMS. The channels of a group that share a rate and a length make one recording."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nptdms

from emilab.core.recording import Recording, Signal
from emilab.formats import vocabulary
from emilab.formats.assembly import assemble, check_size, cut_off, no_samples, spectrum
from emilab.formats.columns.recordings import Stated, from_columns
from emilab.formats.columns.roles import Column, headed
from emilab.formats.options import ReadOptions, UnreadableFile

# Whatever it warns of is raised here as one message.
nptdms.log.log_manager.set_level(logging.ERROR)


def recordings(path: Path, options: ReadOptions) -> Iterator[Recording]:
    with path.open("rb") as file, _opened(file) as tdms:
        if tdms.file_status.incomplete_final_segment:
            raise cut_off()
        captures: dict[tuple[str, float | None, int], list[Any]] = defaultdict(list)
        for group in tdms.groups():
            for channel in filter(_is_wanted, group.channels()):
                captures[group.name, _rate_hz(channel), len(channel)].append(channel)
        if not captures:
            raise no_samples()
        for (_, _, length), channels in captures.items():
            check_size(length, len(channels), len(captures))
        groups = [group for group, _, _ in captures]
        for (group, rate_hz, _), channels in captures.items():
            part = group if groups.count(group) == 1 else f"{group} {channels[0].name}"
            part = part if len(captures) > 1 else ""
            if vocabulary.hertz_per(channels[0].properties.get("wf_xunit_string")):
                raise spectrum()
            if rate_hz and all(channel.dtype.kind in "biuf" for channel in channels):
                yield assemble([_signal(channel) for channel in channels], rate_hz, options, part=part)
            else:
                columns = [_column(channel) for channel in channels]
                yield from from_columns(columns, Stated(rate_hz), options, part=part)


def _opened(file: Any) -> Any:
    try:
        return nptdms.TdmsFile.open(file)
    except ValueError as error:
        if "Unsupported data type" not in str(error):
            raise
        raise UnreadableFile(
            "It has a channel of extended-precision numbers or another type that cannot be read. "
            "Save the channels as double precision."
        ) from error


def _is_wanted(channel: Any) -> bool:
    """Return whether it is neither text nor a thinned copy that SignalExpress keeps for drawing."""
    return bool(
        len(channel) and channel.dtype.kind in "biufcM" and not channel.properties.get("DecimationLevel")
    )


def _rate_hz(channel: Any) -> float | None:
    seconds_per_unit = vocabulary.seconds_per(channel.properties.get("wf_xunit_string")) or 1.0
    return vocabulary.rate_of_interval(channel.properties.get("wf_increment", 0.0) * seconds_per_unit)


def _unit(channel: Any) -> str | None:
    return channel.properties.get("unit_string") or None


def _column(channel: Any) -> Column:
    values = channel[:]
    column = headed(channel.name, values)
    return column if values.dtype.kind == "M" else column._replace(unit=_unit(channel) or column.unit)


def _signal(channel: Any) -> Signal:
    """Return the channel, as counts with a scale where that is linear, which takes a quarter of the room."""
    about = channel.properties
    scales = [name.removesuffix("_Scale_Type") for name in about if name.endswith("]_Scale_Type")]
    if (
        len(scales) == 1
        and about[f"{scales[0]}_Scale_Type"] == "Linear"
        and about.get("NI_Scaling_Status") == "unscaled"
    ):
        raw = channel.read_data(scaled=False)
        sources = list(raw.values()) if isinstance(raw, dict) else [raw]
        if len(sources) == 1:
            slope, intercept = (about[f"{scales[0]}_Linear_{name}"] for name in ("Slope", "Y_Intercept"))
            return Signal(channel.name, sources[0], _unit(channel), slope, intercept)
    return Signal(channel.name, channel[:], _unit(channel))
