"""Where a scan's voxels lie.

In memory, every volume is in one orientation: axis 0 runs to inferior, axis 1 to posterior and
axis 2 to the patient's left. That is upright and radiological on screen, and it keeps results
from depending on how a file was stored.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fuzzyseg.core.arrays import Array, Spacing
from fuzzyseg.core.errors import InputError

_SAME_PLACE = 0.02  # voxels; headers store positions in float32


class GridMismatch(InputError):
    """Sequences that resampling by header could put on one grid."""


@dataclass(frozen=True, eq=False)
class Grid:
    """Pictures and bare arrays have no `affine`, and no `spacing` unless one is given."""

    shape: tuple[int, ...]
    spacing: Spacing | None = None
    affine: Array | None = None  # from in-memory indices to RAS millimetres
    oriented: bool = False  # whether the file says where left, front and top are
    header: Any = None  # the source's NIfTI header, for writing onto the same voxels
    file_axes: tuple[int, ...] = ()  # for each axis in memory, the file's axis
    flipped: tuple[bool, ...] = ()  # for each axis in memory, whether the file runs against it
    source: Path | None = None

    def to_memory(self, stored: Array) -> Array:
        return stored.transpose(self.file_axes)[self._flips()]

    def to_file(self, array: Array) -> Array:
        return array[self._flips()].transpose(np.argsort(self.file_axes))

    def file_index(self, axis: int, index: int) -> int:
        """The file's own number, from 0, for a slice in memory."""
        return self.shape[axis] - 1 - index if self.flipped and self.flipped[axis] else index

    def difference(self, other: "Grid") -> str | None:
        """Why the voxels of two grids are not the same places, or None if they are."""
        if self.shape != other.shape:
            return f"their sizes are {self._size()} and {other._size()}"
        if self.spacing and other.spacing and not np.allclose(self.spacing, other.spacing, 1e-3):
            sizes = (
                " × ".join(f"{step:g}" for step in each.spacing or ()) for each in (self, other)
            )
            return "their voxels measure {} and {} mm".format(*sizes)
        if self.affine is None or other.affine is None or not (self.oriented or other.oriented):
            return None
        if self.oriented != other.oriented:
            return "only one of the files says how it is oriented"
        drift = np.abs(self.affine - other.affine)[:3] @ [*self.shape, 1]
        if drift.max() > _SAME_PLACE * min(self.spacing or (1.0,)):
            return f"their positions differ by up to {drift.max():.3g} mm"
        return None

    def _flips(self) -> tuple[slice, ...]:
        return tuple(slice(None, None, -1 if flip else 1) for flip in self.flipped)

    def _size(self) -> str:
        return " × ".join(map(str, self.shape[::-1]))
