"""The phantom as a case, on a grid that can be saved like any other."""

from typing import get_args

from fuzzyseg.core.conventions import BRATS2023
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.phantom import Variant, make_phantom
from fuzzyseg.io.nifti import synthetic_grid
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.scan import Scan


def phantom(
    variant: Variant = "glioma", *, voxel_size: float = 1.25, seed: int = 0
) -> tuple[Scan, LabelMap]:
    """Generate a brain with four sequences, and its ground truth.

    Parameters
    ----------
    variant : {"glioma", "non-enhancing", "healthy"}
    voxel_size : float
        In millimetres.
    seed : int
        Each seed gives other folds, another tumour and other noise.
    """
    if variant not in get_args(Variant):
        raise InputError(f"There is no phantom '{variant}'; choose from {get_args(Variant)}.")
    if not 0.3 <= voxel_size <= 10:
        raise InputError(f"A phantom's voxels measure 0.3 to 10 mm, not {voxel_size}.")
    sequences, labels = make_phantom(variant, voxel_size, seed)
    grid = synthetic_grid(labels.shape, voxel_size)
    name = "phantom" if variant == "glioma" else f"phantom-{variant}"
    return Scan(sequences, grid, name), LabelMap(labels, grid, "ground truth", (BRATS2023,))
