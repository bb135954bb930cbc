"""The flags of every command that reads or imports signal files."""

import functools
import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from emilab.core.errors import EmilabError
from emilab.core.profile import PROFILES
from emilab.formats.options import OPTIONS, ReadOptions
from emilab.workflows.importing.settings import ImportSettings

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
    "first_line": ("N", "The line on which the samples start, where a text file leaves that in doubt."),
    "encoding": ("NAME", "The code page of text that is not Unicode, such as"),
    "unit": ("UNIT", "The samples' unit, where a file's own is not understood:"),
    "level_unit": ("UNIT", "The unit of a scan's levels, where it states none:"),
    "axis_unit": ("UNIT", "What the first column holds, where a table could be a scan or a waveform:"),
    "gaps": ("RULE", "Bridge missing samples with a straight line instead of refusing the file:"),
    "metadata": ("TABLE", "The metadata table of a Kaggle VSB file, if it does not lie beside it."),
}


ReferenceOption = Annotated[
    str, typer.Option(metavar="CHANNEL", help="The mains voltage's channel: its name, or number from 0.")
]
PatternOption = Annotated[
    str,
    typer.Option(
        metavar="TEXT",
        help="Details from the names, such as '{site}/{asset}_{time}'. Also {point}, {sensor}, {tuned}, "
        "{label}, * for any text, and {phase} to join one file for each phase.",
    ),
]
Command = Callable[..., None]


def with_read_options(command: Command) -> Command:
    """Replace a command's parameter `options: ReadOptions` by the flags, and pass it their answers."""
    return _with_flags(command, "options", _read_options, [_flag(name) for name in OPTIONS])


def with_import_options(command: Command) -> Command:
    """Replace a command's parameter `settings: ImportSettings` by the flags of `add`, and pass it their answers."""
    flags = [flag for flag in _parameters(_import_settings) if flag.name != "options"]
    flags += map(_flag, OPTIONS)
    return _with_flags(command, "settings", _import_settings, flags)


def _read_options(**answers: str | None) -> ReadOptions:
    options = ReadOptions()
    for name, answer in answers.items():
        options = options if answer is None else options.answered(name, answer)
    return options


def _import_settings(
    *,
    profile: Annotated[str, typer.Option(metavar="P", help="emi or line. Guessed unless given.")] = "",
    labels: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="TABLE", help="A table of labels or details, a label track, or a folder of tracks."
        ),
    ] = None,
    labels_from_folders: Annotated[
        bool, typer.Option("--labels-from-folders", help="Take each file's class from its folder's name.")
    ] = False,
    new_classes: Annotated[
        bool, typer.Option("--new-classes", help="Add classes that the project lacks.")
    ] = False,
    expert: Annotated[str, typer.Option(metavar="NAME", help="Whose labels, where rows do not say.")] = "",
    pattern: PatternOption = "",
    reference: ReferenceOption = "",
    **options: str | None,
) -> ImportSettings:
    known = next((known for known in PROFILES if known == profile.casefold()), None)
    if profile and not known:
        raise EmilabError(f"There is no profile “{profile}”. Give one of: {', '.join(PROFILES)}.")
    read, tables = _read_options(**options), tuple(labels or ())
    return ImportSettings(
        read, known, pattern, reference, labels_from_folders, expert.strip(), tables, new_classes
    )


def _with_flags(
    command: Command, name: str, gather: Callable[..., object], flags: list[inspect.Parameter]
) -> Command:
    @functools.wraps(command)
    def with_flags(**arguments: Any) -> None:
        gathered = gather(**{flag.name: arguments.pop(flag.name) for flag in flags})
        command(**arguments, **{name: gathered})

    parameters = [parameter for parameter in _parameters(command) if parameter.name != name] + flags
    with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_flags


def _parameters(function: Callable[..., object]) -> Iterable[inspect.Parameter]:
    return inspect.signature(function, eval_str=True).parameters.values()


def _flag(name: str) -> inspect.Parameter:
    option = OPTIONS[name]
    placeholder, text = _HELP[name]
    if option.choices:
        text += f" {', '.join(choice.value for choice in option.choices)}."
    flag = typer.Option(option.flag, metavar=placeholder, help=text)
    annotation = Annotated[str | None, flag]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
