"""Files of named variables, such as MAT and NPZ: which is the signal, and which states the rate."""

import fnmatch
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Details, Recording, Signal
from emilab.formats import vocabulary
from emilab.formats.arrays.matrices import USUAL_CHANNELS, from_array
from emilab.formats.assembly import channel_name, preview_of
from emilab.formats.columns.recordings import Stated, from_columns
from emilab.formats.columns.roles import Column, headed, is_axis, is_ramp
from emilab.formats.columns.time_axis import runs_one_way
from emilab.formats.options import NeedsOption, OptionChoice, ReadOptions, UnreadableFile
from emilab.formats.pulse_records import pulse_set

ALL_ARRAYS = "all"
# Beside a longer array, one this short is a setting such as a range or a date.
_MIN_SIGNAL_LENGTH = 32
_MAX_CHOICES = 30
_CHANNEL_NAME = re.compile(
    r"(?:ch|(?:analog_)?channel|phase|l)?[ _]?(?:[a-h]|\d{1,2})(?:\.data|\.values)?", re.IGNORECASE
)
_STEP_NAME = re.compile(r"y_?(?:inc|increment|mult)|(?:y_?)?scale(?:_?factor)?|lsb", re.IGNORECASE)
_PHASE_NAME = re.compile(
    r"(?:pulse_?)?(?:phases?|phi|(?:phase_?)?angles?)(?:_?(?:deg|rad)\w*)?", re.IGNORECASE
)
_MAINS_NAME = re.compile(r"(?:mains|line|grid|power)_?(?:hz|freq\w*)|f_?(?:mains|line)", re.IGNORECASE)

Arrays = dict[str, NDArray[Any]]


def from_variables(variables: Mapping[str, Any], options: ReadOptions) -> Iterator[Recording]:
    """Yield the recordings among the variables. A structure's members are named as in "bearing.gs"."""
    arrays, settings = _sorted_out(variables)
    if pulses := _pulse_set(arrays, settings, options):
        yield pulses
        return
    axes = {name: array for name, array in arrays.items() if _is_axis(name, array) and len(arrays) > 1}
    candidates = {name: array for name, array in arrays.items() if name not in axes}
    if options.prps_hz or options.layout == "row-recordings":
        candidates = {name: array for name, array in candidates.items() if array.ndim > 1} or candidates
    if not candidates:
        raise UnreadableFile("It holds no array of numbers that could be a signal.")
    chosen = _choose(candidates, settings, options)
    first_name, first = next(iter(chosen.items()))
    stated = _stated(chosen, settings)
    fitting = {name: axis for name, axis in axes.items() if len(axis) in first.shape}
    time = [headed(_leaf(name), axis) for name, axis in _beside(first_name, fitting).items()][:1]
    try:
        stated = stated._replace(rate_hz=_one_rate(chosen, settings, options))
    except NeedsOption as question:
        if not time or question.option != "rate_hz":
            raise
    if first.ndim == 1:
        columns = [headed(name, array) for name, array in chosen.items()]
    elif first.ndim == 2 and time and not options.prps_hz and first.shape[0] != first.shape[1]:
        lines = first.T if len(first) == len(time[0].values) else first
        columns = [Column(f"{first_name} {number}", line) for number, line in enumerate(lines, 1)]
        if options.layout == "row-recordings":
            options = options.answered("layout", "column-recordings")
    else:
        yield from from_array(first, stated, options)
        return
    yield from from_columns([*time, *columns], stated, options)


def _pulse_set(arrays: Arrays, settings: Mapping[str, float | str], options: ReadOptions) -> Recording | None:
    """Return the pulse set, if a matrix has a phase or an uneven time for each of its rows or columns."""
    matrices = {name: array for name, array in arrays.items() if array.ndim > 1 and array.dtype.kind != "c"}
    if options.prps_hz or options.layout == "row-recordings" or not matrices:
        return None
    sides = {side for matrix in matrices.values() for side in matrix.shape}
    per_frame: Arrays = {}
    for name, array in arrays.items():
        bare, unit = vocabulary.split_unit(_leaf(name))
        if array.ndim == 1 and len(array) in sides and not is_ramp(array):
            # A "phase" of 0 to 3 numbers the conductor.
            if _PHASE_NAME.fullmatch(_leaf(name)) and not np.isin(array, range(4)).all():
                per_frame["phase_deg"] = _in_degrees(_leaf(name).lower(), array)
            elif vocabulary.mentions_time(bare) or (vocabulary.may_name_time(bare) and is_axis(array)):
                per_frame["time_s"] = array * (vocabulary.seconds_per(unit) or 1.0)
    counts = {len(array) for array in per_frame.values()}
    if len(counts) != 1:
        return None
    count = counts.pop()
    fitting = {name: matrix for name, matrix in matrices.items() if count in matrix.shape}
    chosen = _choose(fitting, settings, options)
    name, matrix = next(iter(chosen.items()))
    matrix = np.moveaxis(matrix, matrix.shape.index(count), 0)
    if max(matrix.shape[1:]) <= USUAL_CHANNELS or matrix.ndim > 3:
        return None
    lines = [matrix] if matrix.ndim == 2 else np.moveaxis(matrix, 1 + int(np.argmin(matrix.shape[1:])), 0)
    unit = next(iter(_stated(chosen, settings).units), None) or vocabulary.split_unit(name)[1]
    signals = [Signal(channel_name(index), line, unit) for index, line in enumerate(lines)]
    mains_hz = next((value for key, value in settings.items() if _MAINS_NAME.fullmatch(_leaf(key))), None)
    details = Details(mains_hz=mains_hz if isinstance(mains_hz, float) and 0 < mains_hz <= 1000 else None)
    return pulse_set(signals, _one_rate(chosen, settings, options), options, details=details, **per_frame)


def _in_degrees(name: str, phases: NDArray[Any]) -> NDArray[Any]:
    """Return phases that are in degrees, radians or cycles, as their name or else their range says."""
    most = np.nanmax(np.abs(phases))
    if "deg" in name or (most > 2 * np.pi and "rad" not in name):
        return phases
    return np.asarray(phases * (180 / np.pi if most > 1 or "rad" in name else 360.0))


def _sorted_out(variables: Mapping[str, Any]) -> tuple[Arrays, dict[str, float | str]]:
    arrays: Arrays = {}
    settings: dict[str, float | str] = {}
    for name, value in variables.items():
        array = np.squeeze(value)
        if array.size == 1 and array.dtype.kind in "iuf":
            settings[name] = float(array)
        elif _is_repeated_rate(name, array):
            settings[name] = float(array.flat[0])
        elif array.size == 1 and array.dtype.kind == "U":
            settings[name] = str(array)
        elif array.ndim == 1 and array.size > 1 and array.dtype.kind in "Mm":
            arrays[f"{name} (ns)"] = (array - array[0]) / np.timedelta64(1, "ns")
        elif array.size > 1 and array.dtype.kind in "iufc":
            arrays[name] = array
    if any(array.size >= _MIN_SIGNAL_LENGTH for array in arrays.values()):
        short = [name for name, array in arrays.items() if array.size < _MIN_SIGNAL_LENGTH]
        kept = [name for name in short if _is_axis(name, arrays[name]) or _PHASE_NAME.fullmatch(_leaf(name))]
        arrays = {name: array for name, array in arrays.items() if name not in short or name in kept}
    return arrays, settings


def _is_repeated_rate(name: str, array: NDArray[Any]) -> bool:
    """Return whether the array is one sample rate, repeated for each channel or row."""
    is_named = array.size and array.dtype.kind in "iuf" and vocabulary.stated_rate(_leaf(name), 2.0)
    return bool(is_named and (array == array.flat[0]).all())


def _leaf(name: str) -> str:
    return name.rpartition(".")[2]


def _is_axis(name: str, array: NDArray[Any]) -> bool:
    bare, unit = vocabulary.split_unit(_leaf(name))
    if array.ndim != 1 or array.dtype.kind == "c":
        return False
    is_named = (
        vocabulary.may_name_time(bare) or vocabulary.names_frequency(bare) or vocabulary.seconds_per(unit)
    )
    if vocabulary.names_time(bare) or (vocabulary.mentions_time(bare) and is_ramp(array)):
        return True
    return bool(is_named and runs_one_way(array.astype(np.float64)))


def _beside(name: str, variables: Mapping[str, Any]) -> dict[str, Any]:
    """Return the variables, with those in the same structure as `name` first."""
    structure = name.rpartition(".")[0]
    return dict(sorted(variables.items(), key=lambda item: item[0].rpartition(".")[0] != structure))


def _rates(name: str, settings: Mapping[str, float | str]) -> dict[str, float]:
    """Return the rates that variables state, by variable: those in the array's structure, or else all."""
    rates = {}
    for key, value in settings.items():
        leaf = "dt" if _leaf(key) == "Ts" else re.sub(r"^\w+_(?=sampl)", "", _leaf(key))
        unit = settings.get(f"{key}_unit") or settings.get(f"{key}_units") or ""
        if isinstance(value, float) and (rate_hz := vocabulary.stated_rate(leaf, value, str(unit))):
            rates[key] = rate_hz
    structure = name.rpartition(".")[0]
    return {key: rate_hz for key, rate_hz in rates.items() if key.rpartition(".")[0] == structure} or rates


def _one_rate(chosen: Arrays, settings: Mapping[str, float | str], options: ReadOptions) -> float | None:
    """Return the rate that the variables agree on, or None. Raises `NeedsOption` if they disagree."""
    rates = {key: rate_hz for name in chosen for key, rate_hz in _rates(name, settings).items()}
    if not rates or max(rates.values()) < 1.001 * min(rates.values()):
        return next(iter(rates.values()), None)
    cause = f"Its variables {', '.join(list(rates)[:4])} give different sample rates."
    if len({key.rpartition(".")[0] for key in rates}) > 1 and len(chosen) > 1:
        choices = tuple(OptionChoice(name, name) for name in chosen)
        raise NeedsOption(cause, "array", _preview(chosen, settings), choices)
    if options.rate_hz is None:
        raise NeedsOption(cause, "rate_hz", _preview(chosen, settings))
    return None


def _stated(chosen: Arrays, all_settings: Mapping[str, float | str]) -> Stated:
    first_name, first = next(iter(chosen.items()))
    settings = _beside(first_name, all_settings)

    def texts(keys: str) -> list[str]:
        return [
            vocabulary.tidy_unit(value)
            for name, value in settings.items()
            if isinstance(value, str) and re.fullmatch(keys, _leaf(name), re.IGNORECASE)
        ][:1]

    axis_unit = next(iter(texts(vocabulary.AXIS_UNIT_KEYS)), None)
    # Beside a step such as YInc, integers are the converter's counts and not volts.
    are_counts = first.dtype.kind in "iu" and any(_STEP_NAME.fullmatch(_leaf(name)) for name in settings)
    units = () if are_counts else tuple(texts(vocabulary.UNIT_KEYS))
    return Stated(None, axis_unit, units, preview=_preview(chosen, settings))


def _choose(candidates: Arrays, settings: Mapping[str, float | str], options: ReadOptions) -> Arrays:
    if len(candidates) == 1:
        return candidates
    if options.array == ALL_ARRAYS and _fit_together(candidates):
        return candidates
    named = {name: candidates[name] for name in matching_names(list(candidates), options.array)}
    if len(named) == 1 or (named and _fit_together(named)):
        return named
    if _fit_together(candidates) and all(_CHANNEL_NAME.fullmatch(name) for name in candidates):
        return candidates
    choices = [OptionChoice(name, f"{name} ({_shape(array)})") for name, array in candidates.items()][
        :_MAX_CHOICES
    ]
    if _fit_together(candidates):
        choices.append(OptionChoice(ALL_ARRAYS, "All of them, as the channels of one recording"))
    cause = f"It holds {len(candidates)} arrays that could be the signal."
    if options.array:
        cause += f" {options.array!r} is not one of them." if not named else " Those named differ in shape."
    raise NeedsOption(cause, "array", _preview(candidates, settings), tuple(choices))


def matching_names(names: list[str], answer: str | None) -> list[str]:
    """Return the names that an answer means: it is a name, a list with commas, or a pattern with *.

    Loggers number their variables by file, as in X118_DE_time, so one answer also serves the next number.
    """
    if answer is None or answer in names:
        return [answer] if answer else []
    matched: dict[str, None] = {}
    for wanted in (piece.strip().casefold() for piece in answer.split(",")):
        found = [name for name in names if fnmatch.fnmatchcase(name.casefold(), wanted)]
        renumbered = [name for name in names if _unnumbered(name.casefold()) == _unnumbered(wanted)]
        if not found and len(renumbered) != 1:
            return []
        matched |= dict.fromkeys(found or renumbered)
    return list(matched)


def _unnumbered(name: str) -> str:
    return re.sub(r"\d{3,}", "#", name)


def _fit_together(arrays: Arrays) -> bool:
    shapes = {array.shape for array in arrays.values()}
    return len(shapes) == 1 and len(shapes.pop()) == 1


def _shape(array: NDArray[Any]) -> str:
    return " × ".join(f"{side:,}" for side in array.shape) + f" {array.dtype.name}"


def _preview(arrays: Arrays, settings: Mapping[str, float | str]) -> str:
    lines = [
        f"{name}: {_shape(array)}: {' '.join(preview_of([array.flat[:4].real]).split())} …"
        for name, array in list(arrays.items())[:8]
    ]
    return "\n".join(lines + [f"{name} = {value}"[:80] for name, value in list(settings.items())[:8]])
