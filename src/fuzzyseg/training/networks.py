"""The five networks of a model, and how large each is."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from fuzzyseg.core.network.inputs import squeezed
from fuzzyseg.core.network.signature import NETWORKS
from fuzzyseg.core.sequences import SEQUENCES
from fuzzyseg.training.resnet import ResNet
from fuzzyseg.training.unet import SliceClassifier, UNet, adapter

Size = Sequence[Sequence[int]]
"""The channels and the residual blocks at each level, from the finest to the coarsest.
A third row has the channels of a ResNet's stages."""

SIZES: dict[str, Size] = {
    "finder": ((24, 48, 96), (1, 2, 2)),
    "outliner": ((32, 64, 96, 128), (1, 2, 2, 2)),
    "anatomy": ((24, 32, 64), (1, 1, 2)),
    "sequence": ((16, 32, 48, 64), ()),
    "picture": ((16, 32, 64, 96, 128), (1, 1, 2, 2, 1), (64, 128, 256)),
}
_RESNET_GAIN = 8  # its features are faint beside the U-Net's own


class _TumorNetwork(UNet):
    """Also told where each sequence has data."""

    def forward(self, images: Tensor, context: Tensor | None = None) -> Tensor:
        assert context is not None
        shown = (images[:, :, ::2, ::2, ::2] != 0).to(context.dtype)
        return super().forward(self.laid_out(images), self.laid_out(torch.cat([shown, context], 1)))


class _HeadNetwork(UNet):
    """Also shown the head with the contrast of its soft tissue stretched."""

    def forward(self, images: Tensor, context: Tensor | None = None) -> Tensor:
        images = self.laid_out(torch.cat([images, squeezed(5 * (images - 1))], 1))
        return super().forward(images, None if context is None else self.laid_out(context))


class _PictureNetwork(_HeadNetwork):
    """Also shown a ResNet's features, which know more kinds of shape than a few scans can teach."""

    def __init__(self, channels: tuple[int, int, int], size: Size) -> None:
        widths, blocks, lent = size
        super().__init__(2, channels, widths, blocks, sees_whole_head=True)
        self.size, self.resnet = size, ResNet(lent)
        self.adapters = nn.ModuleList(map(adapter, lent, widths[1:]))

    def lent_features(self, images: Tensor) -> list[Tensor]:
        levels = self.resnet(images[:, 1:])
        return [
            adapt(_RESNET_GAIN * each) for adapt, each in zip(self.adapters, levels, strict=True)
        ]


def new_network(name: str, size: Size | None = None) -> nn.Module:
    """With random weights."""
    signature, (widths, blocks, *lent) = NETWORKS[name], size or SIZES[name]
    images, context, outputs = map(len, (signature.images, signature.context, signature.gives))
    whole = name in ("finder", "picture")
    if name == "sequence":
        return SliceClassifier(outputs, widths)
    if signature.images == SEQUENCES:
        return _TumorNetwork(3, (images, images + context, outputs), widths, blocks, whole)
    if lent:
        return _PictureNetwork((2 * images, context, outputs), (widths, blocks, *lent))
    return _HeadNetwork(signature.ndim, (2 * images, context, outputs), widths, blocks, whole)
