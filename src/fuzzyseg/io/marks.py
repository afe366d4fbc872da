"""The note that fuzzyseg leaves in the label files that it writes."""

from typing import NamedTuple, Self

import numpy as np
from isal.isal_zlib import crc32

from fuzzyseg.core.arrays import Array

KEY = "fuzzyseg labels"


class Mark(NamedTuple):
    """Only a method's own output has a `checksum`. Editors keep the note, but not the voxels."""

    convention: str
    checksum: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        convention, _, checksum = text.partition(", result ")
        return cls(convention, checksum)

    def __str__(self) -> str:
        return f"{self.convention}, result {self.checksum}" if self.checksum else self.convention


def checksum_of(labels: Array) -> str:
    return f"{crc32(np.ascontiguousarray(labels).data.cast('B')):08x}"
