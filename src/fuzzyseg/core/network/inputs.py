"""Bringing an image to the grid and the intensities that the networks were trained on."""

import numpy as np

from fuzzyseg.core.arrays import Array, Box, Mask, Spacing
from fuzzyseg.core.imaging import bounding_box, components, quantiles, resize
from fuzzyseg.core.network.signature import BRIGHTEST, PICTURE_SIDE

_TISSUE = 0.35  # relative intensity above which a voxel is not air
_SPARSE_SIDE = 128  # voxels along each axis that are enough to find the head


def relative(image: Array, where: Mask | None = None) -> Array:
    """Float32 that is 0 at the darkest and 1 at typical tissue, whatever the scanner's scale.

    With `where`, only those voxels count, and the rest become 0.
    """
    values = image if where is None else image[where]
    darkest, bright = quantiles(values, (0.002, 0.99))
    if where is None:  # leave out the air
        values = values[values >= darkest + 0.15 * (bright - darkest)]
    unit = (quantiles(values, (0.5,))[0] - darkest) or (bright - darkest) or 1
    precision = np.result_type(image.dtype, np.float32)
    scaled = np.subtract(image, darkest, dtype=precision)
    scaled /= precision.type(unit)
    scaled = scaled.clip(0, BRIGHTEST, out=scaled).astype(np.float32, copy=False)
    return scaled if where is None else np.multiply(scaled, where, out=scaled)


def grid_shape(shape: tuple[int, ...], spacing: Spacing, step: float) -> tuple[int, ...]:
    """How many voxels of about `step` millimetres cover an image."""
    return tuple(max(round(n * own / step), 1) for n, own in zip(shape, spacing, strict=True))


def picture_shape(shape: tuple[int, ...], spacing: Spacing) -> tuple[int, ...]:
    return grid_shape(shape, spacing, float(np.multiply(shape, spacing).max()) / PICTURE_SIDE)


def head_box(image: Array) -> Box:
    """The box round the head in an image of relative intensities, without lettering or noise."""
    sparse_shape = tuple(min(side, _SPARSE_SIDE) for side in image.shape)
    labels, sizes = components(resize(image, sparse_shape) > _TISSUE, diagonal=False)
    box = bounding_box((sizes >= 0.05 * sizes.max())[labels], 1)
    return tuple(
        slice(part.start * side // sparse, -(-part.stop * side // sparse))
        for part, side, sparse in zip(box, image.shape, sparse_shape, strict=True)
    )
