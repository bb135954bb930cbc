"""The flags of every command that reads signal files."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from emilab.formats.options import OPTIONS, ReadOptions

_HELP = {
    "rate_hz": ("HZ", "The sample rate of files that hold none, such as 24000 or 40MHz."),
    "prps_hz": ("HZ", "Read a matrix as mains cycles at HZ in rows, and phase bins from 0° in columns."),
    "array": ("NAME", "The array, sheet or column to read, where a file holds several."),
    "layout": ("LAYOUT", "How the signals lie in a table or matrix:"),
    "number_type": ("TYPE", "How a raw binary file stores each sample:"),
    "channel_count": (
        "N",
        "How many channels take turns in a raw binary file, or with --prps its phase bins.",
    ),
    "decimal": ("MARK", "The decimal mark, where a text file can be read both ways:"),
    "encoding": ("NAME", "The code page of text that is not Unicode, such as"),
    "unit": ("UNIT", "The samples' unit, where a file's own is not understood:"),
    "level_unit": ("UNIT", "The unit of a scan's levels, where it states none:"),
    "axis_unit": ("UNIT", "What the first column holds, where a table could be a scan or a waveform:"),
    "gaps": ("RULE", "Bridge missing samples with a straight line instead of refusing the file:"),
    "metadata": ("TABLE", "The metadata table of a Kaggle VSB file, if it does not lie beside it."),
}


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's parameter `options: ReadOptions` by the flags, and pass it their answers.

    Write it as `@with_read_options` above `def info(file: Path, options: ReadOptions, ...)`.
    """

    @functools.wraps(command)
    def with_flags(**arguments: Any) -> None:
        options = ReadOptions()
        for name in OPTIONS:
            if (answer := arguments.pop(name)) is not None:
                options = options.answered(name, answer)
        command(**arguments, options=options)

    own = inspect.signature(command, eval_str=True).parameters.values()
    parameters = [parameter for parameter in own if parameter.name != "options"]
    parameters += [_flag(name) for name in OPTIONS]
    with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_flags


def _flag(name: str) -> inspect.Parameter:
    option = OPTIONS[name]
    placeholder, text = _HELP[name]
    if option.choices:
        text += f" {', '.join(choice.value for choice in option.choices)}."
    flag = typer.Option(option.flag, metavar=placeholder, help=text)
    annotation = Annotated[str | None, flag]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
