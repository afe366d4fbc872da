"""Reading a case that has been found: its scan and, separately, its ground truth."""

from pathlib import Path

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.conventions import BRATS2023, MSD, Convention
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.kernels import in_parallel
from fuzzyseg.core.preprocessing.brain_mask import brain_mask
from fuzzyseg.io import datasets, names, nifti, pictures
from fuzzyseg.io.discovery import CaseFiles
from fuzzyseg.io.label_files import is_unedited_result, read_labels
from fuzzyseg.pipeline.grid import Grid, GridMismatch
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.prepare import finite
from fuzzyseg.pipeline.scan import SEQUENCE_TITLES, UNKNOWN_SEQUENCE, Scan

_LARGEST_TUMOR = 0.6  # of the brain; a "mask" that covers more is the brain's


def read_scan(case: CaseFiles, *, resample: bool = False) -> Scan:
    """`resample` puts every sequence on the first one's grid, trusting the headers."""
    if case.problem:
        raise InputError(case.problem)
    files = dict(sorted(case.images, key=lambda item: list(SEQUENCE_TITLES).index(item[0])))
    first = next(iter(files.values()))
    if case.is_picture:
        image = pictures.read_picture(first)
        return Scan(
            {UNKNOWN_SEQUENCE: image}, Grid(image.shape, source=first), case.case_id, sources=files
        )

    volumes = {sequence: nifti.open_volume(path) for sequence, path in files.items()}
    reference = next(iter(volumes.values()))
    grid, convention = reference.grid, _convention(reference)
    if reference.count > 1 and len(volumes) == 1:
        channels, stack = _channels(reference), reference.read()
        sequences = {name: stack[index] for index, name in channels.items()}
        return Scan(sequences, grid, case.case_id, convention, dict.fromkeys(sequences, first))
    for volume in volumes.values():
        if volume.count > 1:
            raise _time_series(volume)
        if (reason := grid.difference(volume.grid)) and not resample:
            raise GridMismatch(
                f"{first.name} and {volume.path.name} are on different grids ({reason}); they "
                "can be resampled by header, which is not registration and leaves any motion."
            )
    images = in_parallel(lambda volume: _on_grid(volume, grid), volumes.values())
    return Scan(dict(zip(volumes, images, strict=True)), grid, case.case_id, convention, files)


def read_truth(case: CaseFiles, scan: Scan) -> LabelMap | None:
    truths = [read_labels(path) for path in case.truths if not is_unedited_result(path)]
    truths = [truth for truth in truths if not _is_brain_mask(truth, scan)]
    if len(truths) > 1:
        both = " and ".join(truth.name for truth in truths)
        raise InputError(f"There are two candidates for the ground truth: {both}.")
    return truths[0] if truths else None


def _is_brain_mask(labels: LabelMap, scan: Scan) -> bool:
    role = names.parse(names.stem(Path(labels.name))).role
    if role != "mask" or labels.grid.shape != scan.grid.shape:
        return False
    brain = brain_mask(scan.sequences[scan.primary], scan.grid.spacing)
    covered = np.count_nonzero(brain & (labels.labels != 0))
    return bool(covered > _LARGEST_TUMOR * np.count_nonzero(brain))


def _convention(volume: nifti.Volume) -> Convention:
    """From names and layout alone, since the ground truth must stay unread."""
    dataset = datasets.dataset_of(volume.path)
    if dataset and dataset.convention and dataset.convention.edema:
        return dataset.convention
    fallback = MSD if volume.count > 1 else BRATS2023
    return names.edition_of(volume.path, volume.grid.shape) or fallback


def _channels(volume: nifti.Volume) -> dict[int, str]:
    dataset = datasets.dataset_of(volume.path)
    if dataset and dataset.channel_count == volume.count and dataset.channels:
        return dataset.channels
    is_decathlon = datasets.in_decathlon_layout(volume.path) or (
        names.edition_of(volume.path, volume.grid.shape) is MSD
    )
    if is_decathlon and volume.count == len(datasets.MSD_CHANNELS) and not dataset:
        return datasets.MSD_CHANNELS
    raise _time_series(volume)


def _time_series(volume: nifti.Volume) -> InputError:
    return InputError(
        f"{volume.path.name} is a time series or a stack of {volume.count} volumes; if they are "
        "sequences, a dataset.json beside it must say which is which."
    )


def _on_grid(volume: nifti.Volume, grid: Grid) -> Array:
    image, own = volume.read()[0], volume.grid
    if grid.difference(own) is None:
        return image
    if not (grid.oriented and own.oriented) or grid.affine is None or own.affine is None:
        raise InputError(f"{volume.path.name} cannot be resampled, as a header gives no position.")
    from scipy import ndimage  # slow to import, and rarely needed

    mapping = np.linalg.solve(own.affine, grid.affine)
    moved = ndimage.affine_transform(finite(image), mapping, 0, grid.shape, np.float32, order=1)
    if not moved.any():
        raise InputError(f"By its header, {volume.path.name} does not overlap the other sequences.")
    return moved
