"""The five networks of a model, and how large each is."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from fuzzyseg.core.network.inputs import squeezed
from fuzzyseg.core.network.signature import NETWORKS
from fuzzyseg.core.sequences import SEQUENCES
from fuzzyseg.training.unet import SliceClassifier, UNet

Size = Sequence[Sequence[int]]
"""The channels and the residual blocks at each level, from the finest to the coarsest."""

SIZES: dict[str, Size] = {
    "finder": ((24, 48, 96), (1, 2, 2)),
    "outliner": ((32, 64, 96, 128), (1, 2, 2, 2)),
    "anatomy": ((24, 32, 64), (1, 1, 2)),
    "sequence": ((16, 32, 48, 64), ()),
    "picture": ((16, 32, 64, 96, 128), (1, 1, 2, 2, 1)),
}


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


def new_network(name: str, size: Size | None = None) -> nn.Module:
    """With random weights."""
    signature, (widths, blocks) = NETWORKS[name], size or SIZES[name]
    images, context, outputs = map(len, (signature.images, signature.context, signature.gives))
    whole = name in ("finder", "picture")
    if name == "sequence":
        return SliceClassifier(outputs, widths)
    if signature.images == SEQUENCES:
        return _TumorNetwork(3, (images, images + context, outputs), widths, blocks, whole)
    return _HeadNetwork(signature.ndim, (2 * images, context, outputs), widths, blocks, whole)
