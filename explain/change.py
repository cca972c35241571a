"""The edits that a counterfactual applies to a meme."""

from dataclasses import dataclass
from typing import Annotated

from memedesk.core.domain.meme import MAX_NAME_LENGTH, MAX_TEXT_LENGTH
from pydantic import Field

Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]
Fraction = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True)
class Change:
    """The edits for `what_if`. A field at its default changes nothing."""

    text: Text | None = None
    caption: Text | None = None
    swap: tuple[Name, Name] | None = None  # a name and its replacement
    # Regions to fill with grey: left, top, right and bottom, as fractions of the image's size.
    masks: Annotated[tuple[tuple[Fraction, Fraction, Fraction, Fraction], ...], Field(max_length=50)] = ()
    dropped: Annotated[tuple[Name, ...], Field(max_length=50)] = ()  # concepts to exclude from the graph
