"""A notice on the desktop, through the system's own program for that."""

import html
import os
import subprocess
import sys
import threading
from contextlib import suppress

_APPLE_SCRIPT = 'display notification (system attribute "NOTICE") with title (system attribute "TITLE")'
_POWERSHELL = (
    "Add-Type -AssemblyName System.Windows.Forms; $icon = New-Object Windows.Forms.NotifyIcon; "
    "$icon.Icon = [Drawing.SystemIcons]::Warning; $icon.Visible = $true; "
    "$icon.ShowBalloonTip(20000, $env:TITLE, $env:NOTICE, 'Warning'); Start-Sleep 20; $icon.Dispose()"
)


def desktop_notice(title: str, text: str) -> None:
    """Return at once. A computer with no desktop shows nothing."""
    command = {
        "darwin": ["osascript", "-e", _APPLE_SCRIPT],
        "win32": ["powershell", "-NoProfile", "-Command", _POWERSHELL],
    }.get(sys.platform, ["notify-send", "--urgency=critical", "--", title, html.escape(text, quote=False)])
    with suppress(OSError, ValueError):
        process = subprocess.Popen(
            command,
            env=os.environ | {"TITLE": title, "NOTICE": text},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        threading.Thread(target=process.wait, daemon=True).start()
