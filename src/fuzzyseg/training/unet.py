"""The networks, shaped for a CPU: few taps, many channels, and no layer at full resolution."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

Kernel = tuple[int, ...]

_CONVOLUTIONS: dict[int, Any] = {
    2: (nn.Conv2d, nn.ConvTranspose2d),
    3: (nn.Conv3d, nn.ConvTranspose3d),
}
_MOSTLY_OUTSIDE = -3.0  # log odds that an untrained network gives every voxel


def _convolution(inputs: int, outputs: int, kernel: Kernel, stride: Kernel | int = 1) -> nn.Module:
    padding = tuple((side - 1) // 2 for side in kernel)
    # Spacing a single tap changes nothing, but spares it torch's slow route on one CPU thread.
    dilation = 2 if set(kernel) == {1} else 1
    layer = _CONVOLUTIONS[len(kernel)][0](inputs, outputs, kernel, stride, padding, dilation)
    nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
    nn.init.zeros_(layer.bias)
    return layer


def _enlargement(ndim: int, inputs: int, outputs: int) -> nn.Module:
    """Doubles each side. It starts as plain repetition, which leaves no chequered pattern."""
    layer = _CONVOLUTIONS[ndim][1](inputs, outputs, 2, 2)
    layer.weight.data[:] = torch.randn(inputs, outputs, *[1] * ndim) * 0.5 / inputs**0.5
    nn.init.zeros_(layer.bias)
    return layer


def adapter(inputs: int, outputs: int) -> nn.Module:
    """Brings another network's features into a picture's. At first it adds nothing."""
    layer = _convolution(inputs, outputs, (1, 1))
    nn.init.zeros_(layer.get_parameter("weight"))
    return layer


class _Residual(nn.Module):
    """In a volume, a 3 × 3 plane and then a line across it: 12 taps where two cubes have 54."""

    def __init__(self, ndim: int, width: int, across: int) -> None:
        super().__init__()
        plane = tuple(1 if ndim == 3 and axis == across else 3 for axis in range(ndim))
        line = tuple(4 - side for side in plane)
        self.first = _convolution(width, width, plane)
        self.second = _convolution(width, width, line if ndim == 3 else plane)
        self.second.get_parameter("weight").data *= 0.3

    def forward(self, features: Tensor) -> Tensor:
        return self.second(self.first(features).relu_()).add_(features).relu_()


def _stage(ndim: int, width: int, blocks: int, first: int = 0) -> nn.Sequential:
    """The lines run along the last two axes in turn; along the first, they are far slower."""
    return nn.Sequential(*(_Residual(ndim, width, 1 + (first + n) % 2) for n in range(blocks)))


class _WholeView(nn.Module):
    """Shows each place its mirror image in the other hemisphere, and the most of each feature."""

    def __init__(self, ndim: int, width: int) -> None:
        super().__init__()
        self.mix = _convolution(2 * width, width, (1,) * ndim)
        self.overall = _convolution(width, width, (1,) * ndim)
        self.overall.get_parameter("weight").data *= 0.1
        self.after = _stage(ndim, width, 1)

    def forward(self, features: Tensor) -> Tensor:
        most = features.amax(tuple(range(2, features.ndim)), keepdim=True)
        mixed = self.mix(torch.cat([features, features.flip(-1)], 1)) + self.overall(most)
        return self.after(features + 0.5 * mixed)


class UNet(nn.Module):
    """Each block of 2 × 2 (× 2) voxels is folded into channels, so no detail is lost.

    `context` holds maps that need less detail, at half the images' resolution.
    """

    def __init__(
        self,
        ndim: int,
        channels: tuple[int, int, int],  # images, context and outputs
        widths: Sequence[int],
        blocks: Sequence[int],
        sees_whole_head: bool,
    ) -> None:
        super().__init__()
        images, context, outputs = channels
        self.size: Sequence[Sequence[int]] = (widths, blocks)
        point, block, first = (1,) * ndim, (2,) * ndim, widths[0]
        self.fold = _convolution(images, first, block, 2)
        self.context = _convolution(context, first, point) if context else None
        self.encoders = nn.ModuleList(map(_stage, [ndim] * len(widths), widths, blocks))
        self.downs = nn.ModuleList(_convolution(*pair, block, 2) for pair in pairwise(widths))
        self.bottom = _WholeView(ndim, widths[-1]) if sees_whole_head else nn.Identity()
        self.ups = nn.ModuleList(_enlargement(ndim, b, a) for a, b in pairwise(widths))
        self.decoders = nn.ModuleList(_stage(ndim, width, 1, 1) for width in widths[:-1])
        self.detail = _convolution(images, first, block, 2)
        self.head = _convolution(first, first, point)
        self.unfold = _enlargement(ndim, first, outputs)
        nn.init.constant_(self.unfold.get_parameter("bias"), _MOSTLY_OUTSIDE)

    def laid_out(self, maps: Tensor) -> Tensor:
        """In training, with each voxel's channels side by side, which is far quicker."""
        return maps.movedim(1, -1).contiguous().movedim(-1, 1) if self.training else maps

    def lent_features(self, images: Tensor) -> list[Tensor]:
        """What another network sees, to be added to the second level and those after it."""
        return []

    def forward(self, images: Tensor, context: Tensor | None = None) -> Tensor:
        features, lent = self.fold(images), self.lent_features(images)
        if self.context is not None:
            features = features.add_(self.context(context))
        levels = [self.encoders[0](features)]
        for down, encoder in zip(self.downs, self.encoders[1:], strict=True):
            features = down(levels[-1])
            levels.append(encoder(features.add_(lent.pop(0)) if lent else features))
        features = self.bottom(levels.pop())
        for up, decoder in zip(self.ups[::-1], self.decoders[::-1], strict=True):
            features = decoder(up(features).add_(levels.pop()))
        return self.unfold(self.head(features).add_(self.detail(images)).relu_())


class SliceClassifier(nn.Module):
    """Judges each slice of a stack by its features' means and peaks, and averages the verdicts."""

    def __init__(self, classes: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.size = (widths, ())
        layers = [_convolution(1, widths[0], (1, 4, 4), (1, 2, 2)), nn.ReLU()]
        for pair in pairwise(widths):
            layers += [_convolution(*pair, (1, 3, 3), (1, 2, 2)), nn.ReLU()]
        self.layers = nn.Sequential(*layers)
        self.verdict = nn.Sequential(
            _convolution(2 * widths[-1], widths[-1], (1, 1, 1)),
            nn.ReLU(),
            _convolution(widths[-1], classes, (1, 1, 1)),
        )

    def forward(self, images: Tensor) -> Tensor:
        features = self.layers(images)
        pooled = [features.mean((3, 4), keepdim=True), features.amax((3, 4), keepdim=True)]
        return self.verdict(torch.cat(pooled, 1)).mean(2, keepdim=True)
