"""Faster linear layers for a CPU. They have no gradient."""

import warnings

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

BLOCK_SIZE = 32
ROTATION = torch.from_numpy(hadamard(BLOCK_SIZE)).float() / BLOCK_SIZE**0.5
# AVX2 adds pairs of products in 16 bits, which weights of a full 8 bits would overflow.
WEIGHT_LEVELS, INPUT_LEVELS, INPUT_ZERO = 63, 127, 128


def _rotate_and_scale(rows: Tensor, levels: int) -> tuple[Tensor, Tensor]:
    """Rotating both operands preserves their product, and spreads outlier channels before quantization."""
    rows = (rows.reshape(-1, BLOCK_SIZE) @ ROTATION).view(-1, rows.shape[-1])
    scales = rows.amax(1, keepdim=True).maximum(-rows.amin(1, keepdim=True)).clamp_min(1e-12) / levels
    return rows.div_(scales), scales


class Int8Linear(nn.Module):
    """For CPUs without half precision. Each row has its own scale, so no result depends on its batch."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight, scales = _rotate_and_scale(linear.weight.detach().float(), WEIGHT_LEVELS)
        with warnings.catch_warnings(action="ignore"):  # Deprecated, but `torch._int_mm` is 50 times slower.
            zeros = torch.zeros(len(weight), dtype=torch.long)
            quantized = torch.quantize_per_channel(weight * scales, scales[:, 0], zeros, 0, torch.qint8)
        self.packed = torch.ops.quantized.linear_prepack(quantized, None)
        self.bias = torch.zeros(len(weight)) if linear.bias is None else linear.bias.detach().float()

    def forward(self, inputs: Tensor) -> Tensor:
        """Map `inputs`, [..., in_features], to float32 outputs, [..., out_features]."""
        rows, scales = _rotate_and_scale(inputs, INPUT_LEVELS)
        product = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32(
            rows, 1.0, INPUT_ZERO, self.packed
        )
        return torch.addcmul(self.bias, product, scales, out=product).view(*inputs.shape[:-1], -1)


class PackedLinear(nn.Module):
    """bf16 in oneDNN's own layout. `nn.Linear` repacks its weights in each call, which slows decoding."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.packed, self.bias = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach()), linear.bias

    def forward(self, inputs: Tensor) -> Tensor:
        """Map `inputs`, [..., in_features], to [..., out_features]."""
        return torch.ops.mkldnn._linear_pointwise(inputs, self.packed, self.bias, "none", [], "")


def replace_linear_layers(model: nn.Module, layer_class: type[Int8Linear | PackedLinear]) -> None:
    """Replace, in place, each `nn.Linear` whose input width is a multiple of `BLOCK_SIZE`."""
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Linear and child.in_features % BLOCK_SIZE == 0:
                setattr(parent, name, layer_class(child))
