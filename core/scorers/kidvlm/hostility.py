"""A text-only classifier, trained on other data: HarMeme has few explicitly hateful or friendly texts."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from memedesk.core.encoders.backbone import Backbone, BackboneConfig
from memedesk.core.text.words import split_words
from memedesk.core.weights.component import TrainedComponent
from torch import Tensor, nn

# The two logits: the text is hostile; and it is literal, so that it needs no image to be understood.
HOSTILE_LOGIT, LITERAL_LOGIT = 0, 1


@dataclass(frozen=True)
class HostilityConfig:
    backbone: BackboneConfig = field(default_factory=BackboneConfig)
    max_tokens: int = 128
    # Appended to the text, so that a backbone pretrained on entailment starts as a zero-shot classifier.
    hypothesis: str = ""


class HostilityClassifier(TrainedComponent):
    part, config_type = "hostility", HostilityConfig

    def __init__(self, config: HostilityConfig) -> None:
        super().__init__(config)
        self.backbone = Backbone(config.backbone)
        self.head = nn.Linear(self.backbone.width, 2)
        separator = self.backbone.tokenizer.sep_token_id
        hypothesis = self.backbone.tokenize(split_words(config.hypothesis), config.max_tokens)[0]
        self.suffix_ids = [separator, *hypothesis, separator] if hypothesis else [separator]

    def tokenize(self, text: str) -> tuple[list[int], list[int]]:
        """Return the token ids, and the word index of each token of `text`."""
        ids, word_indices = self.backbone.tokenize(split_words(text), self.config.max_tokens)
        return [self.backbone.tokenizer.cls_token_id, *ids, *self.suffix_ids], word_indices

    def tokenize_batch(self, texts: Sequence[str]) -> Tensor:
        """Return padded token ids on the model's device, [texts, tokens]."""
        return self.backbone.pad_sequences([self.tokenize(text)[0] for text in texts]).to(
            self.head.weight.device
        )

    def forward(self, ids: Tensor) -> Tensor:
        """Map `ids`, [texts, tokens], to logits, [texts, 2]: `HOSTILE_LOGIT` and `LITERAL_LOGIT`."""
        mask = self.backbone.build_attention_mask(ids).unsqueeze(-1)
        pooled = (self.backbone(ids) * mask).sum(1) / mask.sum(1)
        return self.head(pooled)  # [texts, 2]

    def classify_texts(self, texts: Sequence[str]) -> Tensor:
        """Return [texts, 2], indexed by `HOSTILE_LOGIT` and `LITERAL_LOGIT`."""
        return self(self.tokenize_batch(texts))
