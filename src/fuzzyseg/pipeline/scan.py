"""One patient's images. Ground truth has no place here, so no method can see it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Self

import numpy as np
from isal.isal_zlib import crc32
from numpy.typing import ArrayLike

import fuzzyseg
from fuzzyseg.core.arrays import Array, Mask, Spacing
from fuzzyseg.core.conventions import BRATS2023, Convention
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.sequences import SEQUENCE_TITLES, UNKNOWN_SEQUENCE
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.source import Source


@dataclass(frozen=True, eq=False)
class Move:
    """How a sequence was brought onto the scan's grid."""

    grid: Grid  # its own, before
    motion: Array  # 4 × 4, from a position in the scan to the same anatomy on that grid
    distance: float  # mm that its tissue moved on average; 0 if its header was right
    degrees: float
    original: Array  # its voxels on its own grid
    resampled: Array  # and on the scan's


@dataclass(frozen=True, eq=False, repr=False)
class Scan:
    """One visit's sequences, on one grid.

    Attributes
    ----------
    sequences : mapping of str to ndarray
        Any of "flair", "t1", "t1ce" and "t2", or a lone "image".
    moves : mapping of str to Move
        The sequences that were resampled, with the `distance` (mm) and `degrees` that each moved.
    flags : tuple of str
        Doubts that arose while reading and aligning. A result repeats them.
    """

    sequences: Mapping[str, Array]
    grid: Grid
    case_id: str = "scan"
    convention: Convention = BRATS2023  # in which this case's tissue labels are written
    sources: Mapping[str, Source] = field(default_factory=dict)
    brain: Mask | None = None  # the user's own brain mask, in place of the automatic one
    patient: str = ""  # shared by the visits of one person, where that is known
    moves: Mapping[str, Move] = field(default_factory=dict)
    flags: tuple[str, ...] = ()
    is_aligned: bool = False  # whether the sequences have been tested, or are to be trusted
    reference: str = ""  # the sequence whose grid this is, if not the first

    def __repr__(self) -> str:
        size = " × ".join(map(str, self.grid.shape))
        steps = " × ".join(f"{step:.3g}" for step in self.grid.spacing or ())
        names = ", ".join(self.sequences)
        return f"<Scan {self.case_id}: {names}; {size}{f' at {steps} mm' if steps else ''}>"

    @property
    def date(self) -> datetime | None:
        """That of its study, if it came from DICOM."""
        source = self.sources.get(self.primary)
        return source.study.date if source and source.study else None

    def _repr_png_(self) -> bytes:
        return fuzzyseg.figure(self, methods=()).png()

    @classmethod
    def from_arrays(cls, spacing: Spacing | None = None, **sequences: ArrayLike) -> Self:
        """Make a scan of 2-D or 3-D arrays named flair, t1, t1ce or t2, or one named image."""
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

    def trusted(self) -> Self:
        """A copy whose sequences are taken to be aligned as they are."""
        return replace(self, is_aligned=True)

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

    def describe_moves(self, sequences: Collection[str] = SEQUENCE_TITLES) -> list[str]:
        """How far each of these sequences was moved."""
        reference = SEQUENCE_TITLES[self.reference or self.primary]
        return [
            f"{SEQUENCE_TITLES[name]} was registered to {reference}: it moved "
            f"{move.distance:.1f} mm and turned {move.degrees:.1f}°."
            if move.distance
            else f"{SEQUENCE_TITLES[name]} was put on {reference}'s grid by its header."
            for name, move in self.moves.items()
            if name in sequences
        ]

    @property
    def identity(self) -> tuple[str | int, ...]:
        """What this scan shares with another visit of its patient, or with a copy of itself."""
        return (self.checksum, self.patient.casefold()) if self.patient else (self.checksum,)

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
