"""Whether the sequences lie on each other, judged by where their edges are."""

from collections.abc import Mapping
from itertools import product

import numpy as np

from fuzzyseg.core.arrays import Array, Mask, Spacing
from fuzzyseg.core.imaging import quantiles
from fuzzyseg.core.sequences import SEQUENCE_TITLES

_REACH = 10.0  # mm along each axis
_LEAST_SHIFT = 3.5  # mm
_POINTS = 800
_STRONG = 0.93  # the quantile of edge strength above which a point is followed
_CLEARLY_BETTER = 1.05


def alignment_flags(images: Mapping[str, Array], brain: Mask, spacing: Spacing) -> list[str]:
    """From standardised sequences on a coarse grid."""
    return [
        f"{SEQUENCE_TITLES[name]} lies about {shift:.0f} mm off "
        f"{SEQUENCE_TITLES[next(iter(images))]}; register the sequences first."
        for name, shift in _misaligned(images, brain, spacing).items()
    ]


def _misaligned(images: Mapping[str, Array], brain: Mask, spacing: Spacing) -> dict[str, float]:
    """The sequences whose edges fit the first one's clearly better when shifted, and by how far."""
    if len(images) < 2:
        return {}
    margins = np.ceil(_REACH / np.array(spacing)).astype(int)
    if (np.array(brain.shape) <= 2 * margins + 2).any():
        return {}
    (_, reference), *others = ((name, _edges(each, brain)) for name, each in images.items())
    inner = np.zeros_like(reference)
    middle = tuple(slice(margin, -margin) for margin in margins)
    inner[middle] = reference[middle]
    if not inner.any():
        return {}
    strong = inner >= quantiles(inner[inner > 0], (_STRONG,))[0]
    points = np.flatnonzero(strong)
    points = points[:: (len(points) // _POINTS + 1) | 1]
    shifts = np.array(list(product(*(range(-margin, margin + 1) for margin in margins))))
    places = points + (shifts @ (np.array(inner.strides) // inner.itemsize))[:, np.newaxis]
    found = {}
    for name, edges in others:
        fits = edges.take(places).mean(axis=1)
        shift = float(np.linalg.norm(shifts[fits.argmax()] * spacing))
        if shift >= _LEAST_SHIFT and fits.max() > _CLEARLY_BETTER * fits[len(fits) // 2]:
            found[name] = shift
    return found


def _edges(image: Array, brain: Mask) -> Array:
    """The strength of edges inside the brain, without the outline that all sequences share."""
    image, strength = image.clip(-3, 3), np.zeros(image.shape, np.float32)
    for axis in range(3):
        values, total = image.swapaxes(0, axis), strength.swapaxes(0, axis)
        inside = brain.swapaxes(0, axis)
        total[1:-1] += np.abs(values[2:] - values[:-2]) * (inside[2:] & inside[:-2])
    return strength
