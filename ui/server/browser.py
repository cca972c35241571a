"""Opens the page in the user's browser."""

import os
import sys
import threading
import webbrowser
from html import escape
from pathlib import Path


def has_display() -> bool:
    """Return whether stdout is a terminal and, on Linux, an X11 or Wayland display is set."""
    return sys.stdout.isatty() and (
        sys.platform != "linux" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ))
    )


def open_browser(url: str, private_directory: Path) -> None:
    """Every user can read a process's arguments, so a `url` with a token is passed in a redirect file."""
    if "?token=" in url:
        redirect_file = private_directory / "open.html"
        redirect_file.touch(mode=0o600)
        redirect_file.write_text(
            f'<!doctype html><meta charset="utf-8"><meta http-equiv="refresh" content="0;url={escape(url)}">'
            f'<title>MemeDesk</title><a href="{escape(url)}">Open MemeDesk</a>',
            "utf-8",
        )
        url = redirect_file.as_uri()
    threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
