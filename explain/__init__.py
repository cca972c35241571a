"""Explanations of predictions. torch is imported only on first access to a name that needs it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from memedesk.explain.change import Change
from memedesk.explain.summary import why

if TYPE_CHECKING:
    from memedesk.explain.attributor import Attributor, explain
    from memedesk.explain.counterfactuals import what_if

__all__ = ["Attributor", "Change", "explain", "what_if", "why"]
_LAZY_MODULES = {"Attributor": "attributor", "explain": "attributor", "what_if": "counterfactuals"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_MODULES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_LAZY_MODULES[name]}"), name)
