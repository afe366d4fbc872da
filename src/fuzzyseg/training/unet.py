"""The three networks. Each is a small U-Net that standardises its own input."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from fuzzyseg.core.network.signature import NETWORKS, SLOTS

WIDTHS = {
    "tumor": (16, 32, 64, 96),
    "brain": (8, 24, 48, 64),
    "picture": (16, 32, 64, 96, 128),
}
"""Channels at each level, from the finest to the coarsest."""

_LEAST_SPREAD = 0.02  # of typical tissue


def _convolution(ndim: int, inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    layer, norm = (nn.Conv2d, nn.BatchNorm2d) if ndim == 2 else (nn.Conv3d, nn.BatchNorm3d)
    return nn.Sequential(
        layer(inputs, outputs, 3, stride, 1), norm(outputs, momentum=0.02), nn.ReLU(inplace=True)
    )


class _Residual(nn.Module):
    def __init__(self, ndim: int, width: int, depth: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(*(_convolution(ndim, width, width) for _ in range(depth)))

    def forward(self, features: Tensor) -> Tensor:
        return features + self.layers(features)


class UNet(nn.Module):
    """Most layers lie at the coarse levels, where a convolution costs least on a CPU."""

    def __init__(self, ndim: int, inputs: int, outputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        layer, enlarge = (
            (nn.Conv2d, nn.ConvTranspose2d) if ndim == 2 else (nn.Conv3d, nn.ConvTranspose3d)
        )
        levels = list(pairwise(widths))
        self.first = _convolution(ndim, inputs, widths[0])
        self.down = nn.ModuleList(
            nn.Sequential(
                _convolution(ndim, fine, coarse, 2), _Residual(ndim, coarse, 2 if level else 1)
            )
            for level, (fine, coarse) in enumerate(levels)
        )
        self.up = nn.ModuleList(enlarge(coarse, fine, 2, 2) for fine, coarse in levels)
        self.merge = nn.ModuleList(_convolution(ndim, fine, fine) for fine, _ in levels)
        self.last = layer(widths[0], outputs, 1)
        nn.init.constant_(self.last.get_parameter("bias"), -2)  # most voxels are outside
        self.layout = torch.channels_last if ndim == 2 else torch.channels_last_3d

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The output maps, and the coarsest features."""
        if self.training:  # the quicker layout for gradients
            images = images.contiguous(memory_format=self.layout)
        levels = [self.first(images)]
        for down in self.down:
            levels.append(down(levels[-1]))
        features = coarsest = levels.pop()
        for up, merge in zip(reversed(self.up), reversed(self.merge), strict=True):
            features = merge(up(features) + levels.pop())
        return self.last(features), coarsest


def standardized(images: Tensor, tissue: Tensor) -> Tensor:
    """Each channel in robust deviations from its typical `tissue`, with the far tails squeezed."""
    axes = tuple(range(2, images.ndim))
    sparse = (slice(None),) * 2 + (slice(None, None, 2),) * len(axes)
    values, inside = images[sparse], tissue[sparse]
    weights = inside
    for _ in range(4):  # each round gives fluid and lesions less weight
        total = weights.sum(axes, keepdim=True) + 1e-3
        center = (weights * values).sum(axes, keepdim=True) / total
        distances = (values - center).abs()
        scale = 3 * (weights * distances).sum(axes, keepdim=True) / total + _LEAST_SPREAD
        weights = inside / (1 + (distances / scale) ** 2)
    deviations = (images - center) / scale
    return 4 * deviations / (2 + deviations.abs())


class TumorNetwork(nn.Module):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.unet = UNet(3, len(SLOTS) + 1, 3, widths)
        self.unlike = nn.Linear(widths[-1], len(SLOTS))

    def forward(self, inputs: Tensor, typical: Tensor | None = None) -> tuple[Tensor, ...]:
        """`typical` is the tissue that sets each sequence's scale; by default, all the brain."""
        images, brain = inputs[:, :-1], inputs[:, -1:]
        images = standardized(images, brain if typical is None else typical) * brain
        regions, coarsest = self.unet(torch.cat([images, brain], 1))
        weights, axes = nn.functional.avg_pool3d(brain, NETWORKS["tumor"].multiple), (2, 3, 4)
        return regions, self.unlike((coarsest * weights).sum(axes) / (weights.sum(axes) + 1e-3))


class HeadNetwork(nn.Module):
    """For one image of a whole head, in two or three dimensions."""

    def __init__(self, ndim: int, outputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.unet = UNet(ndim, 2, outputs, widths)

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        tissue = (4 * image - 1).clamp(0, 1)
        return (self.unet(torch.cat([standardized(image, tissue), image], 1))[0],)


class Networks(nn.ModuleDict):
    """All three, as one model file holds them."""

    def __init__(self, widths: Mapping[str, Sequence[int]]) -> None:
        super().__init__(
            {
                "tumor": TumorNetwork(widths["tumor"]),
                "brain": HeadNetwork(3, 1, widths["brain"]),
                "picture": HeadNetwork(2, 2, widths["picture"]),
            }
        )
        self.widths = widths

    def forward(self, tumor: Tensor, brain: Tensor, picture: Tensor) -> tuple[Tensor, ...]:
        return (*self["tumor"](tumor), *self["brain"](brain), *self["picture"](picture))
