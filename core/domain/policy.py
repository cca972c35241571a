"""A team's review policy. Its field names are stored JSON keys."""

from typing import Annotated

from memedesk.core.domain.known_names import MAX_PUBLIC_FIGURES, PUBLIC_FIGURES
from pydantic import BaseModel, Field, StringConstraints

Code = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]


class Policy(BaseModel, frozen=True):
    version: int | None = None  # None until a lead has saved a policy
    guidelines: str = Field(default="", max_length=20_000)
    reasons: list[Code] = Field(default=[], max_length=50)
    actions: list[Code] = Field(default=["keep", "restrict", "remove"], max_length=50)
    second_review_percent: float = Field(default=0, ge=0, le=100)
    lease_minutes: float = Field(default=5, ge=1, le=24 * 60)
    blind: bool = False
    figures: list[Code] = Field(default=[*PUBLIC_FIGURES], max_length=MAX_PUBLIC_FIGURES)
