"""The value types that every layer shares."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from memedesk.core.domain.enums import EntityRole, Intensity, Target, Verdict

# By class index.
VERDICTS, INTENSITIES, TARGETS, ROLES = tuple(Verdict), tuple(Intensity), tuple(Target), tuple(EntityRole)

MAX_TEXT_LENGTH = 10_000
MAX_NAME_LENGTH = 200
MAX_ENTITIES = 50
IMPORTED_CAPTIONER, CORRECTED_CAPTIONER = "given with the meme", "corrected by a person"
# Appended to `model` in a provisional prediction, which has no roles and no explanation.
PROVISIONAL_SUFFIX = " (provisional)"


def normalize_entity_name(name: str) -> str:
    """Return the key under which two spellings are the same entity. Workspaces store these keys."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


@dataclass(frozen=True)
class Meme:
    """The input of an analysis, which infers the text, caption and entities where they are None."""

    image: Path | str | None = None
    text: str | None = None
    caption: str | None = None
    entities: Sequence[str] | None = None
    captioner: str = IMPORTED_CAPTIONER


@dataclass(frozen=True)
class Labels:
    """A meme's labels from one source. None, or an absent entity, means unlabelled."""

    harm: Verdict | None = None
    intensity: Intensity | None = None
    target: Target | None = None
    roles: dict[str, EntityRole] = field(default_factory=dict)


@dataclass(frozen=True)
class HarmPrediction:
    """Intensity and target are None for a meme that is not harmful."""

    label: Verdict
    probability: float
    intensity: Intensity | None
    target: Target | None


@dataclass(frozen=True)
class EntityPrediction:
    name: str
    role: EntityRole
    probabilities: dict[EntityRole, float]


@dataclass(frozen=True)
class Prediction:
    """The models' output for one meme. Field names are stored JSON keys.

    `captioner`, `graph` and `model` identify what produced it. `unfamiliar` means that the meme is out of
    distribution or not in English.
    """

    text: str
    caption: str
    captioner: str | None
    graph: str
    model: str
    unfamiliar: bool
    harm: HarmPrediction
    entities: list[EntityPrediction]
    pictured: str | None = None  # the listed public figure that the image shows

    @property
    def provisional(self) -> bool:
        return self.model.endswith(PROVISIONAL_SUFFIX)

    @property
    def labels(self) -> Labels:
        roles = {entity.name: entity.role for entity in self.entities}
        return Labels(self.harm.label, self.harm.intensity, self.harm.target, roles)
