"""What a user says of a watched folder."""

from typing import NamedTuple

from emilab.workflows.importing.settings import ImportSettings

PHASES, ALARM_AFTER = 3, 3


class WatchOptions(NamedTuple):
    """What is left at its default is as it was the last time."""

    settings: ImportSettings = ImportSettings()
    phases: int | None = None
    alarm_after: int | None = None
