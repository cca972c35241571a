"""The model outputs that an attribution method can explain."""

from functools import singledispatch

from memedesk.core.analyzer import Analysis
from memedesk.core.scorers.kidvlm.scorer import KidVlmScorer
from memedesk.core.scorers.protocol import HarmScorer
from memedesk.explain.targets.base import AttributionTarget
from memedesk.explain.targets.kidvlm import KidVlmTarget


@singledispatch
def create_harm_target(scorer: HarmScorer, analysis: Analysis) -> AttributionTarget | None:
    """Return the target for the verdict that `scorer` gave, or None if its class has none registered."""
    return None


create_harm_target.register(KidVlmScorer, KidVlmTarget)
