"""The models and domain types. torch is imported only on first access to `Analyzer`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from memedesk.core.domain.known_names import KnownNames
from memedesk.core.domain.meme import Meme, Prediction
from memedesk.core.errors import MemeDeskError
from memedesk.core.runtime.telemetry import disable_telemetry
from memedesk.core.settings import Settings

if TYPE_CHECKING:
    from memedesk.core.analyzer import Analyzer

__all__ = ["Analyzer", "KnownNames", "Meme", "MemeDeskError", "Prediction", "Settings"]

disable_telemetry()


def __getattr__(name: str) -> Any:
    if name == "Analyzer":
        return import_module("memedesk.core.analyzer").Analyzer
    raise AttributeError(name)
