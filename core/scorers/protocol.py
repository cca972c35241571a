"""The interface between `Analyzer` and a model that scores harm."""

from dataclasses import dataclass
from typing import Any, Protocol

from memedesk.core.domain.meme import HarmPrediction
from memedesk.core.encoders.meme_batch import MemeBatch
from memedesk.core.knowledge.graph import KnowledgeGraph


@dataclass(frozen=True)
class HarmScore:
    """A scorer's output for one meme."""

    harm: HarmPrediction
    is_out_of_distribution: bool = False
    # Whatever the scorer's attribution target needs. `Analysis.harm_input` carries it unread.
    harm_input: Any = None


class HarmScorer(Protocol):
    """A harm model. Pass one to `Analyzer` in place of KID-VLM.

    Attribution is optional. A scorer has it once a target is registered for its class with
    `memedesk.explain.targets.create_harm_target`; otherwise its verdicts get an empty explanation.
    """

    @property
    def name(self) -> str: ...

    @property
    def version(self) -> str:
        """An identifier that changes whenever the scores can change."""
        ...

    def score_batch(self, batch: MemeBatch, graph: KnowledgeGraph) -> list[HarmScore]:
        """Return one score per meme, in order. Called without gradients, possibly from several threads.

        Raises:
            UnavailableError: The scorer cannot score any meme at present.
        """
        ...
