"""PDQ, Meta's 256-bit perceptual image hash. Its reference implementation needs a C++ compiler."""

import numpy as np
from PIL import Image

INPUT_SIDE, SAMPLED_SIDE, FREQUENCY_COUNT = 512, 64, 16
LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)
MIN_QUALITY = 50  # of 100; the limit that PDQ's authors recommend


def _build_downsampling_matrix() -> np.ndarray:
    """Return [SAMPLED_SIDE, INPUT_SIDE]: two passes of a 4-pixel box filter, then decimation."""
    offsets = np.arange(INPUT_SIDE) - np.arange(INPUT_SIDE)[:, None]
    window = (offsets >= -1) & (offsets <= 2)
    box_filter = window / window.sum(axis=1, keepdims=True)
    stride = INPUT_SIDE // SAMPLED_SIDE
    return (box_filter[stride // 2 :: stride] @ box_filter).astype(np.float32)


def _build_dct_matrix() -> np.ndarray:
    """Return [FREQUENCY_COUNT, SAMPLED_SIDE]: the lowest DCT-II frequencies, without the constant term."""
    phases = np.outer(np.arange(1, FREQUENCY_COUNT + 1), np.arange(SAMPLED_SIDE) + 0.5)
    return np.cos(np.pi / SAMPLED_SIDE * phases)


_DOWNSAMPLING, _DCT = _build_downsampling_matrix(), _build_dct_matrix()


def _compute_quality(luma: np.ndarray) -> int:
    """Return the sum of the absolute gradients, on PDQ's scale."""
    return sum(int((np.abs(np.diff(luma, axis=axis)) * 100 / 255).astype(int).sum()) for axis in (0, 1)) // 90


def compute_pdq_hash(image: Image.Image) -> bytes | None:
    """Return the 32-byte hash of an RGB `image`, or None if it has too little detail for a reliable one."""
    pixels = np.asarray(image.resize((INPUT_SIDE, INPUT_SIDE), Image.Resampling.BOX), np.float32)
    luma = _DOWNSAMPLING @ (pixels @ LUMA_WEIGHTS) @ _DOWNSAMPLING.T
    if _compute_quality(luma) < MIN_QUALITY:
        return None
    coefficients = (_DCT @ luma @ _DCT.T).ravel()
    return np.packbits((coefficients > np.median(coefficients))[::-1]).tobytes()
