"""A brain as the tumour networks take it. Training and segmenting both prepare it here."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from fuzzyseg.core.arrays import Array, Box, Mask
from fuzzyseg.core.imaging import quantiles, resize
from fuzzyseg.core.kernels import in_parallel
from fuzzyseg.core.network.inputs import grid_shape, standardized
from fuzzyseg.core.network.signature import NETWORKS
from fuzzyseg.core.preprocessing.layout import Layout
from fuzzyseg.core.sequences import SEQUENCES

_MOST_VOXELS = 220**3  # a box that needs more holds no brain, and gets coarser ones


@dataclass(frozen=True, eq=False)
class StandardBrain:
    """Standardised sequences on the outliner's grid, which covers the brain's box."""

    images: dict[str, Array]  # not masked
    shown: dict[str, Mask]  # the part of the brain that each has data for
    mask: Mask
    has_skull: bool

    @classmethod
    def of(cls, layout: Layout) -> Self:
        """A sequence that shows nothing is left out."""
        brain, spacing = layout.brain, layout.spacing
        coarsest = (brain.size * math.prod(spacing) / _MOST_VOXELS) ** (1 / 3)
        shape = grid_shape(brain.shape, spacing, max(NETWORKS["outliner"].step, coarsest))
        mask = resize_mask(brain, shape)

        def prepared(name: str) -> tuple[Array | None, Mask]:
            image, shown = layout.images[name], mask
            if name in layout.shown:
                shown = mask & resize_mask(layout.shown[name], shape)
            if name in layout.sharper:
                image = layout.sharper[name](shape)
            elif image.shape != shape:
                if not layout.has_skull:  # the background, whatever its value, blurs in as dark
                    image = np.where(
                        brain, image, quantiles(image[brain], (0.001,)).astype(image.dtype)
                    )
                image = resize(image, shape)
            return standardized(image, shown) if shown.any() else None, shown

        done = dict(zip(layout.images, in_parallel(prepared, layout.images), strict=True))
        images = {name: image for name, (image, _) in done.items() if image is not None}
        return cls(images, {name: done[name][1] for name in images}, mask, layout.has_skull)

    def channels(self, box: Box) -> Array:
        """One for each of SEQUENCES, with 0 where it has no data. `box` may reach past the edge."""
        start, stop = np.array([(part.start, part.stop) for part in box]).T
        inner = tuple(map(slice, start.clip(min=0), np.minimum(stop, self.mask.shape)))
        target = tuple(slice(p.start - at, p.stop - at) for p, at in zip(inner, start, strict=True))
        stack = np.zeros((len(SEQUENCES), *(stop - start)), np.float32)
        for name, image in self.images.items():
            np.multiply(
                image[inner], self.shown[name][inner], out=stack[SEQUENCES.index(name)][target]
            )
        return stack

    def coarse_channels(self, step: float) -> Array:
        """The same for the whole brain, with voxels of `step` mm."""
        shape = grid_shape(self.mask.shape, (NETWORKS["outliner"].step,) * 3, step)
        stack = np.zeros((len(SEQUENCES), *shape), np.float32)
        coarse = in_parallel(lambda n: resize(self.images[n] * self.shown[n], shape), self.images)
        stack[[SEQUENCES.index(name) for name in self.images]] = coarse
        return stack


def resize_mask(mask: Mask, shape: tuple[int, ...]) -> Mask:
    return mask if mask.shape == shape else resize(mask.view(np.uint8), shape) > 0.49
