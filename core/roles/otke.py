"""Optimal transport kernel embedding (Mialon et al., 2021): pools a set onto a learned reference."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize


def compute_sinkhorn_plan(scores: Tensor, mask: Tensor, epsilon: float, iterations: int) -> Tensor:
    """Return the entropic transport plan between uniform masses, [sets, items, supports].

    Args:
        scores: Similarities, [sets, items, supports].
        mask: False for padding, which gets no mass, [sets, items].
        epsilon: The weight of the entropy term.
    """
    # Logarithms in fp32, as exp(score / epsilon) overflows half precision.
    kernel = scores.float() / epsilon
    item_mass = (mask / mask.sum(dim=1, keepdim=True)).log().unsqueeze(2)
    support_mass = -math.log(scores.shape[2])
    items, supports = item_mass, torch.zeros_like(kernel[:, :1])
    for _ in range(iterations):
        items = item_mass - (kernel + supports).logsumexp(dim=2, keepdim=True)
        supports = support_mass - (kernel + items).logsumexp(dim=1, keepdim=True)
    return (kernel + items + supports).exp()


class Otke(nn.Module):
    def __init__(self, width: int, supports: int, epsilon: float = 0.1, iterations: int = 10) -> None:
        super().__init__()
        self.anchors = nn.Parameter(torch.randn(width, width))
        self.reference = nn.Parameter(torch.randn(supports, width))
        self.norm = nn.LayerNorm(width)
        self.epsilon, self.iterations = epsilon, iterations

    def embed_items(self, items: Tensor) -> Tensor:
        """Return the Nyström features of a Gaussian kernel on the unit sphere."""
        anchors = normalize(self.anchors, dim=-1)

        def apply_kernel(points: Tensor) -> Tensor:
            return (2 * (points @ anchors.T - 1)).exp()

        identity = torch.eye(len(anchors), device=anchors.device)
        root = torch.linalg.cholesky(apply_kernel(anchors) + 1e-3 * identity)
        whitening = torch.linalg.solve_triangular(root, identity, upper=False)
        return apply_kernel(normalize(items, dim=-1)) @ whitening.T

    def forward(self, items: Tensor, mask: Tensor) -> Tensor:
        """Pool `items`, [sets, items, width], to [sets, supports, width]. `mask` is False for padding."""
        with torch.autocast(items.device.type, enabled=False):
            features = self.embed_items(items.float())
            scores = features @ normalize(self.reference, dim=-1).T
            plan = compute_sinkhorn_plan(scores, mask, self.epsilon, self.iterations)
            return self.norm(len(self.reference) * plan.transpose(1, 2) @ features)
