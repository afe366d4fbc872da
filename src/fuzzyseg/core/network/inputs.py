"""Bringing an image to the grid and the intensities that the networks were trained on."""

import itertools
from typing import Any, TypeVar

import numpy as np

from fuzzyseg.core.arrays import Array, Box, Mask, Spacing
from fuzzyseg.core.imaging import bounding_box, components, quantiles, resize
from fuzzyseg.core.network.signature import HEAD_IN_PICTURE

Values = TypeVar("Values", bound=Any)  # an array, or in training a tensor

BRIGHTEST = 4.0  # relative intensities are cut off here
FARTHEST = 5.0  # and standardised ones here, on both sides

_FITTED_VOXELS = 15_000
_DEVIATIONS_PER_MAD = 1.4826
_OUTLIER = 3.5  # deviations; fluid and tumour beyond this do not bend the fitted shading
_LEAST_SPREAD = 0.02  # of the range; a test object may have no texture at all
_NOT_QUITE_ZERO = 1e-4
_TISSUE = 0.35  # relative intensity above which a voxel is not air
_SPARSE_SIDE = 128  # voxels along each axis that are enough to find the head


def standardized(image: Array, shown: Mask) -> Array | None:
    """A brain's deviations from its typical tissue, less the coil's shading, with tails squeezed.

    Only the voxels in `shown` decide the scale, and neither gain nor offset changes the result.
    No value is exactly 0, which the networks take for a voxel with no data. None if it is constant.
    """
    stride = max(round((image.size / _FITTED_VOXELS / 2) ** (1 / 3)), 1)
    sparse = (slice(None, None, stride if shown[::stride, ::stride, ::stride].any() else 1),) * 3
    axes = [np.linspace(-1, 1, side, dtype=np.float32) for side in image.shape]
    indices = np.nonzero(shown[sparse])
    places = [axis[part][index] for axis, part, index in zip(axes, sparse, indices, strict=True)]
    powers = [each for each in itertools.product(range(3), repeat=3) if sum(each) <= 2]
    terms = np.stack([places[0] ** a * places[1] ** b * places[2] ** c for a, b, c in powers], 1)
    values = image[sparse][indices]
    if values.min() == values.max():
        return None
    center, shading, spread = _fit_shading(terms.astype(float), values)

    coefficients = np.zeros((3, 3, 3), np.float32)
    coefficients[tuple(np.transpose(powers))] = shading / spread
    deviations = np.subtract(image, center, dtype=np.result_type(image.dtype, np.float32))
    deviations = (deviations / deviations.dtype.type(spread)).astype(np.float32, copy=False)
    along = [np.vander(axis, 3, increasing=True).astype(np.float32) for axis in axes]
    planes = np.einsum("abc,yb,xc->ayx", coefficients, along[1], along[2])
    for plane, (_, height, square) in zip(deviations, along[0], strict=True):  # stays in the cache
        plane -= planes[0] + height * planes[1] + square * planes[2]
        plane[:] = squeezed(plane).clip(-FARTHEST, FARTHEST) + _NOT_QUITE_ZERO
    return deviations


def squeezed(deviations: Values) -> Values:
    """Unchanged near 0, and growing as the square root far from it."""
    return deviations / (1 + abs(deviations)) ** 0.5


def _fit_shading(terms: Array, values: Array) -> tuple[float, Array, float]:
    """The median, the coefficients of a robust fit round it, and the spread round that fit."""
    low, center, high = quantiles(values, (0.01, 0.5, 0.99))
    offsets = values - center
    least = _LEAST_SPREAD * (high - low) or float(np.abs(offsets).max())
    coefficients = np.zeros(terms.shape[1])
    for _ in range(5):
        residuals = offsets - np.einsum("vt,t->v", terms, coefficients)
        spread = max(_DEVIATIONS_PER_MAD * float(np.median(np.abs(residuals))), least)
        weights = (1 - (residuals / (_OUTLIER * spread)) ** 2).clip(min=0) ** 2
        weighted = terms * weights[:, np.newaxis]
        # A little ridge keeps the fit flat where a slab leaves it open.
        normal = np.einsum("vs,vt->st", weighted, terms) + np.eye(terms.shape[1]) * len(terms) / 1e3
        coefficients = np.linalg.solve(normal, np.einsum("vt,v->t", weighted, offsets))
    return float(center), coefficients, spread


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


def picture_shape(shape: tuple[int, ...], spacing: Spacing, step: float) -> tuple[int, ...]:
    longest = float(np.multiply(shape, spacing).max())
    return grid_shape(shape, spacing, step * longest / HEAD_IN_PICTURE)


def head_box(image: Array) -> Box:
    """The box round the head in an image of relative intensities, without lettering or noise."""
    sparse_shape = tuple(min(side, _SPARSE_SIDE) for side in image.shape)
    labels, sizes = components(resize(image, sparse_shape) > _TISSUE, diagonal=False)
    box = bounding_box((sizes >= 0.05 * sizes.max())[labels], 1)
    return tuple(
        slice(part.start * side // sparse, -(-part.stop * side // sparse))
        for part, side, sparse in zip(box, image.shape, sparse_shape, strict=True)
    )
