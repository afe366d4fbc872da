"""Mirroring a slice about its own midline."""

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.imaging import gaussian
from fuzzyseg.core.tumor.picture.standardize import Slice

_TILTS = np.radians(np.arange(-21, 22, 3))
_SHIFTS = np.arange(-3, 4)  # pixels from the centre of mass
_PROBES = 800


def mirror_indices(picture: Slice) -> Array:
    """For each pixel, the flat index of its counterpart in the other hemisphere."""
    brain = picture.brain
    rows, columns = np.nonzero(brain)
    center = np.float32(rows.mean()), np.float32(columns.mean())

    def reflect(row: Array, column: Array, tilt: Array, shift: Array) -> Array:
        down, across = np.sin(tilt), np.cos(tilt)
        row, column = row.astype(np.float32), column.astype(np.float32)
        way = 2 * ((row - center[0]) * down + (column - center[1]) * across - shift)
        row = np.clip(np.rint(row - way * down), 0, brain.shape[0] - 1)
        column = np.clip(np.rint(column - way * across), 0, brain.shape[1] - 1)
        return (row * brain.shape[1] + column).astype(np.intp)

    # The outline leads and intensities only help, or a round mass would draw the line to itself.
    detail = np.clip(gaussian(picture.scores, 2, picture.spacing, brain), -0.5, 0.5)
    pattern = gaussian(np.where(brain, detail + 4, 0), 1, (1, 1))
    tilts, shifts = (
        grid.reshape(-1, 1).astype(np.float32) for grid in np.meshgrid(_TILTS, _SHIFTS)
    )
    every = rows.size // _PROBES + 1
    probes = rows[::every], columns[::every]
    mirrored = pattern.take(reflect(*probes, tilts, shifts))
    best = np.abs(mirrored - pattern[probes]).sum(axis=1).argmin()
    height, width = brain.shape
    return reflect(np.arange(height)[:, None], np.arange(width), tilts[best], shifts[best])
