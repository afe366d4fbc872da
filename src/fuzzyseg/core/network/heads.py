"""What the networks see in a whole head: its brain, and in a picture its mass too."""

import numpy as np

from fuzzyseg.core.arrays import Array, Spacing
from fuzzyseg.core.imaging import paste, resize
from fuzzyseg.core.network.inputs import grid_shape, head_box, picture_shape, relative
from fuzzyseg.core.network.model import Model
from fuzzyseg.core.network.signature import BRAIN_STEP

USUAL_LENGTH = 200.0  # mm; the longest side of the box round a head
_PLAUSIBLE_LENGTH = (120.0, 400.0)
_FAR_OUTSIDE = 8.0  # log odds


def brain_odds(model: Model, image: Array, spacing: Spacing) -> Array:
    """The log odds that each voxel of a finite volume is brain."""
    image = relative(image)
    box = head_box(image)
    head = image[box]
    length = float(np.multiply(head.shape, spacing).max())
    step = BRAIN_STEP
    if not _PLAUSIBLE_LENGTH[0] < length < _PLAUSIBLE_LENGTH[1]:  # the spacing is wrong or unknown
        step *= length / USUAL_LENGTH
    coarse = resize(head, grid_shape(head.shape, spacing, step))
    odds = model.run("brain", coarse[np.newaxis])[0].mean(axis=0)[0]
    return paste(resize(odds, head.shape) + _FAR_OUTSIDE, box, image.shape) - _FAR_OUTSIDE


def picture_odds(model: Model, image: Array, spacing: Spacing) -> tuple[Array, Array]:
    """The log odds that each pixel of a finite picture is in a mass, and that it is brain."""
    image = relative(image)
    box = head_box(image)
    head = image[box]
    coarse = resize(head, picture_shape(head.shape, spacing))
    mass, brain = (
        paste(resize(odds, head.shape) + _FAR_OUTSIDE, box, image.shape) - _FAR_OUTSIDE
        for odds in model.run("picture", coarse[np.newaxis])[0].mean(axis=0)
    )
    return mass, brain
