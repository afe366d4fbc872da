"""What the networks take and give. Training and segmenting both follow this.

Every image is in relative intensities (see `inputs.py`), and every output is in log odds.
"""

from collections.abc import Collection
from typing import NamedTuple

FORMAT, VERSION = "fuzzyseg-model", 1

SLOTS = ("flair", "t2", "t1ce", "t1", "image")
"""The tumour network's channels, before the brain mask. A missing sequence is all zeros."""

BRIGHTEST = 4.0  # relative intensities are cut off here
TUMOR_STEP, BRAIN_STEP = 2.0, 3.0  # mm between the voxels that each network sees
PICTURE_SIDE = 128  # pixels along the longer side of the head
PIXEL = 1.6  # mm that such a pixel measures in a typical head


class Signature(NamedTuple):
    ndim: int
    channels: int
    multiple: int  # every side of the input must be a multiple of this
    outputs: tuple[str, ...]  # the first is a stack of maps, and any other is a list of numbers


NETWORKS = {
    # Whole tumour, core and enhancing tumour; then how unlike its name each slot's image looks.
    "tumor": Signature(3, len(SLOTS) + 1, 8, ("regions", "unlike")),
    # The brain in one head of any sequence.
    "brain": Signature(3, 1, 8, ("brain_map",)),
    # The mass and the brain, in a picture of any sequence and plane.
    "picture": Signature(2, 1, 16, ("picture_maps",)),
}


def shows_only_core(sequences: Collection[str]) -> bool:
    """Whether the sequences show the enhancing mass, but none shows the edge of its oedema."""
    return "t1ce" in sequences and not {"flair", "t2"} & set(sequences)
