"""Formats stored UTC timestamps for Gradio's tabs and the command line."""

from datetime import datetime


def format_local_time(timestamp: str) -> str:
    """Format an ISO 8601 `timestamp` in the server's time zone, such as "08 Jan 14:05"."""
    return f"{datetime.fromisoformat(timestamp).astimezone():%d %b %H:%M}"
