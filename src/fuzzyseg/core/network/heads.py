"""What the networks see in a whole head: its brain and its parts, or a picture's mass."""

import numpy as np

from fuzzyseg.core.arrays import Array, Box, Spacing
from fuzzyseg.core.imaging import resize
from fuzzyseg.core.network.inputs import grid_shape, head_box, picture_shape, relative
from fuzzyseg.core.network.model import Model
from fuzzyseg.core.network.odds import ABSENT
from fuzzyseg.core.network.signature import PARTS

USUAL_LENGTH = 200.0  # mm; the longest side of the box round a head
_PLAUSIBLE_LENGTH = (120.0, 500.0)


class Anatomy:
    """The anatomy network's view of a finite volume of any sequence.

    `coarse` has its log odds on its own voxels, which cover the `box` round the head.
    """

    def __init__(self, model: Model, image: Array, spacing: Spacing) -> None:
        signature, image = model.signatures["anatomy"], relative(image)
        self._shape, self.box = image.shape, head_box(image)
        head = image[self.box]
        length, step = float(np.multiply(head.shape, spacing).max()), signature.step
        if not _PLAUSIBLE_LENGTH[0] < length < _PLAUSIBLE_LENGTH[1]:  # the spacing is wrong
            step *= length / USUAL_LENGTH
        looks = model.run(
            "anatomy", resize(head, grid_shape(head.shape, spacing, step))[np.newaxis]
        )
        looks[1, signature.gives.index("left")] *= -1  # in the mirror, it saw the right as left
        self.coarse = dict(zip(signature.gives, looks.mean(axis=0), strict=True))

    def odds(self, name: str) -> Array:
        """Of "brain" or one of PARTS, on the image's voxels. "left" holds only inside the brain."""
        return _on_image(self.coarse[name], self.box, self._shape)

    def parts(self) -> Array:
        """Each voxel's likeliest part, counted from 1 in PARTS, and 0 outside the brain."""
        parts, best = np.zeros(self._shape, np.uint8), np.full(self._shape, -np.inf, np.float32)
        for number, name in enumerate(PARTS, 1):
            odds = self.odds(name)
            parts[odds > best] = number
            np.maximum(best, odds, out=best)
        return parts * (self.odds("brain") > 0)


def picture_input(model: Model, image: Array, spacing: Spacing) -> tuple[Box, Array]:
    """The box round the head, and the picture in it as the network takes it."""
    box = head_box(image := relative(image))
    shape = picture_shape(image[box].shape, spacing, model.signatures["picture"].step)
    return box, resize(image[box], shape)


def picture_looks(model: Model, image: Array, spacing: Spacing) -> dict[str, Array]:
    """The log odds of "mass" and "brain" in a finite picture, each from two looks."""
    signature, (box, coarse) = model.signatures["picture"], picture_input(model, image, spacing)
    maps = model.run("picture", coarse[np.newaxis]).swapaxes(0, 1)
    return {
        name: np.stack([_on_image(look, box, image.shape) for look in looks])
        for name, looks in zip(signature.gives, maps, strict=True)
    }


def _on_image(odds: Array, box: Box, shape: tuple[int, ...]) -> Array:
    whole = np.full(shape, ABSENT, np.float32)
    whole[box] = resize(odds, whole[box].shape)
    return whole
