"""Random fields and filters for one volume, of shape (depth, height, width)."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

Random = np.random.Generator


def waves(like: Tensor, width: float) -> Tensor:
    """Smooth noise with a deviation near 1, whose bumps are `width` voxels across."""
    knots = [round(side / width) + 1 + (side > 1) for side in like.shape]
    noise = like.new_empty(knots).normal_(0, 1.6)
    pairs = zip(knots, like.shape, strict=True)
    return along_axes(noise, [_stretching(*pair, like.device) for pair in pairs])


def blur(image: Tensor, sigma: float) -> Tensor:
    """A Gaussian of `sigma` voxels."""
    return along_axes(image, [_gaussian(n, round(sigma, 1), image.device) for n in image.shape])


def thickened(image: Tensor, thicknesses: Sequence[float]) -> Tensor:
    """As if scanned with voxels this many times as long, and interpolated back."""
    matrices = []
    for side, thickness in zip(image.shape, thicknesses, strict=True):
        count = max(round(side / thickness), 1)
        stretching = _stretching(count, side, image.device)
        nearest = (stretching >= 0.5).float().T
        matrices.append(stretching @ (nearest / nearest.sum(1, True)) if count < side else None)
    return along_axes(image, matrices)


def ramp(values: Tensor) -> Tensor:
    """A soft test for being above 0."""
    return (values + 0.5).clamp_(0, 1)


def along_axes(image: Tensor, matrices: Sequence[Tensor | None]) -> Tensor:
    """Multiply each axis by its matrix, which is far quicker than torch's 3-D filters."""
    depth, height, width = matrices
    image = image if width is None else image @ width.T
    image = image if height is None else height @ image
    return image if depth is None else torch.tensordot(depth, image, 1)


@lru_cache(1024)
def _stretching(old: int, new: int, device: torch.device) -> Tensor:
    """Linear interpolation."""
    places = ((torch.arange(new, device=device) + 0.5) * old / new - 0.5).clamp(0, old - 1)
    return (1 - (places[:, None] - torch.arange(old, device=device)).abs()).clamp(min=0)


@lru_cache(1024)
def _gaussian(side: int, sigma: float, device: torch.device) -> Tensor:
    index = torch.arange(side, device=device)
    weights = (-0.5 * ((index - index[:, None]) / max(sigma, 0.01)) ** 2).softmax(-1)
    return weights * (weights > 1e-9)  # tinier numbers slow a CPU down
