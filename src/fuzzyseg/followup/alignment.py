"""Registering one visit to another, and judging whether they show the same head."""

from typing import NamedTuple

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.imaging import erode, gaussian
from fuzzyseg.core.preprocessing.prepared import Prepared
from fuzzyseg.core.registration.fit import Fit, Probe
from fuzzyseg.core.registration.placed import Placed, degrees_turned, shift
from fuzzyseg.core.registration.pyramid import Pyramid
from fuzzyseg.core.registration.rigid import register, resampled
from fuzzyseg.pipeline.scan import Scan

_SHARPEST_FIRST = ("t1ce", "t1", "t2", "flair", "image")
_FOLDS = (1.0, 5.0)  # mm; the pattern of the folds lies between these two blurs
_RIND = 5.0  # mm; all brains are alike at their surface
_THINNEST = 30.0  # mm
# Real visits correlate by 0.59 and more, and two people's brains by 0.28 at most.
_SAME_FOLDS, _CLOSE_FOLDS = 0.38, 0.5
_SAME_SHARPNESS = 0.14  # see `Fit`; in one sequence, real visits have 0.19 and more
_CLOSE = 1.0  # mm


class Alignment(NamedTuple):
    motion: Array  # 4 × 4, from a position in the earlier visit to the same anatomy in the later
    degrees: float
    offset: float | None  # mm that remain to the best fit; None if there is no clear best
    likeness: float | None  # the correlation of the brains' folds, if they share a sequence

    @property
    def is_good(self) -> bool:
        is_close = self.offset is not None and self.offset < _CLOSE
        return is_close and (self.likeness is None or self.likeness >= _CLOSE_FOLDS)

    def describe(self) -> str:
        fit = (
            "no clear best fit"
            if self.offset is None
            else f"{self.offset:.1f} mm from the best fit"
        )
        folds = "" if self.likeness is None else f", and the folds correlate by {self.likeness:.2f}"
        return f"{'Good' if self.is_good else 'Rough'}: turned {self.degrees:.0f}°, {fit}{folds}."


def check_followable(scan: Scan) -> None:
    grid = scan.grid
    if len(grid.shape) != 3 or not (grid.oriented and grid.spacing) or grid.affine is None:
        raise InputError(
            f"{scan.case_id} is not a volume whose header gives its size and position."
        )
    if min(grid.shape) < 4 or min(np.multiply(grid.shape, grid.spacing)) < _THINNEST:
        raise InputError(f"{scan.case_id} is too thin a slab to be registered to another visit.")


def brains_of(scan: Scan, prepared: Prepared) -> dict[str, Placed]:
    """Each sequence inside the brain alone, since scalp and neck lie differently at each visit."""
    affine = scan.grid.affine @ shift(np.array([part.start for part in prepared.box]))

    def masked(name: str, image: Array) -> Array:
        shown = prepared.brain & prepared.shown.get(name, True)
        return np.where(shown, image.astype(np.float32) - float(image.min()) + 1, 0)

    return {name: Placed(masked(name, image), affine) for name, image in prepared.images.items()}


def aligned(
    earlier: dict[str, Placed], later: dict[str, Placed], names: tuple[str, str]
) -> Alignment:
    """Tries the sequences that both have in turn, until one fits well."""
    shared = [name for name in _SHARPEST_FIRST if name in earlier and name in later]
    pairs = [(earlier[name], later[name]) for name in shared[:2]]
    found = []
    for fixed, moving in pairs or [(next(iter(earlier.values())), next(iter(later.values())))]:
        pyramids, probe = (Pyramid(fixed), Pyramid(moving)), Probe(fixed)
        for thorough in (False, True):
            motion = register(*pyramids, thorough=thorough)
            fit, likeness = (
                probe.fit(moving, motion),
                _likeness(*pyramids, motion) if shared else None,
            )
            offset = fit.offset if np.isfinite(fit.offset) else None
            own = Alignment(motion, degrees_turned(motion), offset, likeness)
            if _is_same_head(fit, likeness):
                if own.is_good:
                    return own
                found.append((fit.sharpness, own))
    if not found:
        raise InputError(f"{names[0]} and {names[1]} do not show the same head.")
    return max(found, key=lambda pair: pair[0])[1]


def _is_same_head(fit: Fit, likeness: float | None) -> bool:
    if likeness is None:
        return fit.is_same_head
    return likeness >= _SAME_FOLDS or fit.sharpness >= _SAME_SHARPNESS


def _likeness(fixed: Pyramid, moving: Pyramid, motion: Array) -> float:
    first = fixed.levels[-1]
    second = resampled(moving.levels[-1], motion @ first.affine, first.voxels.shape)
    spacing = tuple(first.spacing)
    inside = erode((first.voxels > 0.05) & (second > 0.05), _RIND, spacing)
    if not inside.any():
        return 0.0
    patterns = []
    for image in (first.voxels, second):
        fine, coarse = (gaussian(image, width, spacing, inside)[inside] for width in _FOLDS)
        # Squeezed, so that a tumour counts for no more than the folds do.
        patterns.append(np.tanh((fine - coarse) / (2 * np.median(np.abs(fine - coarse)) or 1)))
    size = np.sqrt(np.square(patterns).sum(axis=1).prod())
    return round(float((patterns[0] * patterns[1]).sum() / (size or 1)), 2)
