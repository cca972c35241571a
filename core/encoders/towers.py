"""open_clip's image towers, each split at the last layer where every patch still affects the output."""

from typing import Any

from memedesk.core.errors import MemeDeskError
from open_clip.modified_resnet import ModifiedResNet
from open_clip.timm_model import TimmModel
from open_clip.transformer import VisionTransformer
from torch import Tensor


class TowerAdapter:
    """Splits a tower so that `pool_patches(encode_patches(pixels))` is its forward pass."""

    # False where the pooling reads a class token alone, so that only pixels can explain it.
    pools_patches = True

    def __init__(self, visual: Any) -> None:
        self.visual = visual

    def encode_patches(self, pixels: Tensor) -> Tensor:
        """Map [images, 3, height, width] to [images, tokens, patch width]."""
        raise NotImplementedError

    def pool_patches(self, patches: Tensor) -> Tensor:
        """Map [images, tokens, patch width] to [images, width]."""
        raise NotImplementedError


def _reshape_to_grid(patches: Tensor) -> Tensor:
    return patches.unflatten(1, (round(patches.shape[1] ** 0.5), -1))


class _TimmAdapter(TowerAdapter):
    def __init__(self, visual: Any) -> None:
        super().__init__(visual)
        self.has_tokens = hasattr(visual.trunk, "num_prefix_tokens")
        self.channel_axis = 3 if getattr(visual.trunk, "output_fmt", None) == "NHWC" else 1
        self.pools_patches = getattr(visual.trunk, "global_pool", None) != "token"

    def encode_patches(self, pixels: Tensor) -> Tensor:
        """A convolutional feature map is flattened to tokens in row-major order."""
        features = self.visual.trunk.forward_features(pixels)
        return features if self.has_tokens else features.movedim(self.channel_axis, 3).flatten(1, 2)

    def pool_patches(self, patches: Tensor) -> Tensor:
        """For a convolutional trunk, the tokens must form a square grid."""
        features = patches if self.has_tokens else _reshape_to_grid(patches).movedim(3, self.channel_axis)
        return self.visual.head(self.visual.trunk.forward_head(features))


class _TransformerAdapter(TowerAdapter):
    """The class token gathers the patches in the last block, so that block counts as pooling."""

    def encode_patches(self, pixels: Tensor) -> Tensor:
        """Run all blocks but the last. The output includes the class token."""
        tokens = self.visual._embeds(pixels)
        for block in self.visual.transformer.resblocks[:-1]:
            tokens = block(tokens)
        return tokens

    def pool_patches(self, patches: Tensor) -> Tensor:
        """Run the last block, the pooling and the output projection."""
        pooled = self.visual._pool(self.visual.transformer.resblocks[-1](patches))[0]
        return pooled if self.visual.proj is None else pooled @ self.visual.proj


class _ResNetAdapter(TowerAdapter):
    def encode_patches(self, pixels: Tensor) -> Tensor:
        """The tokens are the feature map of `layer4`, in row-major order."""
        network = self.visual
        return (
            network.layer4(network.layer3(network.layer2(network.layer1(network.stem(pixels)))))
            .flatten(2)
            .transpose(1, 2)
        )

    def pool_patches(self, patches: Tensor) -> Tensor:
        """Apply attention pooling. The tokens must form a square grid."""
        return self.visual.attnpool(_reshape_to_grid(patches).movedim(3, 1))


TOWER_ADAPTERS = {
    TimmModel: _TimmAdapter,
    VisionTransformer: _TransformerAdapter,
    ModifiedResNet: _ResNetAdapter,
}


def create_tower_adapter(visual: Any) -> TowerAdapter:
    """Return the adapter for the image tower `visual`. Raise `MemeDeskError` for an unknown type."""
    if type(visual) not in TOWER_ADAPTERS:
        raise MemeDeskError(f"This open_clip model's image tower, a {type(visual).__name__}, is unknown.")
    return TOWER_ADAPTERS[type(visual)](visual)
