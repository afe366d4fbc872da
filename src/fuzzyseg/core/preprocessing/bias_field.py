"""Removal of the smooth, multiplicative shading that a receive coil leaves."""

import itertools

import numpy as np

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.clustering import Samples
from fuzzyseg.core.clustering.classic import KMeans
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.imaging import bounding_box, quantiles

_DEGREE = 2  # too stiff to follow a tumour
_TISSUES = KMeans(n_clusters=3)
_ROUNDS = 12
_MOST_SAMPLES = 20_000
_FITTED_LEVELS = (0.1, 0.95)  # leaves out fluid, whose logarithm is noisy, and most of a tumour
_TUKEY = 4.685 * 1.4826  # in median absolute residuals


def correct_bias(image: Array, mask: Mask) -> Array:
    """Divide by a field fitted, in turn with tissue classes, to the log intensities in the mask."""
    points = np.flatnonzero(mask)
    points = points[:: (len(points) // _MOST_SAMPLES) | 1]
    values = image.ravel()[points].astype(float)
    # Z-scored data has lost its true zero, so its dark end stands in.
    zero = min(float(quantiles(values, (0.001,))[0]), 0.0)
    low, high = quantiles(values, _FITTED_LEVELS)
    usable = (values > max(low, zero)) & (values <= high)
    logs = np.log(values[usable] - zero)

    axes = [
        (np.arange(size) - (part.start + part.stop - 1) / 2) * 2 / (part.stop - part.start)
        for size, part in zip(mask.shape, bounding_box(mask), strict=True)
    ]
    indices = np.unravel_index(points[usable], mask.shape)
    places = [axis[index] for axis, index in zip(axes, indices, strict=True)]
    design = np.stack(_monomials(places), axis=1)
    try:
        coefficients = _fit(design, logs)
    except InputError:  # too few grey levels to show any shading
        return image

    field = np.full(mask.shape, -(design @ coefficients).mean(), np.float32)
    terms = _monomials([np.clip(axis, -1, 1).astype(np.float32) for axis in np.ix_(*axes)])
    for coefficient, term in zip(coefficients, terms, strict=True):
        field += np.float32(coefficient) * term
    return ((image - np.float32(zero)) * np.exp(-field) + np.float32(zero)).astype(np.float32)


def _monomials(axes: list[Array]) -> list[Array]:
    factors = itertools.combinations_with_replacement([np.ones_like(axes[0]), *axes], _DEGREE)
    return [first * second for first, second in factors][1:]  # the tissue means are the constant


def _fit(design: Array, logs: Array) -> Array:
    coefficients, weights = np.zeros(design.shape[1]), np.ones(len(logs))
    for _ in range(_ROUNDS):
        flat = logs - design @ coefficients
        tissue = _TISSUES.fit(Samples.of(flat), seed=0).assign(flat)
        terms = np.hstack([design, tissue[:, None] == np.arange(1, _TISSUES.n_clusters + 1)])
        solution = np.linalg.lstsq(terms * weights[:, None], logs * weights)[0]
        residuals = logs - terms @ solution
        limit = _TUKEY * np.median(np.abs(residuals)) + 1e-12
        weights = np.maximum(1 - (residuals / limit) ** 2, 0)
        coefficients = solution[: design.shape[1]]
    return coefficients
