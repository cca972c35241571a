"""The `memedesk` command."""

from memedesk.ui.cli.app import main

__all__ = ["main"]
