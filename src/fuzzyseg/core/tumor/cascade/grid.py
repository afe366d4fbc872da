"""Sequences on a grid, and the way between the scan's grid and one of about 2 mm."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from fuzzyseg.core.arrays import Array, Box, Mask, Spacing
from fuzzyseg.core.imaging import block_sums, bounding_box
from fuzzyseg.core.kernels import in_parallel

_COARSE_STEP = 2.0  # mm


@dataclass(frozen=True)
class View:
    """Float32 sequences that are 0 outside the brain."""

    images: Mapping[str, Array]
    brain: Mask
    spacing: Spacing

    @property
    def voxel_ml(self) -> float:
        return math.prod(self.spacing) / 1000

    def box_around(self, mask: Mask, margin: float) -> Box:
        return bounding_box(mask, [math.ceil(margin / step) for step in self.spacing])

    def crop(self, box: Box) -> Self:
        images = {name: np.ascontiguousarray(image[box]) for name, image in self.images.items()}
        return type(self)(images, np.ascontiguousarray(self.brain[box]), self.spacing)

    def values(self, where: Mask, at_most: int | None = None) -> Array:
        """(channels, n), evenly thinned to about `at_most` voxels."""
        index = thinned(np.flatnonzero(where), at_most)
        return np.stack([image.take(index) for image in self.images.values()])


def thinned(values: Array, at_most: int | None) -> Array:
    return values[:: math.ceil(len(values) / at_most) | 1] if at_most else values


def block_shape(spacing: Spacing) -> tuple[int, ...]:
    """How many voxels make one coarse voxel, along each axis."""
    return tuple(max(round(_COARSE_STEP / step), 1) for step in spacing)


def coarsen(sequences: Mapping[str, Array], brain: Mask, spacing: Spacing) -> View:
    """Average the brain's voxels over blocks."""
    block = block_shape(spacing)
    counts = block_sums(brain.view(np.uint8), block)
    inside = counts >= counts.max() / 2
    scale = inside / np.maximum(counts, 1)

    def average(image: Array) -> Array:
        return block_sums(np.where(brain, image, 0), block) * scale

    images = dict(zip(sequences, in_parallel(average, sequences.values()), strict=True))
    return View(images, inside, tuple(n * step for n, step in zip(block, spacing, strict=True)))


def fine_box(box: Box, block: tuple[int, ...], shape: tuple[int, ...]) -> Box:
    """The voxels that a box of coarse voxels covers."""
    return tuple(
        slice(part.start * size, min(part.stop * size, length))
        for part, size, length in zip(box, block, shape, strict=True)
    )


def enlarge(coarse: Array, block: tuple[int, ...], shape: tuple[int, ...]) -> Array:
    """Repeat each coarse voxel over its block."""
    for axis in reversed(range(coarse.ndim)):
        coarse = coarse.repeat(block[axis], axis)
    return np.ascontiguousarray(coarse[tuple(map(slice, shape))])
