"""The command line."""

# Each is the function of that name in the module of that name.
COMMANDS = (
    "add",
    "evaluate",
    "classify",
    "pulses",
    "export",
    "info",
    "merge",
    "assets",
    "report",
    "scan",
    "simulate",
    "watch",
)
