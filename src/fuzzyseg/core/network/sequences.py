"""Telling from its voxels which sequence a brain was scanned with."""

from dataclasses import replace

import numpy as np

from fuzzyseg.core.network.brain import StandardBrain
from fuzzyseg.core.network.model import Model
from fuzzyseg.core.network.odds import expit
from fuzzyseg.core.sequences import UNKNOWN_SEQUENCE

_HEIGHTS = np.linspace(0.2, 0.85, 8)  # shares of the brain that lie above each slice
_SIDE = 128  # mm


def sequence_chances(model: Model, brain: StandardBrain, name: str) -> dict[str, float]:
    """The chance that the image called `name` is each of the sequences."""
    shown = brain.shown[name]
    areas = np.cumsum(shown[:, ::4, ::4].sum(axis=(1, 2)))
    middle = (slice(max((side - _SIDE) // 2, 0), (side + _SIDE) // 2) for side in shown.shape[1:])
    slices = (np.searchsorted(areas, _HEIGHTS * areas[-1]), *middle)
    odds = model.run("sequence", (brain.images[name][slices] * shown[slices])[np.newaxis])
    chances = expit(odds.mean(axis=0).ravel().astype(float)) + 1e-9
    return dict(zip(model.signatures["sequence"].gives, chances / chances.sum(), strict=True))


def with_sequence_named(model: Model, brain: StandardBrain) -> StandardBrain:
    """A lone image of unknown kind becomes the sequence that it looks most like."""
    if UNKNOWN_SEQUENCE not in brain.images:
        return brain
    chances = sequence_chances(model, brain, UNKNOWN_SEQUENCE)
    name = max(chances, key=chances.__getitem__)
    image, shown = brain.images[UNKNOWN_SEQUENCE], brain.shown[UNKNOWN_SEQUENCE]
    return replace(brain, images={name: image}, shown={name: shown})
