import numpy as np
import ot
import pytest
import torch
from memedesk.core.roles.otke import Otke, compute_sinkhorn_plan

pytestmark = pytest.mark.models

MASK = torch.arange(9) < torch.tensor([[9], [5]])


def test_plan_matches_the_reference_library():
    scores = torch.rand(2, 9, 4, generator=torch.manual_seed(0))
    plan = compute_sinkhorn_plan(scores, MASK, epsilon=0.1, iterations=300)
    for row, items in enumerate((9, 5)):
        expected = ot.sinkhorn(ot.unif(items), ot.unif(4), -scores[row, :items].double().numpy(), reg=0.1)
        np.testing.assert_allclose(plan[row, :items], expected, atol=1e-5)
    assert not plan[1, 5:].any()


def test_pooling_ignores_order_and_padding():
    torch.manual_seed(0)
    pool, items = Otke(16, supports=3), torch.randn(2, 9, 16)
    alone = pool(items[1:, [4, 2, 0, 1, 3]], torch.ones(1, 5, dtype=torch.bool))
    torch.testing.assert_close(pool(items, MASK)[1:], alone, atol=1e-4, rtol=1e-4)


def test_gradients_stay_finite_in_bf16():
    torch.manual_seed(0)
    pool = Otke(16, supports=3, epsilon=0.01)
    items = (1000 * torch.randn(2, 9, 16)).bfloat16().requires_grad_()
    with torch.autocast("cpu", torch.bfloat16):
        (pool(items, MASK) * torch.randn(2, 3, 16)).sum().backward()
    assert all(tensor.grad.isfinite().all() and tensor.grad.any() for tensor in (items, *pool.parameters()))
