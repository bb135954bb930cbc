"""Keeping the terminal safe from users' text, and a command's files and output whole when it is stopped."""

import io
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO, cast

_AGAIN_AFTER_S = 0.01
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if chr(code) not in "\t\n"}


def escaped(text: str) -> str:
    """Return the text with its control characters spelled out, so that a terminal obeys none of them."""
    return text.translate(_CONTROLS)


class EscapingStream:
    """A text stream that writes to `raw` what `escaped` returns."""

    def __init__(self, raw: TextIO) -> None:
        self.raw = raw
        if isinstance(raw, io.TextIOWrapper):
            # A name that the terminal's code page lacks must not stop a command.
            raw.reconfigure(errors="backslashreplace")

    def write(self, text: str) -> int:
        return self.raw.write(escaped(text))

    def writelines(self, lines: Iterable[str]) -> None:
        self.raw.writelines(map(escaped, lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.raw, name)


@contextmanager
def shown_as_text() -> Iterator[None]:
    out, error = (cast(TextIO, EscapingStream(stream)) for stream in (sys.stdout, sys.stderr))
    with redirect_stdout(out), redirect_stderr(error):
        yield


@contextmanager
def ending_cleanly() -> Iterator[None]:
    """Let SIGTERM unwind the command as Ctrl+C does, which deletes drafts and closes a JSON list."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    stopped: list[SystemExit] = []

    def stop(number: int, _: object) -> None:
        stopped.append(SystemExit(128 + number))
        raise stopped[0]

    def ignored(what: sys.UnraisableHookArgs) -> None:
        # Python drops what is raised in a finaliser or in some calls from C, and the command would go on.
        if what.exc_value in stopped:
            threading.Timer(_AGAIN_AFTER_S, signal.raise_signal, [signal.SIGTERM]).start()
        else:
            usual_hook(what)

    before = signal.signal(signal.SIGTERM, stop)
    usual_hook, sys.unraisablehook = sys.unraisablehook, ignored
    try:
        yield
    except Exception:
        # NumPy and others turn whatever is raised inside some of their calls into an error of their own.
        if stopped:
            raise stopped[0] from None
        raise
    finally:
        # From here on SIGTERM ends the process at once, and would cut off what is still buffered.
        with suppress(OSError):
            sys.stdout.flush()
        sys.unraisablehook = usual_hook
        signal.signal(signal.SIGTERM, before)
