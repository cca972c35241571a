"""KID-VLM as a `HarmScorer`."""

from pathlib import Path

from memedesk.core.encoders.meme_batch import MemeBatch
from memedesk.core.encoders.pool import EncoderPool
from memedesk.core.knowledge.graph import KnowledgeGraph
from memedesk.core.progress import ProgressCallback, ignore_progress
from memedesk.core.runtime.hardware import convert_embeddings_to_half, get_device
from memedesk.core.runtime.hub import fetch_model
from memedesk.core.scorers.kidvlm.encoder import HarmEncoder
from memedesk.core.scorers.kidvlm.hostility import HostilityClassifier
from memedesk.core.scorers.kidvlm.inputs import HarmBatch
from memedesk.core.scorers.kidvlm.model import KidVlm
from memedesk.core.scorers.protocol import HarmScore


def read_similarity_encoder(weights: Path) -> str:
    """Return the name of the CLIP model whose embeddings a workspace stores, and retraining reuses."""
    return KidVlm.read_config(weights).clip


class KidVlmScorer:
    """Loads the `harm` and `hostility` parts of `weights`, and takes their encoders from `encoders`."""

    name = "KID-VLM"

    def __init__(
        self, weights: Path, encoders: EncoderPool, on_progress: ProgressCallback = ignore_progress
    ) -> None:
        fetch_model(HostilityClassifier.read_config(weights).backbone.name, on_progress)
        on_progress("Loading the trained models", 0, 0)
        self.model, classifier = KidVlm.load(weights), HostilityClassifier.load(weights)
        convert_embeddings_to_half(classifier)
        self.version = f"{self.model.version}-{classifier.version}"
        config = self.model.config
        self.encoder = HarmEncoder(
            config, encoders.load_clip(config.clip), encoders.load_embedder(config.embedder), classifier
        )

    def score_batch(self, batch: MemeBatch, graph: KnowledgeGraph) -> list[HarmScore]:
        """Return each meme's score, whose `harm_input` is a `HarmInput`."""
        clip = self.encoder.clip
        inputs = self.encoder.assemble_inputs(
            batch.embed_images(clip), batch.embed_texts(clip), batch.texts, batch.captions, graph
        )
        harm_batch = HarmBatch.from_inputs(inputs, get_device())
        verdicts = self.model.decode_verdicts(self.model(harm_batch))
        is_outlier = self.model.is_out_of_distribution(harm_batch.image).tolist()
        return [HarmScore(*fields) for fields in zip(verdicts, is_outlier, inputs, strict=True)]
