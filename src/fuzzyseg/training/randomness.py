"""Random numbers and filters for a batch of shape (samples, channels, depth, height, width)."""

import torch
from torch import Tensor
from torch.nn import functional


def uniform(like: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    """One number for each sample, or for each of its channels."""
    return like.new_empty((len(like), channels, 1, 1, 1)).uniform_(low, high)


def chance(like: Tensor, probability: float, channels: int = 1) -> Tensor:
    """1 with this probability, and otherwise 0."""
    return like.new_empty((len(like), channels, 1, 1, 1)).bernoulli_(probability)


def waves(like: Tensor, width: float, channels: int = 1) -> Tensor:
    """Smooth noise with a deviation near 1, whose bumps are `width` voxels across."""
    shape = like.shape[2:]
    knots = [round(side / width) + 1 for side in shape]
    noise = like.new_empty((len(like), channels, *knots)).normal_(0, 1.6)
    return functional.interpolate(noise, shape, mode="trilinear", align_corners=True)


def blur(images: Tensor, sigma: Tensor | float) -> Tensor:
    """A Gaussian of `sigma` voxels: one width for all, or one for each sample and axis."""
    sigmas = (images.new_zeros((len(images), 3, 1, 1, 1)) + sigma).clamp(min=0.01)
    for axis, pattern in enumerate(("bij,bcjyx->bciyx", "bij,bczjx->bczix", "bij,bczyj->bczyi")):
        if (side := images.shape[2 + axis]) > 1:
            index = torch.arange(side, device=images.device)
            weights = (-0.5 * ((index - index[:, None]) / sigmas[:, axis, 0]) ** 2).softmax(-1)
            images = torch.einsum(pattern, weights, images)
    return images


def ramp(values: Tensor) -> Tensor:
    """A soft test for being above 0."""
    return (values + 0.5).clamp(0, 1)
