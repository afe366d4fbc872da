"""What scanners, protocols and exports do to an image."""

import numpy as np
import torch
from torch import Tensor

from fuzzyseg.core.network.inputs import BRIGHTEST
from fuzzyseg.training.augment.fields import Random, blur, ramp, thickened, waves
from fuzzyseg.training.augment.lesions import TUMOR_MASKS
from fuzzyseg.training.augment.patches import Patch


def rescan_brain(patch: Patch, rng: Random) -> None:
    """Change each standardised sequence's contrast, shading, ghosts, noise and voxel size."""
    shared = _voxel_size(rng, patch.step)
    for name, image in patch.images.items():
        gain, bend = np.exp(rng.normal(0, 0.1)), rng.normal(0, 0.07)
        image = gain * image + bend * image.abs() + rng.normal(0, 0.06)
        if rng.random() < 0.3:
            image += rng.uniform(0, 0.2) * waves(image, 60 / patch.step)
        if rng.random() < 0.06:  # the ghost of a head that moved
            shift = round(rng.uniform(-12, 12) / patch.step)
            image = image.lerp(image.roll(shift, int(rng.integers(3))), rng.uniform(0.1, 0.3))
        if rng.random() < 0.35:
            image += rng.uniform(0, 0.35) / patch.step * torch.randn_like(image)
        sizes = _voxel_size(rng, patch.step) if rng.random() < 0.4 else shared
        patch.images[name] = thickened(image, sizes)


def _voxel_size(rng: Random, step: float) -> list[float]:
    """In voxels of the patch: mostly as it is, else thick slices or coarse all round."""
    sizes, luck = [1.0] * 3, rng.random()
    if luck < 0.13:
        sizes[rng.choice(3, p=(0.7, 0.15, 0.15))] = rng.uniform(2.5, 7) / step
    elif luck < 0.22:
        sizes = [rng.uniform(1.5, 3.2) / step] * 3
    return sizes


def rescan_head(image: Tensor, step: float, rng: Random, strength: float = 1.0) -> Tensor:
    """Change the contrast, shading, sharpness, noise and window of relative intensities."""
    image = image.clamp(min=1e-4) ** np.exp(strength * rng.uniform(-0.35, 0.35))
    image *= np.exp(strength * rng.uniform(-0.25, 0.25))
    if rng.random() < 0.5:
        image *= (strength * rng.uniform(0, 0.15) * waves(image, 90 / step)).exp()
    if len(image) > 1:
        image = thickened(image, _voxel_size(rng, step))
    if rng.random() < 0.4:  # softer, or sharper
        image = image.lerp(blur(image, 0.8), rng.uniform(-1, 0.8))
    if rng.random() < 0.4:
        image += rng.uniform(0, 0.06) * torch.randn_like(image)
    return image.abs().clamp(max=rng.uniform(1.5, 3) if rng.random() < 0.15 else BRIGHTEST)


def slab(patch: Patch, thickness: float, rng: Random) -> Tensor:
    """1 inside a slab of this many millimetres, mostly axial, somewhere in the brain."""
    across = patch.cut.position()[rng.choice(3, p=(0.8, 0.1, 0.1))]
    return ((across - rng.uniform(-45, 35)).abs() < thickness / 2).float()


def displace(patch: Patch, name: str, rng: Random) -> None:
    """Shift one sequence, as if the head had moved and nothing had aligned it."""
    millimeters = rng.normal(0, rng.choice([1, 8]), 3)
    shift = np.rint(millimeters / patch.step).astype(int).tolist()
    patch.images[name] = patch.images[name].roll(shift, (0, 1, 2))
    if name == "t1ce" and np.linalg.norm(millimeters) > 3:  # the core can no longer be placed
        for each in TUMOR_MASKS[1:]:
            patch.masks.pop(each, None)
    elif name == "t1ce":
        for each in {"TC", "ET"} & set(patch.masks):
            patch.masks[each] = patch.masks[each].roll(shift, (0, 1, 2))


def loosen_brain_mask(patch: Patch, has_skull: bool, rng: Random) -> None:
    """Move the mask's edge, which in a head is a guess, and let a little skull in."""
    soft = blur(patch.brain, 2.5 / patch.step)
    level = rng.uniform(0.15, 0.6) + 0.07 * waves(soft, 30 / patch.step)
    if not has_skull:
        for name, image in patch.images.items():
            skull = rng.uniform(-2, 1) + waves(image, 12 / patch.step) * rng.uniform(0.3, 1.5)
            patch.images[name] = skull.lerp(image, patch.brain)
    patch.masks["brain"] = ramp((soft - level.clamp(min=0.1)) * 20 / patch.step**1.2).maximum(
        patch.tumor
    )


def exported(picture: Tensor, rng: Random) -> Tensor:
    """Add a dark cut-off, and the frames and lettering of a screenshot."""
    if rng.random() < 0.25:
        black = rng.uniform(0, 0.4)
        picture = ((picture - black) / (1 - black)).clamp(min=0)
    if rng.random() < 0.05:
        side = picture.shape[-1]
        offsets = (torch.arange(side, device=picture.device) - (side - 1) / 2).abs()
        frame = ramp(1 - (offsets.maximum(offsets[:, None]) - rng.uniform(0.44, 0.5) * side).abs())
        picture = picture.maximum(frame * rng.uniform(1, 3))
    if rng.random() < 0.08:
        letters = (waves(picture, 1.5) > 1) * (waves(picture, 16) > 1.2) * (picture < 0.2)
        picture = picture.maximum(letters * rng.uniform(1, 3))
    return picture
