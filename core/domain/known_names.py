"""The entity names that a team has configured."""

from collections.abc import Sequence
from dataclasses import dataclass

from memedesk.assets import ASSETS

MAX_PUBLIC_FIGURES = 500
PUBLIC_FIGURES = tuple((ASSETS / "public-figures.txt").read_text("utf-8").splitlines())


@dataclass(frozen=True)
class KnownNames:
    figures: Sequence[str] = PUBLIC_FIGURES  # the only public figures that are matched in images
    added: Sequence[str] = ()  # entity names that are extracted from any text or caption containing them
