"""Finding the regions that look like a mass.

No one threshold suits T1, T2 and FLAIR alike, so a ladder of thresholds proposes regions, and each
is judged by what masses have in common: an edge, bulk, roundness and no twin on the other side.
"""

from dataclasses import dataclass

import numpy as np

from fuzzyseg.core.arrays import Array, Mask, Spacing
from fuzzyseg.core.imaging import (
    closing,
    components,
    dilate,
    erode,
    fill_holes,
    opening,
    window_sum,
)
from fuzzyseg.core.tumor.picture.midline import mirror_indices
from fuzzyseg.core.tumor.picture.standardize import Slice

_LEVELS = 0.85 * 1.45 ** np.arange(6)  # standard deviations
_MIXED_LEVELS = _LEVELS[:4]
_BRIGHT_ENOUGH = 4.0  # more is no evidence, as fluid and vessels are the brightest things of all
_MENINGES = 1.5  # mm at the brain's surface
_RIM = 3.0  # mm
_UNIT_AREA, _LARGE_AREA = 500.0, 3000.0  # mm²
_SYMMETRIC_WORTH = 0.15  # not 0, since some tumours do straddle the midline
_GAP = 8  # blank rows between stacked levels, more than any filter here can bridge


@dataclass(frozen=True)
class Candidate:
    """`evidence` is the image in which `region` is bright. A `mixed` one may be partly dark."""

    region: Mask
    evidence: Array
    mixed: bool
    prominence: float
    asymmetry: float


def locate(picture: Slice, thickness: float) -> list[Candidate]:
    """The best few regions that do not overlap, the most prominent first."""
    mirror = mirror_indices(picture)
    found = _bright(picture, thickness, mirror) + _mixed(picture, thickness, mirror)
    kept: list[Candidate] = []
    for candidate in sorted(found, key=lambda candidate: -candidate.prominence):
        if not any((candidate.region & other.region).any() for other in kept):
            kept.append(candidate)
    return kept


def _bright(picture: Slice, thickness: float, mirror: Array) -> list[Candidate]:
    """Holes are filled before thin parts go, so that a thin ring counts with all it encloses."""
    above = _ladder(picture, picture.scores, _LEVELS)
    regions = opening(fill_holes(above), thickness / 2, picture.spacing)
    return _judge(picture, picture.scores, above, regions, mirror, mixed=False)


def _mixed(picture: Slice, thickness: float, mirror: Array) -> list[Candidate]:
    """Cysts and necrosis are dark. So are ventricles, so these regions must be twice as thick."""
    unusual, spacing = np.abs(picture.scores), picture.spacing
    above = _ladder(picture, unusual, _MIXED_LEVELS)
    # Where dark meets bright, a seam of normal intensity has to be closed.
    solid = opening(closing(above, spacing[0], spacing), 2, spacing)
    regions = opening(fill_holes(solid), thickness, spacing)
    return _judge(picture, unusual, above, regions, mirror, mixed=True)


def _ladder(picture: Slice, evidence: Array, levels: Array) -> Mask:
    """One mask for each level, stacked into a tall image so that each filter runs only once."""
    inner = erode(picture.brain, _MENINGES, picture.spacing)
    return np.vstack([_spaced(inner & (evidence > level)) for level in levels])


def _spaced(image: Array) -> Array:
    return np.vstack([image, np.zeros((_GAP, image.shape[1]), image.dtype)])


def _judge(
    picture: Slice, evidence: Array, above: Mask, regions: Mask, mirror: Array, *, mixed: bool
) -> list[Candidate]:
    labels, sizes = components(regions, diagonal=False)
    if not sizes.any():
        return []
    height, width = picture.brain.shape
    stack = (len(regions) // (height + _GAP), 1)
    capped = np.clip(evidence, 0, _BRIGHT_ENOUGH)
    contrast = _edge_contrast(
        np.tile(_spaced(capped), stack),
        np.tile(_spaced(picture.brain), stack),
        labels,
        picture.spacing,
    )

    pixels = np.flatnonzero(regions)
    owner = labels.take(pixels).astype(np.intp)
    rows, columns = np.divmod(pixels, width)
    places = rows % (height + _GAP) * width + columns

    def mean(values: Array) -> Array:
        return np.bincount(owner, values, sizes.size) / np.maximum(sizes, 1)

    own, twin = capped.take(places), capped.take(mirror.take(places))
    asymmetry = 1 - mean(np.minimum(own, twin)) / np.maximum(mean(own), 1e-6)
    variance = sum(mean(axis**2) - mean(axis) ** 2 for axis in (rows, columns)) + 1 / 6
    roundness = sizes / (2 * np.pi * variance)  # 1 for a disc
    bulk = (np.minimum(sizes * np.prod(picture.spacing), _LARGE_AREA) / _UNIT_AREA) ** 0.7
    solidity = np.sqrt(mean(above.take(pixels)))  # low where sulci merely surround normal brain
    prominence = contrast * bulk * roundness * solidity
    prominence *= _SYMMETRIC_WORTH + (1 - _SYMMETRIC_WORTH) * asymmetry
    prominence[sizes > picture.brain.sum() / 2] = 0  # the majority is what defines normal

    candidates = []
    for label in np.flatnonzero(prominence > prominence.max() / 3):
        region = np.zeros(picture.brain.shape, bool)
        region.put(places[owner == label], True)
        candidates.append(
            Candidate(region, evidence, mixed, float(prominence[label]), float(asymmetry[label]))
        )
    return candidates


def _edge_contrast(values: Array, brain: Mask, labels: Array, spacing: Spacing) -> Array:
    """For each label, how much brighter its rim is than the brain just outside."""
    regions = labels > 0
    rim = np.flatnonzero(regions & ~erode(regions, max(_RIM, spacing[0]), spacing))
    outside = brain & ~dilate(regions, spacing[0], spacing)  # beyond the blur of the edge

    def total(image: Array) -> Array:
        return np.bincount(labels.take(rim).astype(np.intp), image.take(rim), labels.max() + 1)

    within = total(values) / np.maximum(total(regions), 1)
    neighbors = total(window_sum(outside, 11))
    beyond = total(window_sum(values * outside, 11)) / np.maximum(neighbors, 1)
    return np.where(neighbors > 0, np.maximum(within - beyond, 0), 0)
