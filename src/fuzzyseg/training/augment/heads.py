"""Putting stripped brains into made-up heads, and making real heads look like other sequences."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from fuzzyseg.training.augment.fields import Random, blur, ramp, waves
from fuzzyseg.training.augment.patches import Cut, Patch

_ROUNDING = 6.0  # mm; a skull does not follow the brain's smaller folds
# Relative intensities of fluid, grey matter and white matter, then those of each sequence.
_IN_T1 = (0.3, 0.95, 1.35)
_TISSUES = {"flair": (0.2, 1.25, 1.0), "t2": (2.6, 1.3, 0.9), "t1": (0.3, 1.0, 1.25)}


def with_generated_head(patch: Patch, name: str, rng: Random) -> Tensor:
    """Put a brain in fluid, bone and scalp, above a face and neck."""
    image, brain, step = patch.images[name], patch.brain, patch.step
    # A blurred edge falls off as the normal distribution does, which gives the distance to it.
    rounded = blur(brain, _ROUNDING / step).clamp(1e-5, 1 - 1e-5)
    height = 1 - _ROUNDING * rounded.logit() / 1.9 + 0.7 * waves(image, 25 / step)
    bone_starts = rng.uniform(1, 4)
    bone_ends = bone_starts + rng.uniform(2, 9)
    scalp_ends = bone_ends + rng.uniform(3, 9)

    def beyond(level: float) -> Tensor:
        return ramp((height - level) / step)

    fluid = rng.uniform(1.4, 2.6) if name == "t2" else rng.uniform(0.05, 0.6)
    fat = rng.uniform(0.3, 2.8) * (1 + 0.15 * waves(image, 12 / step))
    marrow = ramp(0.7 - (height - (bone_starts + bone_ends) / 2).abs() / step)
    bone = rng.uniform(0, 0.3) + marrow * fat * max(rng.uniform(-0.6, 0.7), 0)
    head = (fluid + (bone - fluid) * beyond(bone_starts)).lerp(fat, beyond(bone_ends))
    head *= 1 - beyond(scalp_ends)
    if rng.random() < 0.85:
        face, outline = _face(patch, fluid, fat, rng)
        head = head.lerp(face, outline * beyond(bone_starts + rng.uniform(1, 5)))
    return head.lerp(image + (1 - image) * rng.uniform(0, 0.25), brain)


def _face(patch: Patch, fluid: float, fat: Tensor, rng: Random) -> tuple[Tensor, Tensor]:
    """Its intensities, and where it is."""
    z, y, x = patch.cut.position()
    jaw = ((z - 65) / 62) ** 2 + ((y + 22) / 72) ** 2 + (x / 64) ** 2
    neck = ((z - 140) / 110).square().square() + ((y - 20) / 58) ** 2 + (x / 62) ** 2
    radius = jaw.minimum(neck)
    tissue = _texture(z, patch.step, rng).lerp(fat, ramp(12 * (radius - 0.85)))
    behind, off_axis = y + rng.uniform(58, 70), (z - 22) ** 2 + (x.abs() - 31) ** 2
    eye = ramp((12 - (off_axis + behind**2).sqrt()) / patch.step)
    orbit = ramp((17 - (off_axis + (0.6 * behind - 5) ** 2).sqrt()) / 2)
    tissue = tissue.lerp(fat, orbit)
    return tissue + (fluid - tissue) * eye, ramp(20 * (1 - radius)).maximum(orbit)


def _texture(like: Tensor, step: float, rng: Random) -> Tensor:
    """Patches of muscle, fat and air, in no order."""
    pattern = waves(like, 24 / step) + rng.uniform(0.1, 0.8) * waves(like, 7 / step)
    fat = ramp(2 * (pattern - rng.uniform(0, 1.5))) * rng.uniform(0.2, 1.6)
    return (rng.uniform(0.4, 1.2) + fat) * ramp(3 * (pattern + rng.uniform(0.5, 2)))


def mass_effect(rng: Random) -> Callable[[Cut], Tensor]:
    """A push across the midline, which fades towards the skull."""
    center, width = rng.normal((-8, 0, 0), (8, 18, 6)), rng.uniform(20, 38)
    millimeters = rng.uniform(-0.45, 0.45) * width

    def push(cut: Cut) -> Tensor:
        z, y, x = cut.position()
        within = (1 - (z / 68) ** 2 - (y / 85) ** 2 - (x / 68) ** 2).clamp(0, 0.5) * 2
        away = (z - center[0]) ** 2 + (y - center[1]) ** 2 / 1.5 + (x - center[2]) ** 2 / 1.5
        return millimeters * within * (-away / (2 * width**2)).exp()

    return push


def not_a_head(patch: Patch, rng: Random) -> Tensor:
    """A ball, a limb or a trunk, plain or patterned."""
    radii = rng.uniform(45, 110, 3) * (1 + 5 * (rng.random(3) < 0.25))
    z, y, x = (place / radius for place, radius in zip(patch.cut.position(), radii, strict=True))
    body = ramp(20 * (1 - z**2 - y**2 - x**2))
    texture = _texture(body, patch.step, rng)
    return body * (texture + (1 - texture) * max(rng.uniform(-0.5, 1), 0))


def as_another_sequence(patch: Patch, name: str, rng: Random) -> tuple[str, Tensor]:
    """A real head with other fat and muscle. A T1 may also become a FLAIR or a T2."""
    image, brain = patch.images[name], patch.brain
    outside = image + (image - 0.7).clamp(min=0) * rng.uniform(-0.8, 0.6)
    outside *= np.exp(rng.uniform(-0.4, 0.2))
    if name == "t1":
        # The tissues' order of brightness is known, so a broken line maps one to the other.
        name = str(rng.choice(list(_TISSUES)))
        levels = np.multiply(_TISSUES[name], np.exp(rng.normal(0, 0.1, 3)))
        scaled = image * (1.1 * brain.sum() / ((image * brain).sum() + 1))
        image = torch.full_like(image, levels[0])
        for low, high, rise in zip(_IN_T1, _IN_T1[1:], np.diff(levels), strict=False):
            image += ((scaled - low) / (high - low)).clamp(0, 1) * rise
    return name, outside.lerp(image, brain)
