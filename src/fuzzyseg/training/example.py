"""A labelled case, made small enough that a whole cohort fits in memory."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.tissues import REGIONS

PHANTOMS = "generated phantoms"  # their group
_MOST_PLACES = 2000


def gaps_of(sequence: str) -> str:
    """Names the mask of the brain that a sequence has no data for."""
    return f"gaps of {sequence}"


@dataclass(frozen=True, eq=False)
class Stack:
    """Images in 8 bits and masks in one bit each, on one grid of cubic voxels."""

    step: float  # mm
    images: dict[str, Array]
    limits: tuple[float, float]  # the intensities that 0 and 255 stand for
    mask_names: tuple[str, ...]
    mask_bits: Array  # bit n is set inside the nth mask

    @classmethod
    def of(
        cls,
        step: float,
        images: Mapping[str, Array],
        limits: tuple[float, float],
        masks: Mapping[str, Mask],
    ) -> Self:
        low, high = limits
        stored = {
            name: np.rint((image - low) * (255 / (high - low))).clip(0, 255).astype(np.uint8)
            for name, image in images.items()
        }
        kind = np.min_scalar_type(2 ** len(masks) - 1)
        bits = sum(mask.astype(kind) << bit for bit, mask in enumerate(masks.values()))
        return cls(step, stored, limits, tuple(masks), np.ascontiguousarray(bits))

    def mask(self, name: str, box: tuple[slice, ...] = ()) -> Mask:
        return self.mask_bits[box] & (1 << self.mask_names.index(name)) != 0

    @cached_property
    def places(self) -> dict[str, Array]:
        """Some voxels of each mask that is not empty."""
        found = {name: np.flatnonzero(self.mask(name)) for name in self.mask_names}
        return {
            name: np.transpose(np.unravel_index(thinned, self.mask_bits.shape))
            for name, indices in found.items()
            if len(thinned := indices[:: (len(indices) // _MOST_PLACES) | 1])
        }

    @cached_property
    def middle(self) -> Array:
        """That of the brain's box, or of the image if the brain is not labelled."""
        voxels = self.places.get("brain", np.array([(1, 1, 1), self.mask_bits.shape]) - 1)
        return (voxels.min(axis=0) + voxels.max(axis=0)) / 2


@dataclass(frozen=True, eq=False)
class Example:
    """A case as each network sees it. A picture is one stack for all, one slice thick.

    The masks are "brain", the regions that are labelled, and "ignore" for voxels that do not count.
    """

    head: Stack  # in relative intensities; it may also have masks of the brain's parts
    fine: Stack  # the standardised brain, at the outliner's resolution
    coarse: Stack  # the same, small enough to be turned whole for the finder
    has_skull: bool = True
    group: str = ""  # cases of a small group are drawn more often
    weight: float = 1.0

    @property
    def sequences(self) -> tuple[str, ...]:
        return tuple(self.head.images)

    @property
    def is_picture(self) -> bool:
        return self.fine is self.head

    @property
    def has_tumor(self) -> bool:
        return any(name in self.fine.places for name in REGIONS)

    @cached_property
    def digest(self) -> str:
        facts = (self.sequences, self.head.mask_names, self.has_skull, self.group, self.weight)
        digest = hashlib.sha256(repr(facts).encode())
        for array in (*self.head.images.values(), self.head.mask_bits):
            digest.update(array.tobytes())
        return digest.hexdigest()
