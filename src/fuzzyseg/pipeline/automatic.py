"""The `auto` method on a prepared scan: the cascade for a volume, the mass finder for a slice."""

from dataclasses import replace

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.imaging.symmetry import most_symmetric_axis
from fuzzyseg.core.tumor.cascade import find_tumor
from fuzzyseg.core.tumor.finding import Finding
from fuzzyseg.core.tumor.picture import find_mass
from fuzzyseg.methods import Auto
from fuzzyseg.pipeline.prepare import Prepared


def find_automatically(prepared: Prepared, settings: Auto, seed: int, oriented: bool) -> Finding:
    cluster, first = settings.clusterer(seed), next(iter(prepared.images.values()))
    if first.ndim == 2:
        height, width = prepared.spacing
        return find_mass(first, prepared.brain, (height, width), settings, cluster)

    # The cascade mirrors along the last axis, which a bare array need not have left to right.
    across = 2 if oriented else most_symmetric_axis(first, prepared.brain)

    def swap(array: Array) -> Array:
        return np.ascontiguousarray(array.swapaxes(across, 2))

    spacing = list(prepared.spacing)
    spacing[across], spacing[2] = spacing[2], spacing[across]
    images = {name: swap(image) for name, image in prepared.images.items()}
    found = find_tumor(images, swap(prepared.brain), tuple(spacing), settings, cluster)
    return replace(
        found,
        whole=swap(found.whole),
        core=None if found.core is None else swap(found.core),
        enhancing=None if found.enhancing is None else swap(found.enhancing),
        membership=swap(found.membership),
    )
