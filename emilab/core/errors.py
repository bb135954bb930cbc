"""Errors that are meant for a user."""

from collections.abc import Iterator
from contextlib import contextmanager


class EmilabError(Exception):
    """Base of every error meant for a user. Its text names the cause and, where there is one, the fix."""


class Cancelled(EmilabError):
    """The user stopped the work."""

    def __init__(self, message: str = "Cancelled.") -> None:
        super().__init__(message)


@contextmanager
def explain_os_error(attempt: str) -> Iterator[None]:
    """Turn a full disk, a read-only folder and their like into "Could not <attempt>: <cause>."."""
    try:
        yield
    except OSError as error:
        raise EmilabError(f"Could not {attempt}: {error.strerror or error}.") from error
