"""Putting names in the order that people expect."""

import re

_DIGITS = re.compile(r"\d+")


def natural_key(name: str) -> str:
    """Sorts a2 before A10."""
    return _DIGITS.sub(_padded, name.casefold())


def _padded(digits: re.Match[str]) -> str:
    return digits[0].zfill(20)
