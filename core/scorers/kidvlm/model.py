"""KID-VLM as served: an ensemble of the paper's network, a probe, and a gated hostility logit."""

import math
from collections.abc import Sequence
from typing import NamedTuple, cast

import torch
from memedesk.core.domain.enums import Verdict
from memedesk.core.domain.meme import INTENSITIES, TARGETS, HarmPrediction
from memedesk.core.scorers.kidvlm.config import KidVlmConfig
from memedesk.core.scorers.kidvlm.hostility import HOSTILE_LOGIT, LITERAL_LOGIT
from memedesk.core.scorers.kidvlm.inputs import HarmBatch
from memedesk.core.scorers.kidvlm.network import StudentNetwork, StudentOutput
from memedesk.core.scorers.kidvlm.probe import Probe
from memedesk.core.weights.component import TrainedComponent
from torch import Tensor, nn

FEATURE_SCALE = 8
REFERENCE_IMAGE_COUNT = 256


class HarmOutput(NamedTuple):
    """The calibrated harm logit, and each member's outputs, on which training computes its losses."""

    harm: Tensor  # [memes]
    member_logits: Tensor  # [memes, members], before calibration
    network_logits: Tensor  # [memes, members], of the network alone
    intensity: Tensor  # [memes, members, 2]
    target: Tensor  # [memes, members, 4]
    caption: Tensor  # [memes, members, embedder width]


class KidVlm(TrainedComponent):
    """The trained part of the harm scorer. Buffer names are stored tensor names; see their comments."""

    part, config_type = "harm", KidVlmConfig
    text_trust: Tensor
    shares: Tensor
    prior_shift: Tensor
    floors: Tensor
    picture_trust: Tensor
    centres: Tensor
    calibration: Tensor
    threshold: Tensor
    typical: Tensor
    least_likeness: Tensor

    def __init__(self, config: KidVlmConfig) -> None:
        super().__init__(config)
        self.members = nn.ModuleList(StudentNetwork(config) for _ in range(config.members))
        self.probe = Probe(config.clip_width, config.embedder_width, config.landmarks)
        # Constants that are saved with the weights. First, the mixing weights of network and probe.
        self.register_buffer("shares", torch.tensor([0.4, 0.6] if config.probe else [1.0, 0.0]))
        # Shifts the hostility logit from its training prior of one half to a prior of one quarter.
        self.register_buffer("prior_shift", torch.tensor(-math.log(3)))
        # The gate's weight on LITERAL_LOGIT, and its bias: a text must be very literal to open it.
        self.register_buffer("text_trust", torch.tensor([1.0, -4.0]))
        # The minimum of the image's gate term, so that it never closes the gate; and the minimum
        # to which a friendly text lowers the logit, because the image may still be harmful.
        self.register_buffer("floors", torch.tensor([0.0, -1.0]))

        # Fitted outside the training loop, in order: a detector of text on a plain background
        # (weights and a bias), the towers' means, Platt scaling, the verdict's threshold, the
        # reference images, and the similarity below which an image is out of distribution.
        self.register_buffer("picture_trust", torch.zeros(config.clip_width + 1))
        self.register_buffer("centres", torch.zeros(2, config.clip_width))
        self.register_buffer("calibration", torch.tensor([1.0, 0.0]))
        self.register_buffer("threshold", torch.tensor(0.5))
        self.register_buffer("typical", torch.zeros(REFERENCE_IMAGE_COUNT, config.clip_width))
        self.register_buffer("least_likeness", torch.tensor(0.0))

    def encode_graphs(self, batch: HarmBatch) -> Tensor:
        """Return each member's vector for each working graph, [memes, members, width]."""
        empty, members = batch.image[:, :0], cast(Sequence[StudentNetwork], self.members)
        return torch.stack([member.knowledge(batch) if member.knowledge else empty for member in members], 1)

    def forward(
        self, batch: HarmBatch, probe_logits: Tensor | None = None, knowledge: Tensor | None = None
    ) -> HarmOutput:
        """Score `batch`.

        Args:
            probe_logits: In training, out-of-fold logits that replace the probe's, [memes].
            knowledge: A result of `encode_graphs` to reuse, as attribution does.
        """
        graphs = (self.encode_graphs(batch) if knowledge is None else knowledge).unbind(dim=1)
        # The unit vectors share a large mean, so their centred values are small.
        towers = (torch.stack([batch.image, batch.text], dim=1) - self.centres) * FEATURE_SCALE
        member_outputs = [member(towers, graph) for member, graph in zip(self.members, graphs, strict=True)]
        outputs = StudentOutput(*(torch.stack(rows, dim=1) for rows in zip(*member_outputs, strict=True)))
        probe: Tensor = (
            self.probe(batch.image, batch.sentence_embedding) if probe_logits is None else probe_logits
        )
        logits = self.shares[0] * outputs.evidence + self.shares[1] * probe[:, None]  # [memes, members]
        if self.config.reader:
            logits = self._mix_hostility(logits, outputs.gate, towers[:, 0], batch)
        harm = logits.mean(dim=1) * self.calibration[0] + self.calibration[1]
        return HarmOutput(harm, logits, outputs.evidence, outputs.intensity, outputs.target, outputs.caption)

    def _mix_hostility(self, logits: Tensor, gate_logits: Tensor, image: Tensor, batch: HarmBatch) -> Tensor:
        """Where the text is self-contained, move `logits` to its hostility, whoever it names."""
        hostile = batch.hostility_logits[:, HOSTILE_LOGIT, None] + self.prior_shift
        literal = batch.hostility_logits[:, LITERAL_LOGIT, None]
        text_card = (image @ self.picture_trust[:-1] + self.picture_trust[-1]).maximum(self.floors[0])
        gate = (
            gate_logits + text_card[:, None] + literal * self.text_trust[0] + self.text_trust[1]
        ).sigmoid()
        mixed = logits + gate * (hostile.maximum(logits.minimum(self.floors[1])) - logits)
        # Without an image only hostility counts, because the other models were trained with images.
        logits = torch.where(batch.image.any(dim=1, keepdim=True), mixed, hostile)
        return logits + (hostile - 1).relu()  # Explicit hate counts on any image.

    def decode_verdicts(self, output: HarmOutput) -> list[HarmPrediction]:
        """Apply the threshold, and select the intensity and target of each harmful meme."""
        intensities, targets = (logits.mean(1).argmax(1) for logits in (output.intensity, output.target))
        return [
            HarmPrediction(
                Verdict.HARMFUL,
                probability,
                INTENSITIES[intensity] if self.config.intensity else None,
                TARGETS[target] if self.config.target else None,
            )
            if probability >= self.threshold.item()
            else HarmPrediction(Verdict.NOT_HARMFUL, probability, None, None)
            for probability, intensity, target in zip(
                output.harm.sigmoid().tolist(), intensities, targets, strict=True
            )
        ]

    def compute_training_similarity(self, image: Tensor) -> Tensor:
        """Return the cosine of each row of `image` with its nearest reference image, [memes]."""
        return (image @ self.typical.T).amax(dim=1)

    def is_out_of_distribution(self, image: Tensor) -> Tensor:
        """Return whether each image is far from every reference image, [memes]. A missing one is not."""
        return image.any(dim=1) & (self.compute_training_similarity(image) < self.least_likeness)
