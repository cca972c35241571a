import pytest
import torch
from memedesk.core.runtime import hardware

pytestmark = pytest.mark.models


def test_token_embeddings_are_stored_in_fp16_and_read_in_fp32(monkeypatch):
    monkeypatch.setattr(hardware, "get_inference_dtype", lambda: torch.float32)
    tokens, positions, ids = torch.nn.Embedding(20_000, 4), torch.nn.Embedding(512, 4), torch.arange(9)
    before = tokens(ids)
    hardware.convert_embeddings_to_half(tokens, positions)
    assert (tokens.weight.dtype, positions.weight.dtype) == (torch.float16, torch.float32)
    torch.testing.assert_close(tokens(ids), before, atol=0.005, rtol=0)
