"""The `auto` method on a prepared scan: the cascade for a volume, the mass finder for a slice."""

import math
from dataclasses import replace

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.imaging.symmetry import most_symmetric_axis
from fuzzyseg.core.tumor.cascade import find_tumor
from fuzzyseg.core.tumor.finding import Finding
from fuzzyseg.core.tumor.picture import find_mass
from fuzzyseg.methods import Auto
from fuzzyseg.pipeline.prepare import Prepared

_THINNEST = 20.0  # mm


def find_automatically(prepared: Prepared, settings: Auto, seed: int, oriented: bool) -> Finding:
    cluster, first = settings.clusterer(seed), next(iter(prepared.images.values()))
    if first.ndim == 2:
        height, width = prepared.spacing
        return find_mass(first, prepared.brain, (height, width), settings, cluster)

    # The cascade mirrors along the last axis, which a bare array need not have left to right.
    across = 2 if oriented else most_symmetric_axis(first, prepared.brain)

    # Its filters are wider than a slab of a few slices, which is therefore continued by reflection.
    sides = zip(first.shape, prepared.spacing, strict=True)
    margins = [max(math.ceil((_THINNEST / step - side) / 2), 0) for side, step in sides]
    if margins[across]:  # no other hemisphere is in view
        settings = settings.replace(symmetry=0)

    def lay_out(array: Array) -> Array:
        if any(margins):
            array = np.pad(array, [(margin, margin) for margin in margins], "symmetric")
        return np.ascontiguousarray(array.swapaxes(across, 2))

    def restore(array: Array) -> Array:
        own = (slice(at, at + side) for at, side in zip(margins, first.shape, strict=True))
        return np.ascontiguousarray(array.swapaxes(across, 2)[tuple(own)])

    spacing = list(prepared.spacing)
    spacing[across], spacing[2] = spacing[2], spacing[across]
    images = {name: lay_out(image) for name, image in prepared.images.items()}
    found = find_tumor(images, lay_out(prepared.brain), tuple(spacing), settings, cluster)
    return replace(
        found,
        whole=restore(found.whole),
        core=None if found.core is None else restore(found.core),
        enhancing=None if found.enhancing is None else restore(found.enhancing),
        membership=restore(found.membership),
    )
