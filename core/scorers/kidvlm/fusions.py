"""The paper's four fusions of the graph's vector with the student's. All tensors are [memes, width]."""

import torch
from torch import Tensor, nn

BILINEAR_RANK, LEVELS = 32, 3


class GatedFusion(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate = nn.Linear(2 * width, width)

    def forward(self, graph: Tensor, distilled: Tensor) -> Tensor:
        """Return an elementwise convex combination of the two inputs. All are [memes, width]."""
        gate = self.gate(torch.cat([graph, distilled], dim=1)).sigmoid()  # equation 5
        return gate * graph + (1 - gate) * distilled  # equation 4


class MultiplicativeFusion(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.map = nn.Linear(width, width)

    def forward(self, graph: Tensor, distilled: Tensor) -> Tensor:
        """Return the product of the inputs after a shared projection and tanh. All are [memes, width]."""
        return self.map(graph).tanh() * self.map(distilled).tanh()  # equation 12


class BilinearFusion(nn.Module):
    """One bilinear form per output, on projected inputs: at full width it would have width³ weights."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.graph_map, self.distilled_map = nn.Linear(width, BILINEAR_RANK), nn.Linear(width, BILINEAR_RANK)
        self.forms = nn.Linear(BILINEAR_RANK**2, width)

    def forward(self, graph: Tensor, distilled: Tensor) -> Tensor:
        """Map two [memes, width] inputs to [memes, width], through [memes, BILINEAR_RANK²] products."""
        pairs = self.graph_map(graph)[:, :, None] * self.distilled_map(distilled)[:, None]
        return self.forms(pairs.flatten(1))  # equation 10


class HierarchicalFusion(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.levels = nn.Linear(2 * width, LEVELS * width)
        self.attention = nn.Linear(width, 1)

    def forward(self, graph: Tensor, distilled: Tensor) -> Tensor:
        """Return the attention-weighted sum of `LEVELS` joint projections. All are [memes, width]."""
        levels = self.levels(torch.cat([graph, distilled], dim=1)).unflatten(1, (LEVELS, -1))
        return (self.attention(levels.tanh()).softmax(dim=1) * levels).sum(dim=1)  # equation 11


FUSIONS = {
    "gated": GatedFusion,
    "multiplicative": MultiplicativeFusion,
    "bilinear": BilinearFusion,
    "hierarchical": HierarchicalFusion,
}
