"""One patient's images. Ground truth has no place here, so no method can see it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from isal.isal_zlib import crc32
from numpy.typing import ArrayLike

from fuzzyseg.core.arrays import Array, Mask, Spacing
from fuzzyseg.core.conventions import BRATS2023, Convention
from fuzzyseg.core.errors import InputError
from fuzzyseg.pipeline.grid import Grid

UNKNOWN_SEQUENCE = "image"
SEQUENCE_TITLES = {"flair": "FLAIR", "t2": "T2", "t1ce": "T1ce", "t1": "T1", "image": "Image"}
"""In order of how well each shows a whole tumour."""


@dataclass(frozen=True, eq=False)
class Scan:
    sequences: Mapping[str, Array]
    grid: Grid
    case_id: str = "scan"
    convention: Convention = BRATS2023  # in which this case's tissue labels are written
    sources: Mapping[str, Path] = field(default_factory=dict)
    brain: Mask | None = None  # the user's own brain mask, in place of the automatic one

    @classmethod
    def from_arrays(cls, spacing: Spacing | None = None, **sequences: ArrayLike) -> Self:
        """From 2-D or 3-D arrays named flair, t1, t1ce or t2, or one named image."""
        arrays = {name: checked_image(array) for name, array in sequences.items()}
        names = set(arrays)
        if (
            not names
            or not names <= set(SEQUENCE_TITLES)
            or (UNKNOWN_SEQUENCE in names and names - {UNKNOWN_SEQUENCE})
        ):
            raise InputError("Give any of flair, t1, t1ce and t2, or else one image.")
        shape, *others = {array.shape for array in arrays.values()}
        if others:
            raise InputError(f"The sequences differ in shape: {shape} and {others[0]}.")
        if len(shape) not in (2, 3):
            raise InputError(f"An image must be 2-D or 3-D, but this one has shape {shape}.")
        if spacing is not None and (len(spacing) != len(shape) or not min(spacing) > 0):
            raise InputError(f"Give one positive spacing for each of the {len(shape)} axes.")
        return cls(arrays, Grid(shape, None if spacing is None else tuple(map(float, spacing))))

    def with_brain(self, mask: ArrayLike) -> Self:
        brain = np.nan_to_num(checked_image(mask)) != 0
        if brain.shape != self.grid.shape:
            raise InputError(
                f"The brain mask has shape {brain.shape}, but the scan has {self.grid.shape}."
            )
        return replace(self, brain=brain)

    @property
    def primary(self) -> str:
        return next(name for name in SEQUENCE_TITLES if name in self.sequences)

    @cached_property
    def checksum(self) -> int:
        """Tells this case from another of the same name, and survives renaming."""
        return int(crc32(np.ascontiguousarray(self.sequences[self.primary]).data.cast("B")))


def checked_image(image: ArrayLike) -> Array:
    """A real-valued array in the machine's byte order."""
    array = np.asarray(image)
    if array.dtype.kind not in "buif":
        raise InputError(f"An image must hold real numbers, but this one holds {array.dtype}.")
    if array.dtype == bool or array.dtype.name == "float16":
        return array.astype(np.float32)
    return array.astype(array.dtype.newbyteorder("="), copy=False)
