"""A made-up brain with a glioma, in four sequences, with its true labels."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.conventions import BRATS2023
from fuzzyseg.core.imaging import gaussian

Variant = Literal["glioma", "non-enhancing", "healthy"]

_FIELD_OF_VIEW = (140.0, 190.0, 160.0)  # mm, inferior × posterior × left
_NOISE = 12.0
_SEQUENCES = ("flair", "t1", "t1ce", "t2")
_INTENSITIES = {  # in the order of _SEQUENCES
    "outside": (0, 0, 0, 0),
    "white": (300, 520, 520, 300),
    "grey": (365, 410, 430, 410),
    "fluid": (110, 160, 170, 900),
    "edema": (600, 400, 410, 680),
    "rim": (560, 390, 930, 600),
    "necrosis": (470, 260, 280, 860),
    "dull core": (640, 300, 310, 850),
}


def make_phantom(variant: Variant, voxel_size: float, seed: int) -> tuple[dict[str, Array], Array]:
    """int16 sequences that are 0 outside the brain, and labels in the brats2023 convention."""
    rng, spacing = np.random.default_rng(seed), (voxel_size,) * 3
    z, y, x = np.ix_(*(_centered(extent, voxel_size) for extent in _FIELD_OF_VIEW))
    shape = np.broadcast_shapes(z.shape, y.shape, x.shape)

    def texture(width: float) -> Array:
        field = gaussian(rng.standard_normal(shape, np.float32), width, spacing)
        return field / field.std()

    # The brain narrows towards the forehead. `depth` is roughly the distance to its surface.
    depth = 66 * (1 - np.sqrt((z / 62) ** 2 + (y / 85) ** 2 + (x / (68 + 0.09 * y)) ** 2))
    brain = depth > 0
    folds = texture(3.2) - 0.6 * texture(6.0)
    folds = 0.85 * np.where(x < 0, folds, folds[..., ::-1]) + 0.3 * texture(4.0)
    callosum = np.hypot((z - 2) / 26, y / 40) < 1
    to_surface = np.minimum(depth, np.where(callosum, np.inf, np.abs(x) + 0.2))
    to_fluid = np.minimum(
        to_surface - 0.8, 4.5 * np.abs(folds) + np.maximum(to_surface - 15, 0) / 2
    )
    side = np.abs(x)
    regions = {
        "white": brain,
        "grey": (to_fluid < 2.6) | (_ellipsoid((z - 12, y, side - 21), (11, 19, 9)) < 1),
        "fluid": (to_fluid < 0.55)
        | (_ellipsoid((z + 2 - y * y / 130, y, side - 8 - y * y / 130), (8, 36, 5.5)) < 1),
    }

    whole = core = rim = np.zeros(shape, bool)
    if variant != "healthy":
        offsets = [axis - at - rng.uniform(-3, 3) for axis, at in ((z, -8), (y, 16), (x, 34))]
        mass = _ellipsoid(offsets, (15, 18, 15)) + 0.09 * texture(4.0)
        fingers = 0.1 * texture(5.0) + 0.04 * np.tanh(2.6 - to_fluid)  # oedema spares the cortex
        core = brain & (mass < 1)
        whole = core | (depth > 3) & (_ellipsoid(offsets, (24, 31, 23)) + fingers < 1)
        regions["edema"] = whole
        if variant == "glioma":
            rim = core & (mass + 0.07 * texture(2.0) > 0.66)
            regions |= {"necrosis": core, "rim": rim}
        else:
            regions["dull core"] = core

    tissue = np.zeros(shape, np.uint8)
    for name, region in regions.items():
        tissue[region & brain] = list(_INTENSITIES).index(name)
    shading = 1 + 0.02 * texture(3.0) + 0.0004 * y
    sequences, table = {}, np.array(list(_INTENSITIES.values()), np.float32)
    for name, levels in zip(_SEQUENCES, table.T, strict=True):
        image = gaussian(levels[tissue], 0.7, spacing, brain) * shading
        image += _NOISE * rng.standard_normal(shape, np.float32)
        sequences[name] = image.clip(min=1).astype(np.int16) * brain
    return sequences, BRATS2023.encode({"WT": whole, "TC": core, "ET": rim})


def _centered(extent: float, step: float) -> Array:
    count = round(extent / step)
    return ((np.arange(count) - (count - 1) / 2) * step).astype(np.float32)


def _ellipsoid(offsets: Sequence[Array], radii: tuple[float, ...]) -> Array:
    """Below 1 inside the ellipsoid."""
    return np.sqrt(
        sum((offset / radius) ** 2 for offset, radius in zip(offsets, radii, strict=True))
    )
