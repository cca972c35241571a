"""Which listed public figure an image shows. Nobody who is not on the list is ever named."""

from collections.abc import Sequence
from pathlib import Path

import torch
from memedesk.assets import ASSETS
from memedesk.core.encoders.clip import ClipEncoder
from memedesk.core.roles.config import VectorConfig
from memedesk.core.roles.names import canonicalize_name
from memedesk.core.runtime.cache import DiskCache
from memedesk.core.runtime.model_references import pin_reference
from torch import Tensor
from torch.nn.functional import normalize

NAME_PROMPTS = ("{}", "a photo of {}.", "the face of {}.")
# A name alone also matches anyone who looks similar: "Michelle Obama" matches most images of black women.
GENERIC_PERSON_PROMPTS = [
    f"a photo of a {kind}." for kind in (ASSETS / "kinds-of-people.txt").read_text("utf-8").splitlines()
]


class PublicFigureMatcher:
    """Matches image embeddings from `clip` against text prompts for each name, zero-shot."""

    def __init__(self, clip: ClipEncoder, cache_directory: Path) -> None:
        self.clip, self.prompt_cache = (
            clip,
            DiskCache(cache_directory / "features", "figures", pin_reference(clip.name)),
        )
        self.directions: dict[str, Tensor] = {}

    def _embed_prompts(self, prompts: list[str]) -> Tensor:
        rows = self.prompt_cache.get_or_compute_arrays(
            prompts, lambda batch: self.clip.encode_texts(batch).numpy(force=True), 32
        )
        return torch.from_numpy(rows).float()

    def _fit_directions(self, names: list[str]) -> None:
        """Store each name's residual after a ridge regression on `GENERIC_PERSON_PROMPTS`."""
        prompts = [prompt.format(name).lower() for name in names for prompt in NAME_PROMPTS]
        embeddings = normalize(self._embed_prompts(prompts).unflatten(0, (-1, len(NAME_PROMPTS))).mean(dim=1))
        generic = self._embed_prompts(GENERIC_PERSON_PROMPTS)
        embeddings, generic = embeddings - generic.mean(dim=0), generic - generic.mean(dim=0)
        explained = (
            embeddings
            @ generic.T
            @ torch.linalg.solve(generic @ generic.T + torch.eye(len(generic)), generic)
        )
        self.directions.update(zip(names, normalize(embeddings - explained), strict=True))

    def find_nearest_figure(self, image: Tensor, public_figures: Sequence[str]) -> tuple[str, float]:
        """Return the public figure nearest to the embedding `image`, [width], and the similarity."""
        if new_names := [name for name in public_figures if name not in self.directions]:
            self._fit_directions(new_names)
        similarity, best = (
            torch.stack([self.directions[name] for name in public_figures]) @ image.cpu()
        ).max(dim=0)
        return public_figures[int(best)], float(similarity)

    def match_figure(
        self, image: Tensor | None, public_figures: Sequence[str], config: VectorConfig
    ) -> str | None:
        """Return the nearest public figure's canonical name if it reaches its threshold in `config`."""
        if (
            image is None
            or not public_figures
            or (config.least_match is None and not config.own_least_matches)
        ):
            return None
        name, similarity = self.find_nearest_figure(image, public_figures)
        threshold = config.own_least_matches.get(canonicalize_name(name), config.least_match)
        return canonicalize_name(name) if threshold is not None and similarity >= threshold else None
