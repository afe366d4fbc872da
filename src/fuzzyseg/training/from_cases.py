"""Turning a scan and its labels into an example."""

from dataclasses import replace

import numpy as np

from fuzzyseg.core.arrays import Array, Mask, Spacing
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.imaging import bounding_box, resize
from fuzzyseg.core.network.inputs import grid_shape, head_box, picture_shape, relative
from fuzzyseg.core.network.signature import PIXEL, SLOTS, TUMOR_STEP, shows_only_core
from fuzzyseg.core.preprocessing.brain_mask import brain_mask, stripped_brain
from fuzzyseg.core.preprocessing.plausibility import is_plausible_voxel
from fuzzyseg.core.sequences import UNKNOWN_SEQUENCE
from fuzzyseg.io.sample import phantom
from fuzzyseg.pipeline.labels import LabelMap, check_same_grid
from fuzzyseg.pipeline.prepare import finite, working_grid
from fuzzyseg.pipeline.scan import Scan
from fuzzyseg.training.example import IMAGE_LEVELS, LABEL_LEVELS, Example
from fuzzyseg.training.rough_brain import rough_brain

_PHANTOMS = (("glioma", 101), ("glioma", 102), ("non-enhancing", 103), ("healthy", 104))
_PHANTOM_WEIGHT = 0.4
_MOST_VOXELS = 200**3  # on the network's grid, far more than any head


def example_of(scan: Scan, truth: LabelMap, *, from_scratch: bool) -> Example:
    """Make a training example. From scratch, not even the brain mask is a learned one."""
    check_same_grid(truth.name, truth.grid, scan.case_id, scan.grid)
    shape, spacing = working_grid(scan.grid)
    if not (is_picture := len(shape) == 2) and not (spacing and is_plausible_voxel(spacing)):
        raise InputError(f"{scan.case_id} has no believable voxel size, which training needs.")
    spacing = spacing or (1.0, 1.0)
    names = (scan.primary,) if is_picture else tuple(s for s in SLOTS if s in scan.sequences)
    first = scan.sequences[scan.primary].reshape(shape)
    stripped = stripped_brain(first, spacing)
    images = [relative(finite(scan.sequences[name].reshape(shape)), stripped) for name in names]
    box = head_box(images[0]) if stripped is None else bounding_box(stripped)
    coarse_shape = _coarse_shape(images[0][box].shape, spacing, scan.case_id)

    def coarse(array: Array) -> Array:
        return resize(array.reshape(shape)[box], coarse_shape)

    masks, known = _regions(truth, names, is_picture)
    images, regions = [coarse(each) for each in images], [coarse(each) for each in masks]
    tumor = np.maximum.reduce(regions)
    if stripped is None and from_scratch:
        brain = rough_brain(images[0], tumor > 0.5, PIXEL if is_picture else TUMOR_STEP)
    else:
        brain = coarse(brain_mask(first, spacing) if stripped is None else stripped)
    inside = (brain := np.maximum(brain, tumor)) > 0.9
    if not inside.any():
        raise InputError(f"No brain was found in {scan.case_id}, so it cannot be trained on.")
    stored = [image * (IMAGE_LEVELS / max(np.median(image[inside]), 0.1)) for image in images]
    stored += [label * LABEL_LEVELS for label in (*regions, brain)]
    voxels = np.rint(stored).clip(0, 255).astype(np.uint8)
    if is_picture:
        voxels, names = voxels[:, np.newaxis], (UNKNOWN_SEQUENCE,)
    return Example(voxels, names, known, stripped is not None)


def phantom_examples() -> list[Example]:
    """Make examples of the phantom, which is what a newcomer tries first."""
    made = (phantom(variant, seed=seed) for variant, seed in _PHANTOMS)  # type: ignore[arg-type]
    return [replace(example_of(*each, from_scratch=True), weight=_PHANTOM_WEIGHT) for each in made]


def _coarse_shape(shape: tuple[int, ...], spacing: Spacing, case_id: str) -> tuple[int, ...]:
    if len(shape) == 2:
        return picture_shape(shape, spacing)
    coarse = grid_shape(shape, spacing, TUMOR_STEP)
    if np.prod(coarse, dtype=float) > _MOST_VOXELS or min(coarse) < 2:
        sides = " × ".join(f"{side:.3g}" for side in np.multiply(shape, spacing))
        raise InputError(f"By its header, the head in {case_id} measures {sides} mm.")
    return coarse


def _regions(
    truth: LabelMap, sequences: tuple[str, ...], is_picture: bool
) -> tuple[list[Mask], tuple[bool, bool, bool]]:
    """The three regions, and which of them the labels tell."""
    convention = truth.convention()
    if "ET" in convention.regions:
        regions = [convention.mask(truth.labels, each) for each in ("WT", "TC", "ET")]
        return regions, (True, "TC" in convention.regions, True)
    mask = convention.mask(truth.labels)
    nothing = np.zeros_like(mask)
    if not mask.any():
        return [nothing] * 3, (True,) * 3
    # A binary mask is taken to be what `auto` should outline from the same sequences.
    if not is_picture and shows_only_core(sequences):
        return [mask, mask, nothing], (False, True, False)
    return [mask, nothing, nothing], (True, False, False)
