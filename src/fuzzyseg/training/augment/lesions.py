"""More tumours than the few that there are, and lesions that are not tumours.

Intensities are standardised ones, except in `graft`, which takes either kind.
"""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.tissues import REGIONS
from fuzzyseg.training.augment.fields import Random, blur, ramp, waves
from fuzzyseg.training.augment.patches import Cut, Patch, cut_patch, mirrored, turned
from fuzzyseg.training.example import Stack

TUMOR_MASKS = (*REGIONS, "enhances")

_SMALL = 10.0  # mL; a smaller lesion would count for too little beside a large one
# The range of each sequence's standardised intensity.
_WHITE_MATTER_DISEASE = {"flair": (1, 2.8), "t2": (0.6, 1.6), "t1ce": (-1, 0), "t1": (-1, 0)}
_EDEMA = {"flair": (1.2, 2.8), "t2": (0.6, 1.6), "t1ce": (-0.9, 0), "t1": (-0.9, 0)}
_RIM = {"flair": (0.8, 2.8), "t2": (0.3, 1.6), "t1ce": (1.4, 3.4), "t1": (-1, 0.2)}
_FLUID = {"flair": (-2.4, -1.3), "t2": (1.6, 3), "t1ce": (-2.2, -1.3), "t1": (-2.2, -1.3)}
_NECROSIS = {"flair": (0, 2.5), "t2": (1, 2.4), "t1ce": (-1.5, 0), "t1": (-1.5, -0.3)}


def graft(host: Patch, donor: Stack, place: Array, shrink: float, rng: Random) -> None:
    """Copy the donor's tumour, `shrink` times smaller, into the host's brain at `place`."""
    tumor = next(donor.places[name] for name in REGIONS if name in donor.places)
    center = np.median(donor.places.get("TC", tumor), axis=0)
    scale = shrink * host.step / donor.step
    reach = np.linalg.norm(tumor - center, axis=1).max() / scale + 3
    if not (box := _box_round(host, place, reach)):
        return
    frame = turned(rng, 0.3, 0) @ mirrored(rng, 0.5) * scale
    middle = np.array([(part.start + part.stop - 1) / 2 for part in box])
    shape = tuple(part.stop - part.start for part in box)
    cut = Cut(donor, center + frame @ (middle - place), frame, shape)
    given = cut_patch(cut, host.step, host.images, ["brain", *TUMOR_MASKS])
    # The real tissue round the tumour comes too, so that its edge is a real one.
    share = (3 * blur(given.tumor, max(rng.uniform(0.5, 2.5) / host.step, 0.4))).clamp(max=1)
    _blend(host, box, given.images, given.masks, share * given.brain)


def add_nodule(host: Patch, place: Array, rng: Random) -> None:
    """Draw a small enhancing lesion, solid or a ring, with or without oedema."""
    radius = rng.uniform(4, 11)  # mm
    edema = rng.choice([0, rng.uniform(1, 4), rng.uniform(2, 10)])
    if not (box := _box_round(host, place, 1.4 * (radius + edema) / host.step + 2)):
        return
    distance = _rough_distance(host, box, place, radius, rng)

    def within(limit: float | Tensor) -> Tensor:
        return ramp((limit - distance) / host.step)

    core = within(radius)
    whole = core.maximum(within(radius + edema * (1 + 0.25 * waves(core, 10 / host.step))))
    necrosis = within(radius - rng.uniform(2, 5)) * (rng.random() < 0.5)
    images = {}
    for name, image in host.images.items():
        texture = rng.uniform(0, 0.25) * waves(core, 3 / host.step) + 0.15 * image[box]
        images[name] = texture + (
            rng.uniform(*_EDEMA[name]) * (1 - core)
            + rng.uniform(*_RIM[name]) * (core - necrosis)
            + rng.uniform(*_NECROSIS[name]) * necrosis
        )
    full = torch.ones_like(core)
    inner = {"TC": core / whole.clamp(min=1e-3), "ET": (core - necrosis) / whole.clamp(min=1e-3)}
    _blend(host, box, images, {"WT": full, "enhances": full} | inner, whole)


def add_stranger(host: Patch, place: Array, rng: Random) -> None:
    """Draw a lesion that is like no glioma, and that only a user's mark can tell for one."""
    radius = rng.uniform(5, 20)  # mm
    if box := _box_round(host, place, 1.4 * radius / host.step + 2):
        inside = ramp((radius - _rough_distance(host, box, place, radius, rng)) / host.step)
        texture = rng.uniform(0, 0.4) * waves(inside, rng.uniform(3, 10) / host.step)
        images = {name: texture + rng.uniform(-3, 3) for name in host.images}
        level = rng.integers(len(REGIONS))
        masks = {name: torch.full_like(inside, float(n <= level)) for n, name in enumerate(REGIONS)}
        _blend(host, box, images, masks, inside)


def add_fluid(host: Patch, place: Array, rng: Random) -> None:
    """Draw a swollen ventricle, a cavity or a harmless cyst. It may touch the tumour."""
    radius = rng.uniform(10, 38)  # mm
    if box := _box_round(host, place, (1.4 * radius + 6) / host.step + 2):
        depth = radius - _rough_distance(host, box, place, radius, rng)
        inside = ramp(depth / (2 * host.step))
        near_tumor = blur(host.tumor[box], rng.uniform(0.5, 3) / host.step)
        free = (1 - 3 * near_tumor).clamp(min=0) * (1 - host.tumor[box])
        # Under pressure, fluid seeps into the wall, which then looks like oedema.
        wall = rng.choice([0, rng.uniform(1, 4)]) * (1 + 0.5 * waves(inside, 25 / host.step))
        seeping, share = ramp((depth + wall) / (2 * host.step)) * free, inside * free
        for name, image in host.images.items():
            wet = rng.uniform(*_WHITE_MATTER_DISEASE[name])
            image[box] = image[box].lerp(image[box] * 0.2 + wet, seeping - share)
            texture = rng.uniform(0, 0.15) * waves(inside, rng.uniform(4, 25) / host.step)
            image[box] = image[box].lerp(texture + rng.uniform(*_FLUID[name]), share)


def _rough_distance(
    host: Patch, box: tuple[slice, ...], place: Array, radius: float, rng: Random
) -> Tensor:
    """Millimetres from a place, uneven enough to give a ball of this radius a natural edge."""
    stretch = np.exp(rng.normal(0, 0.1, 3)) * host.step
    z, y, x = (
        (torch.arange(part.start, part.stop, device=host.brain.device) - at) * each
        for part, at, each in zip(box, place, stretch, strict=True)
    )
    distance = (z[:, None, None] ** 2 + y[:, None] ** 2 + x**2).sqrt()
    return distance + rng.uniform(0, 0.12) * radius * waves(distance, 8 / host.step)


def _box_round(patch: Patch, place: Array, reach: float) -> tuple[slice, ...] | None:
    start = np.floor(place - reach).astype(int).clip(min=0)
    stop = np.minimum(np.ceil(place + reach).astype(int) + 1, patch.cut.shape)
    return tuple(map(slice, start.tolist(), stop.tolist())) if (stop > start).all() else None


def _blend(
    host: Patch,
    box: tuple[slice, ...],
    images: dict[str, Tensor],
    masks: dict[str, Tensor],
    share: Tensor,
) -> None:
    share = share * host.brain[box] * (1 - host.tumor[box])
    for name, image in host.images.items():
        image[box] = image[box].lerp(images[name], share)
    for name in set(TUMOR_MASKS) & set(host.masks):
        mask = host.masks.pop(name).clone()
        if name in masks:  # or else the region is no longer labelled throughout
            mask[box] = mask[box].lerp(masks[name], share)
            host.masks[name] = mask
    if share.sum() * host.step**3 < 1000 * _SMALL:
        emphasis = torch.ones_like(host.brain)
        emphasis[box] += host.step**2 * share  # the coarser the voxels, the fewer it has
        host.emphasize(emphasis)


def heal(patch: Patch) -> None:
    """Cover the tumour with the other hemisphere, for a brain that has little or none."""
    cut = patch.cut
    across = np.array([1, 1, -1])
    center = cut.stack.middle + (cut.center - cut.stack.middle) * across
    mirror = replace(cut, center=center, frame=cut.frame * across[:, None])
    other = cut_patch(mirror, patch.step, patch.images, patch.masks)
    share = (6 * blur(patch.tumor, 6 / patch.step)).clamp(max=1)
    for own, mirrored_ones in ((patch.images, other.images), (patch.masks, other.masks)):
        for name in own:
            own[name] = own[name].lerp(mirrored_ones[name], share)


def vary_contrast(patch: Patch, rng: Random) -> None:
    """Make the tumour fainter or plainer, each sequence by its own amount and unevenly."""
    tumor = blur(patch.tumor, 1 / patch.step)
    change = (rng.uniform(-0.35, 0.2) + 0.1 * waves(tumor, 20 / patch.step)) * tumor
    for name, image in patch.images.items():
        excess = (image * tumor).sum() / (tumor.sum() + 1)
        patch.images[name] = image + change * (excess * rng.uniform(0.5, 1.3))


def vary_enhancement(patch: Patch, rng: Random, removed: bool) -> None:
    """Weaken or remove the uptake of contrast agent. T1 shows what lies under it."""
    near = (4 * blur(patch.masks["TC"], max(1.5 / patch.step, 0.6))).clamp(max=1)
    amount = 1 if removed else rng.uniform(-0.3, 0.5)
    patch.images["t1ce"] = patch.images["t1ce"].lerp(patch.images["t1"], near * amount)
    for name in {"ET", "enhances"} & set(patch.masks) if removed else ():
        patch.masks[name] = torch.zeros_like(near)


def add_white_matter_disease(patch: Patch, rng: Random) -> None:
    """Add the caps round the ventricles and the scattered spots of age and multiple sclerosis."""
    name, image = next(iter(patch.images.items()))
    z, y, x = patch.cut.position()
    deep = (1.3 - ((z + 12) / 38) ** 2 - (y / 62) ** 2 - (x / 42) ** 2).clamp(0, 0.6) / 0.6
    fluid = ramp(3 * ((image if name == "t2" else -image) - 1.3)) * patch.brain
    beside = blur(fluid * deep**2, rng.uniform(3, 7) / patch.step)
    caps = beside * rng.uniform(0, 7) * (1 + 0.35 * waves(image, 18 / patch.step)) * ramp(-z / 9)
    caps = ramp(2.5 * (caps * ramp((x.abs() - 9) / 8) - 0.6))
    spots = waves(image, rng.uniform(4, 9) / patch.step) + 1.5 * deep - rng.uniform(3.2, 4.6)
    share = caps.maximum(ramp(2 * spots) * deep) * (1 - fluid) * (1 - patch.tumor)
    for name, image in patch.images.items():
        patch.images[name] = image.lerp(
            image * 0.2 + rng.uniform(*_WHITE_MATTER_DISEASE[name]), share
        )
