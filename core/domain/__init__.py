"""Value types and pure rules that every layer shares. No torch and no SQL."""

from memedesk.core.domain.meme import Labels, Meme, Prediction
from memedesk.core.domain.policy import Policy
from memedesk.core.domain.principal import Principal

__all__ = ["Labels", "Meme", "Policy", "Prediction", "Principal"]
