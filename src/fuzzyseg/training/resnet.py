"""The first stages of ResNet-18 (He et al. 2016), which can start from ImageNet's weights.

Each batch normalisation is folded into the convolution before it.
"""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional


class _Block(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        stride = width // inputs
        self.conv1 = nn.Conv2d(inputs, width, 3, stride, 1)
        self.conv2 = nn.Conv2d(width, width, 3, 1, 1)
        self.downsample = nn.Conv2d(inputs, width, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        return self.conv2(self.conv1(features).relu_()).add_(self.downsample(features)).relu_()


class ResNet(nn.Module):
    """Gives the features of a grey picture at a quarter of its size, an eighth, and so on."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(1, widths[0], 7, 2, 3)
        self.stages = nn.ModuleList(
            nn.Sequential(_Block(inputs, width), _Block(width, width))
            for inputs, width in zip([widths[0], *widths], widths, strict=False)
        )
        # Edges and textures are the same in any picture, and training them is the slowest part.
        self.conv1.requires_grad_(False)
        self.stages[0].requires_grad_(False)

    def forward(self, picture: Tensor) -> list[Tensor]:
        levels = [functional.max_pool2d(self.conv1(picture).relu_(), 3, 2, 1)]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        return levels[1:]
