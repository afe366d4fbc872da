"""Put every sequence in standard deviations from normal tissue, with its shading removed."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np

from fuzzyseg.core.arrays import Array, Box, Mask, Spacing
from fuzzyseg.core.imaging import quantiles
from fuzzyseg.core.tumor.cascade.grid import View, thinned

_SAMPLES = 12_000
_REWEIGHTINGS = 5
_QUARTILES_PER_SD = 1.349
_FARTHEST_TISSUE = 7.0  # SD within which 95% of the brain is taken to lie
_LIMIT = 30.0  # SD; no tissue lies farther out, and a hot voxel must not outweigh its neighbours


@dataclass(frozen=True)
class Baseline:
    """Each sequence's normal level, as a polynomial of position, and the spread about it.

    The shading is subtracted, not divided out, because a z-scored scan has no true zero.
    """

    coefficients: Mapping[str, Array]
    spreads: Mapping[str, float]
    extent: tuple[float, ...]

    def apply(self, images: Mapping[str, Array], brain: Mask, spacing: Spacing, box: Box) -> View:
        """The standardised part `box` of images on any grid with the fitted one's corner."""
        inside = np.ascontiguousarray(brain[box])
        positions = [
            _position(np.arange(*part.indices(length)), step, extent)
            for part, length, step, extent in zip(
                box, brain.shape, spacing, self.extent, strict=True
            )
        ]
        standardized = {}
        for name, spread in self.spreads.items():
            level = _polynomial(self.coefficients[name], positions)
            image = np.subtract(images[name][box], level, out=level, casting="unsafe")
            image *= inside / np.float32(spread)
            standardized[name] = image.clip(-_LIMIT, _LIMIT, out=image)
        return View(standardized, inside, spacing)

    def of(self, view: View) -> View:
        return self.apply(view.images, view.brain, view.spacing, (slice(None),) * 3)


def fit_baseline(view: View, normal: Mask, degree: int) -> Baseline:
    """Fit to the `normal` voxels. Sequences that are constant in the brain are left out."""
    index = thinned(np.flatnonzero(normal), _SAMPLES)
    everywhere = thinned(np.flatnonzero(view.brain), _SAMPLES)
    extent = tuple(n * step for n, step in zip(normal.shape, view.spacing, strict=True))
    z, y, x = map(_position, np.unravel_index(index, normal.shape), view.spacing, extent)
    terms = [powers for powers in product(range(degree + 1), repeat=3) if sum(powers) <= degree]
    design = np.array([z**i * y**j * x**k for i, j, k in terms])
    coefficients, spreads = {}, {}
    for name, image in view.images.items():
        center, spread = _center_and_spread(image.take(everywhere).astype(np.float64))
        if spread <= 1e-6 * abs(center):  # no more than rounding
            continue
        values = image.take(index).astype(np.float64)
        fitted = _robust_fit(design, (values - center) / spread) * spread
        offset, residual = _center_and_spread(values - fitted @ design)
        fitted[0] += offset
        coefficients[name] = np.zeros((degree + 1,) * 3)
        coefficients[name][tuple(np.transpose(terms))] = fitted
        spreads[name] = max(residual, spread / 10)
    return Baseline(coefficients, spreads, extent)


def _polynomial(coefficients: Array, positions: list[Array]) -> Array:
    """Horner's rule on a grid, an axis at a time, so that only the last step is full-sized."""
    level = coefficients.astype(np.float32)
    for axis, position in reversed(list(enumerate(np.ix_(*positions)))):
        *lower, highest = np.split(level, level.shape[axis], axis)
        level = highest.repeat(position.size, axis)
        for term in reversed(lower):
            level *= position.astype(np.float32)
            level += term
    return level


def _position(index: Array, step: float, extent: float) -> Array:
    return (index + 0.5) * (2 * step / extent) - 1


def _center_and_spread(values: Array) -> tuple[float, float]:
    low, center, high = quantiles(values, (0.25, 0.5, 0.75))
    # In a clean image one tissue can fill the middle quartiles, which then measure only noise.
    floor = quantiles(np.abs(values - center), (0.95,))[0] / _FARTHEST_TISSUE
    return float(center), float(max((high - low) / _QUARTILES_PER_SD, floor) or values.std())


def _robust_fit(design: Array, values: Array) -> Array:
    """Least squares with Cauchy weights, so that fluid and lesions hardly pull the fit."""
    residual = values
    ridge = 1e-6 * len(values) * np.eye(len(design))  # a thin slab leaves some terms undetermined
    for _ in range(_REWEIGHTINGS):
        weighted = design / (1 + residual**2)
        fitted = np.linalg.solve(weighted @ design.T + ridge, weighted @ values)
        residual = values - fitted @ design
    return fitted
