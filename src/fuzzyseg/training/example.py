"""A labelled case, made small enough that a whole cohort fits in memory."""

from dataclasses import dataclass

from fuzzyseg.core.arrays import Array

IMAGE_LEVELS = 64  # steps of a stored image between black and typical brain
LABEL_LEVELS = 8  # steps of a stored label between outside and inside


@dataclass(frozen=True, eq=False)
class Example:
    """A volume on the tumour network's grid, or a picture as a volume one slice thick.

    `voxels` is uint8. It holds an image for each of `sequences`, and then the share of each voxel
    that is whole tumour, core, enhancing tumour and brain.
    """

    voxels: Array
    sequences: tuple[str, ...]
    known: tuple[bool, bool, bool]  # which of the three tumour regions are labelled
    stripped: bool
    weight: float = 1.0  # how often it is drawn, compared with the others

    @property
    def is_picture(self) -> bool:
        return self.voxels.shape[1] == 1

    @property
    def regions(self) -> Array:
        return self.voxels[-4:-1]

    @property
    def brain(self) -> Array:
        return self.voxels[-1]
