"""What a user may have to say about a signal file, and the errors that ask for it."""

import codecs
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from emilab.core.errors import EmilabError
from emilab.core.scan import Scan
from emilab.core.units import with_prefix

MIN_RATE_HZ = 1e-3
MAX_RATE_HZ = 1e13
_RATE_PREFIXES = {"": 1.0, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}


class OptionChoice(NamedTuple):
    value: str
    text: str


class Option(NamedTuple):
    """A field of `ReadOptions` as a user meets it. `kind` says how to ask for it."""

    flag: str
    question: str
    kind: Literal["rate", "count", "choice", "file"]
    choices: tuple[OptionChoice, ...] = ()


LAYOUTS = (
    OptionChoice("columns", "Each column is a channel"),
    OptionChoice("rows", "Each row is a channel"),
    OptionChoice("column-recordings", "Each column is a recording of its own"),
    OptionChoice("row-recordings", "Each row is a recording of its own"),
    OptionChoice("pulses", "Each row is one triggered pulse (a pulse set)"),
    OptionChoice("prps", "Each row is a mains cycle, and each column a phase bin from 0° (PRPS)"),
)
NUMBER_TYPES = (
    OptionChoice("int8", "8-bit integers"),
    OptionChoice("uint8", "8-bit integers without sign"),
    OptionChoice("int16", "16-bit integers"),
    OptionChoice("uint16", "16-bit integers without sign"),
    OptionChoice("int32", "32-bit integers"),
    OptionChoice("float32", "32-bit floating point"),
    OptionChoice("float64", "64-bit floating point"),
    OptionChoice("int16be", "16-bit integers, high byte first"),
    OptionChoice("uint16be", "16-bit integers without sign, high byte first"),
    OptionChoice("int32be", "32-bit integers, high byte first"),
    OptionChoice("float32be", "32-bit floating point, high byte first"),
    OptionChoice("float64be", "64-bit floating point, high byte first"),
)
DECIMAL_MARKS = (OptionChoice("point", "A point, as in 0.5"), OptionChoice("comma", "A comma, as in 0,5"))
GAP_RULES = (
    OptionChoice("fill", "Bridge each gap with a straight line, and say so in the recording's note"),
    OptionChoice("close-empty-rows", "Empty rows are mere spacing: leave them out"),
)

ENCODINGS = (
    OptionChoice("cp1252", "Western European (Windows-1252)"),
    OptionChoice("cp1250", "Central European (Windows-1250)"),
    OptionChoice("cp1251", "Cyrillic (Windows-1251)"),
    OptionChoice("cp1253", "Greek (Windows-1253)"),
    OptionChoice("cp1254", "Turkish (Windows-1254)"),
    OptionChoice("cp932", "Japanese (Shift JIS)"),
    OptionChoice("gbk", "Simplified Chinese (GBK)"),
    OptionChoice("cp950", "Traditional Chinese (Big5)"),
    OptionChoice("cp949", "Korean"),
    OptionChoice("cp850", "Western European (DOS)"),
    OptionChoice("mac_roman", "Western European (old Mac)"),
)


UNITS = (
    *(OptionChoice(unit.replace("µ", "u"), unit) for unit in ("V", "mV", "µV", "kV")),
    OptionChoice("other", "No voltage: keep it as it is written"),
)
LEVEL_UNITS = (
    *(OptionChoice(unit.replace("µ", "u"), unit) for unit in ("dBµV", "dBmV", "dBµA")),
    OptionChoice("dBm", "dBm, at 50 Ω"),
    OptionChoice("dB", "dB, relative to nothing known"),
)
AXIS_UNITS = (
    *(OptionChoice(unit, f"Frequency in {unit}") for unit in ("Hz", "kHz", "MHz", "GHz")),
    OptionChoice("time", "Time: it is a waveform"),
)

OPTIONS = {
    "rate_hz": Option("--rate", "What is the sample rate?", "rate"),
    "prps_hz": Option("--prps", "What is the mains frequency?", "rate"),
    "array": Option("--array", "Which part of the file holds the signal?", "choice"),
    "layout": Option("--layout", "How are the signals arranged?", "choice", LAYOUTS),
    "number_type": Option("--number-type", "How is each sample stored?", "choice", NUMBER_TYPES),
    "channel_count": Option("--channels", "How many channels take turns in the file?", "count"),
    "decimal": Option("--decimal", "Which is the decimal mark?", "choice", DECIMAL_MARKS),
    "first_line": Option("--first-line", "On which line do the samples start?", "count"),
    "encoding": Option("--encoding", "Which alphabet is it written in?", "choice", ENCODINGS),
    "unit": Option("--unit", "What is the unit of the samples?", "choice", UNITS),
    "level_unit": Option("--level-unit", "What is the unit of the levels?", "choice", LEVEL_UNITS),
    "axis_unit": Option("--axis-unit", "What does the first column hold?", "choice", AXIS_UNITS),
    "gaps": Option("--gaps", "What should be done with missing samples?", "choice", GAP_RULES),
    "metadata": Option("--metadata", "Which table says how the signals belong together?", "file"),
}


@dataclass(frozen=True)
class ReadOptions:
    """Answers for a batch of files. Each serves only the files that leave its question open."""

    rate_hz: float | None = None
    array: str | None = None
    layout: str | None = None
    number_type: str | None = None
    channel_count: int | None = None
    decimal: str | None = None
    gaps: str | None = None
    metadata: Path | None = None
    prps_hz: float | None = None
    encoding: str | None = None
    unit: str | None = None
    level_unit: str | None = None
    axis_unit: str | None = None
    first_line: int | None = None
    as_written: bool = False
    """For Python: each trigger is a recording, and a scan's levels may lack a unit."""

    def __post_init__(self) -> None:
        if self.rate_hz is not None and not MIN_RATE_HZ <= self.rate_hz <= MAX_RATE_HZ:
            limits = f"{with_prefix(MIN_RATE_HZ, 'Hz')} and {MAX_RATE_HZ / 1e9:,.0f} GHz"
            raise EmilabError(f"A sample rate must lie between {limits}, and {self.rate_hz:g} Hz does not.")
        if any(count is not None and count < 1 for count in (self.channel_count, self.first_line)):
            raise EmilabError("The number of channels, or of a line, must be 1 or more.")
        if self.prps_hz is not None and not 1 <= self.prps_hz <= 1000:
            raise EmilabError(f"Give the mains frequency, such as 50 or 60 Hz. {self.prps_hz:g} Hz is none.")
        try:
            codecs.lookup(self.encoding or "ascii")
        except LookupError as error:
            raise EmilabError(f"There is no code page “{self.encoding}”. Write it like cp1250.") from error
        for name, option in OPTIONS.items():
            allowed = [choice.value for choice in option.choices]
            if allowed and name != "encoding" and getattr(self, name) not in (None, *allowed):
                given = getattr(self, name)
                raise EmilabError(f"{option.flag} cannot be {given!r}. Give one of: {', '.join(allowed)}.")

    def answered(self, option: str, answer: str) -> ReadOptions:
        """Return the options with one more answer, given as a user typed or chose it."""
        kind = OPTIONS[option].kind
        value: Any = answer
        if kind == "rate":
            value = parse_rate(answer)
        elif option.endswith("unit"):
            value = answer.replace("µ", "u").replace("μ", "u")
        elif kind == "file":
            value = Path(answer)
        elif kind == "count":
            if not answer.strip().isdecimal():
                raise EmilabError(f"{answer!r} is not a whole number.")
            value = int(answer)
        return replace(self, **{option: value})


def parse_rate(text: str) -> float:
    """Return the hertz in "24000", "24 kHz", "1e6" or "40 MS/s"."""
    number = "".join(text.split())
    for unit in ("hz", "sa/s", "s/s", "sps"):
        if number.lower().endswith(unit):
            number = number[: -len(unit)]
            break
    prefix = number[-1:] if number[-1:] in _RATE_PREFIXES else ""
    try:
        rate_hz = float(number.removesuffix(prefix)) * _RATE_PREFIXES[prefix]
    except ValueError:
        rate_hz = math.nan
    if not 0 < rate_hz < math.inf:
        raise EmilabError(f"{text!r} is not a sample rate. Write it like 24000, 44.1 kHz or 40 MHz.")
    return rate_hz


class UnreadableFile(EmilabError):
    """`cause` is a sentence or two without the file's name, which the whole message starts with."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause
        self.path: Path | None = None

    def __str__(self) -> str:
        return f"{self.path.name}: {self.cause}" if self.path else self.cause


class HoldsScan(UnreadableFile):
    """The file was read, and holds this scan instead of a waveform."""

    def __init__(self, scan: Scan) -> None:
        super().__init__("It holds a spectrum (a scan), not a waveform. Add it to a project to see it.")
        self.scan = scan


class NeedsOption(UnreadableFile):
    """The file leaves a question open. Read it again with `options.answered(error.option, answer)`.

    A window shows `cause`, `preview`, `question` and `choices`. The whole message names the flag instead.
    """

    def __init__(
        self, cause: str, option: str, preview: str = "", choices: tuple[OptionChoice, ...] = ()
    ) -> None:
        super().__init__(cause)
        self.option = option
        self.preview = preview
        self.flag, self.question, self.kind, usual_choices = OPTIONS[option]
        # Only a reader that met empty rows offers to leave them out.
        self.choices = choices or (usual_choices[:1] if option == "gaps" else usual_choices)

    def __str__(self) -> str:
        values = [choice.value for choice in self.choices]
        if len(values) > 1:
            return f"{super().__str__()} Give {self.flag} with one of: {', '.join(values)}."
        if values:
            return f"{super().__str__()} Give {self.flag} {values[0]}."
        placeholder = {"rate": "HZ", "count": "N", "file": "TABLE"}.get(self.kind, "")
        return f"{super().__str__()} Give {self.flag} {placeholder}."
