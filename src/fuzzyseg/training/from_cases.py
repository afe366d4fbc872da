"""Turning a scan and its labels into an example."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.ndimage import distance_transform_edt

from fuzzyseg.core.arrays import Array, Mask, Spacing
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.imaging import bounding_box, components, resize
from fuzzyseg.core.network.brain import StandardBrain, resize_mask
from fuzzyseg.core.network.inputs import (
    BRIGHTEST,
    FARTHEST,
    grid_shape,
    head_box,
    picture_shape,
    relative,
)
from fuzzyseg.core.network.model import Model
from fuzzyseg.core.network.sequences import with_sequence_named
from fuzzyseg.core.network.signature import NETWORKS, PARTS, shows_only_core
from fuzzyseg.core.preprocessing.layout import Layout
from fuzzyseg.core.preprocessing.plausibility import is_plausible_voxel
from fuzzyseg.core.sequences import SEQUENCE_TITLES, UNKNOWN_SEQUENCE
from fuzzyseg.core.tissues import REGIONS, Tissue
from fuzzyseg.io.label_files import read_labels
from fuzzyseg.io.sample import phantom
from fuzzyseg.methods.method import UNTOUCHED
from fuzzyseg.pipeline.align import sharper_sequences
from fuzzyseg.pipeline.labels import LabelMap, check_same_grid
from fuzzyseg.pipeline.prepare import find_brain, finite, prepare, working_grid
from fuzzyseg.pipeline.scan import Scan
from fuzzyseg.training.example import PHANTOMS, Example, Stack, gaps_of

_PHANTOMS = (  # the variant, and its voxels in mm
    *(("glioma", 1), ("glioma", 1), ("non-enhancing", 1)),
    *(("healthy", 1), ("healthy", 2), ("healthy", 3)),
)
# mm; finer than the networks' own voxels, since turning a patch blurs it.
_HEAD_STEP, _COARSE_STEP, _PICTURE_STEP = 1.5, 2.0, 1.04
_LONGEST_HEAD = 600.0  # mm
_PAIRED_PARTS = 6
_LEAST_ENHANCING = 50  # mm³


def example_of(scan: Scan, truth: LabelMap, model: Model) -> Example:
    """The `model` finds the brain in a head that has no labels for it, and names a lone image."""
    check_same_grid(truth.name, truth.grid, scan.case_id, scan.grid)
    shape, spacing = working_grid(scan.grid)
    source = scan.sources.get(scan.primary)
    group = source.path.parent.parent.name if source else ""
    if len(shape) == 2:
        masks = {n: m.reshape(shape) for n, m in _ignored(truth).items()}
        masks["WT"] = truth.convention().mask(truth.labels).reshape(shape)
        image = finite(scan.sequences[scan.primary].reshape(shape))
        stack = _picture(image, spacing or (1, 1), masks)
        return Example(stack, stack, stack, group=group)
    if not (spacing and is_plausible_voxel(spacing)):
        raise InputError(f"{scan.case_id} has no believable voxel size, which training needs.")
    if (sides := np.multiply(shape, spacing)).max() > _LONGEST_HEAD:
        listed = " × ".join(f"{side:.3g}" for side in sides)
        raise InputError(f"By its header, {scan.case_id} measures {listed} mm.")
    return replace(_volume(scan, truth, spacing, model), group=group)


def phantom_examples(model: Model) -> list[Example]:
    """Make examples of the phantom, which is what a newcomer tries first."""
    made = (
        phantom(variant, voxel_size=size, seed=seed)  # type: ignore[arg-type]
        for seed, (variant, size) in enumerate(_PHANTOMS, 101)
    )
    examples = (example_of(*each, model) for each in made)
    return [replace(each, group=PHANTOMS) for each in examples]


def _volume(scan: Scan, truth: LabelMap, spacing: Spacing, model: Model) -> Example:
    anatomy, tumor = _anatomy_beside(scan), truth.convention().mask(truth.labels)
    brain = scan.brain if anatomy is None else anatomy > 0
    brain = tumor | (find_brain(scan, model=model) if brain is None else brain)
    names = tuple(name for name in SEQUENCE_TITLES if name in scan.sequences)
    prepared = prepare(scan.with_brain(brain), names, UNTOUCHED.preprocessing, model)
    prepared = replace(prepared, sharper=sharper_sequences(scan, prepared.box))
    layout = Layout(prepared, for_networks=True)
    standard = with_sequence_named(model, StandardBrain.of(layout))
    if not standard.images:
        raise InputError(f"No brain was found in {scan.case_id}, so it cannot be trained on.")
    masks = _regions(truth, tuple(standard.images)) | _ignored(truth) | {"brain": brain}

    images = {n: scan.sequences.get(n, scan.sequences[scan.primary]) for n in standard.images}
    head = _head(images, spacing, masks | _parts(anatomy), standard.has_skull)
    shape, step = standard.mask.shape, NETWORKS["outliner"].step
    masks = {n: resize_mask(layout.laid_out(m[prepared.box]), shape) for n, m in masks.items()}
    masks |= {gaps_of(name): standard.mask & ~shown for name, shown in standard.shown.items()}
    limits = (-FARTHEST, FARTHEST)
    fine = Stack.of(step, standard.images, limits, masks)
    coarse = _stack(standard.images, (step,) * 3, _COARSE_STEP, limits, masks | _enhancing(masks))
    return Example(head, fine, coarse, standard.has_skull)


def _picture(image: Array, spacing: Spacing, masks: Mapping[str, Mask]) -> Stack:
    box = head_box(image := relative(image))
    shape = picture_shape(image[box].shape, spacing, _PICTURE_STEP)
    masks = {name: resize_mask(mask[box], shape)[np.newaxis] for name, mask in masks.items()}
    images = {UNKNOWN_SEQUENCE: resize(image[box], shape)[np.newaxis]}
    return Stack.of(_PICTURE_STEP, images, (0, BRIGHTEST), masks)


def _head(
    images: Mapping[str, Array], spacing: Spacing, masks: Mapping[str, Mask], has_skull: bool
) -> Stack:
    inside = None if has_skull else masks["brain"]
    images = {name: relative(finite(image), inside) for name, image in images.items()}
    box = head_box(next(iter(images.values()))) if inside is None else bounding_box(inside)
    images, masks = ({n: each[box] for n, each in arrays.items()} for arrays in (images, masks))
    return _stack(images, spacing, _HEAD_STEP, (0, BRIGHTEST), masks)


def _stack(
    images: Mapping[str, Array],
    spacing: Spacing,
    step: float,
    limits: tuple[float, float],
    masks: Mapping[str, Mask],
) -> Stack:
    shape = grid_shape(masks["brain"].shape, spacing, step)
    images = {name: resize(image, shape) for name, image in images.items()}
    return Stack.of(step, images, limits, {n: resize_mask(m, shape) for n, m in masks.items()})


def _regions(truth: LabelMap, sequences: tuple[str, ...]) -> dict[str, Mask]:
    """Those that the labels tell."""
    masks = truth.convention().masks(truth.labels)
    if not (tumor := next(iter(masks.values()))).any():
        return dict.fromkeys(REGIONS, tumor)
    if list(masks) == ["WT"] and shows_only_core(sequences):
        return {"TC": tumor}  # which is what `auto` outlines from such sequences
    return masks


def _ignored(truth: LabelMap) -> dict[str, Mask]:
    ignored = truth.convention().where(truth.labels, Tissue.IGNORE)
    return {"ignore": ignored} if ignored.any() else {}


def _enhancing(masks: Mapping[str, Mask]) -> dict[str, Mask]:
    """The whole of each tumour that enhances anywhere."""
    if not {"WT", "ET"} <= set(masks):
        return {}
    labels, sizes = components(masks["WT"])
    enhances = np.bincount(labels[masks["ET"]], minlength=len(sizes)) > _LEAST_ENHANCING
    return {"enhances": enhances[labels] & masks["WT"]}


def _anatomy_beside(scan: Scan) -> Array | None:
    source = scan.sources.get(scan.primary)
    path = source and source.path.with_name(f"{scan.case_id}_anatomy.nii.gz")
    if not (path and path.is_file()):
        return None
    return read_labels(path).placed_on(scan.grid, scan.case_id).labels


def _parts(anatomy: Array | None) -> dict[str, Mask]:
    """The paired parts count right, left, right and so on; the others follow with a label each."""
    if anatomy is None:
        return {}
    paired = (anatomy > 0) & (anatomy <= 2 * _PAIRED_PARTS)
    numbers = np.where(paired, (anatomy + 1) // 2, anatomy.astype(int) - _PAIRED_PARTS)
    nearest = distance_transform_edt(~paired, return_distances=False, return_indices=True)
    left = (anatomy[tuple(nearest)] % 2 == 0) & (anatomy > 0)
    return {"left": left} | {name: numbers == number for number, name in enumerate(PARTS, 1)}
