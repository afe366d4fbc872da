"""The `auto` method: the cascade for a volume, and the mass finder for a picture."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.clustering import Clusterer, ClusterSettings
from fuzzyseg.core.imaging.symmetry import most_symmetric_axis
from fuzzyseg.core.preprocessing.prepared import Prepared
from fuzzyseg.core.preprocessing.steps import Preprocessing
from fuzzyseg.core.settings import setting
from fuzzyseg.core.tumor.cascade import CascadeSettings, find_tumor
from fuzzyseg.core.tumor.cleanup import NO_CLEANUP
from fuzzyseg.core.tumor.finding import Finding
from fuzzyseg.core.tumor.picture import PictureSettings, find_mass
from fuzzyseg.methods.method import Method, Preset, Task
from fuzzyseg.methods.papers import CLUSTERING_METHODS

_THINNEST = 20.0  # mm


class AutoSettings(PictureSettings, CascadeSettings):
    """One flat list, since that is how recipes and `--set` name them."""

    clustering: Literal[tuple(CLUSTERING_METHODS)] = setting(  # type: ignore[valid-type]
        "fcm", "Clustering step", "The method that separates tumour from its surroundings."
    )

    def clusterer(self, seed: int) -> Clusterer:
        settings = CLUSTERING_METHODS[self.clustering].settings()
        assert isinstance(settings, ClusterSettings)
        return settings.clusterer(seed)


def _unused_settings(_settings: AutoSettings, ndim: int) -> set[str]:
    return set((PictureSettings if ndim == 3 else CascadeSettings).model_fields)


def _segment(task: Task) -> Finding:
    prepared, settings = task.prepared, task.settings
    find = _in_volume if prepared.brain.ndim == 3 else _in_picture
    return task.cache.get(
        "finding",
        (prepared, settings, task.seed),
        lambda: find(prepared, settings, settings.clusterer(task.seed)),
    )


def _in_picture(prepared: Prepared, settings: AutoSettings, cluster: Clusterer) -> Finding:
    first = next(iter(prepared.images.values()))
    return find_mass(first, prepared.brain, prepared.spacing, settings, cluster)


def _in_volume(prepared: Prepared, settings: AutoSettings, cluster: Clusterer) -> Finding:
    first = next(iter(prepared.images.values()))
    # The cascade mirrors along the last axis, which a bare array need not have left to right.
    across = 2 if prepared.oriented else most_symmetric_axis(first, prepared.brain)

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
        membership=lambda: restore(found.membership()),
    )


AUTO = Method(
    "auto",
    "Automatic",
    "Locates the tumour, outlines it and splits it into its tissues.",
    AutoSettings,
    _segment,
    default=Preset(Preprocessing(normalization="none", smoothing="none"), NO_CLEANUP),
    has_clusters=False,
    knows_sequences=True,
    unused_settings=_unused_settings,
)
