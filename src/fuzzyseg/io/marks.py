"""The note that fuzzyseg leaves in the label files that it writes."""

from typing import NamedTuple, Self

import numpy as np
from isal.isal_zlib import crc32

from fuzzyseg.core.arrays import Array

KEY = "fuzzyseg labels"
_WORK = ", edited"


class Mark(NamedTuple):
    """Only a method's own output has a `checksum`. Editors keep the note, but not the voxels."""

    convention: str
    checksum: str = ""
    is_work: bool = False  # a corrected result or a drawing, as opposed to ground truth

    @classmethod
    def parse(cls, text: str) -> Self:
        convention, _, checksum = text.partition(", result ")
        return cls(convention.removesuffix(_WORK), checksum, convention.endswith(_WORK))

    def __str__(self) -> str:
        if self.checksum:
            return f"{self.convention}, result {self.checksum}"
        return self.convention + _WORK * self.is_work


def checksum_of(labels: Array) -> str:
    return f"{crc32(np.ascontiguousarray(labels).data.cast('B')):08x}"
