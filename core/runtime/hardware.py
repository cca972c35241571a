"""Where the frozen models run, and at what precision."""

import os
from functools import cache

import torch
from memedesk.core.errors import UnavailableError

PRECISIONS = ("auto", "no-half", "fp32")
MIN_VOCABULARY_SIZE = 10_000  # Smaller tables hold positions, and some models read those directly.


@cache
def get_device() -> torch.device:
    """Return the CUDA device if one is available, or else the CPU. The result is cached."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def _get_precision() -> str:
    """`no-half` runs as on a CPU without bf16, and `fp32` also disables int8."""
    precision = os.environ.get("MEMEDESK_PRECISION") or "auto"
    if precision not in PRECISIONS:
        raise UnavailableError(f"MEMEDESK_PRECISION is {precision!r}; use one of {', '.join(PRECISIONS)}.")
    return precision


@cache
def get_inference_dtype() -> torch.dtype:
    """Return half precision only if the hardware has it: emulation is six times slower than fp32."""
    if _get_precision() != "auto":
        return torch.float32
    if get_device().type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def has_fast_int8() -> bool:
    """Whether to use int8, which is twice as fast on an x86 CPU without half precision."""
    is_x86 = get_device().type == "cpu" and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return is_x86 and get_inference_dtype() == torch.float32 and _get_precision() != "fp32"


def convert_embeddings_to_half(*models: torch.nn.Module) -> None:
    """Store token embeddings, 1.7 GB in fp32, in fp16. A lookup needs no half-precision arithmetic."""
    if get_inference_dtype() != torch.float32 or _get_precision() == "fp32":
        return
    for table in {module for model in models for module in model.modules()}:
        if isinstance(table, torch.nn.Embedding) and table.num_embeddings > MIN_VOCABULARY_SIZE:
            table.half().register_forward_hook(lambda _, __, rows: rows.float())


def get_free_gpu_memory() -> int:
    """Return the GPU's free bytes, or 0 without one."""
    return torch.cuda.mem_get_info()[0] if get_device().type == "cuda" else 0
