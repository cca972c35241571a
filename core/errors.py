"""Errors whose messages are shown to users."""

from collections.abc import Iterable, Mapping
from typing import Any


class MemeDeskError(Exception):
    """Its message is displayed verbatim, so it names the cause and any remedy."""


class NotFoundError(MemeDeskError):
    """The requested object does not exist, or is quarantined or purged."""


class UnavailableError(MemeDeskError):
    """A model, graph or server is unavailable. No meme caused that, and a retry may succeed."""


def format_validation_errors(errors: Iterable[Mapping[str, Any]]) -> str:
    """Return Pydantic's `ValidationError.errors()` as `field.path: message`, joined by semicolons."""
    return "; ".join(f"{'.'.join(map(str, error['loc']))}: {error['msg']}" for error in errors)
