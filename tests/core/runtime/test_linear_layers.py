import pytest
import torch
from memedesk.core.runtime.hardware import get_inference_dtype
from memedesk.core.runtime.linear_layers import Int8Linear, PackedLinear

pytestmark = pytest.mark.models


@pytest.mark.skipif(not torch.backends.cpu.get_cpu_capability().startswith("AVX"), reason="Not x86.")
@torch.no_grad()
def test_int8_layer_tolerates_an_outlier_channel_and_is_batch_independent():
    torch.manual_seed(0)
    linear, rows = torch.nn.Linear(256, 64), torch.randn(2, 5, 256)
    rows[..., 7] *= 100
    rows[1] *= 1000
    quantized, exact = Int8Linear(linear), linear(rows)
    assert ((quantized(rows) - exact).norm(dim=2) / exact.norm(dim=2)).max() < 0.03
    torch.testing.assert_close(quantized(rows[0]), quantized(rows)[0])


@pytest.mark.skipif(
    torch.cuda.is_available() or get_inference_dtype() != torch.bfloat16, reason="The CPU lacks bf16."
)
@torch.no_grad()
def test_packed_layer_matches_nn_linear():
    linear, inputs = torch.nn.Linear(64, 48).bfloat16(), torch.randn(2, 5, 64).bfloat16()
    torch.testing.assert_close(PackedLinear(linear)(inputs[:, 1:]), linear(inputs[:, 1:]), atol=0.02, rtol=0)
