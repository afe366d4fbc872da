"""Real gliomas, changed as other scanners and other diseases would change them."""

from dataclasses import replace

import nibabel as nib
import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from fuzzyseg.core.imaging import bounding_box, distance_to, gaussian, resize
from fuzzyseg.core.registration.placed import Placed, shift
from fuzzyseg.core.registration.rigid import resampled

MM = (1.0, 1.0, 1.0)


def with_t1ce_slab(scan, truth):
    """T1ce covers only the 50 mm round the tumour's middle."""
    height = np.arange(len(truth.labels)) - np.nonzero(truth.labels)[0].mean()
    slab = scan.sequences["t1ce"] * (np.abs(height) < 25)[:, None, None]
    return replace(scan, sequences={**scan.sequences, "t1ce": slab}), truth


def _on_voxels(scan, truth, size):
    shape = tuple(round(side / step) for side, step in zip(scan.grid.shape, size, strict=True))
    brain = resize((scan.sequences["flair"] > 0).view(np.uint8), shape) > 0.5
    images = {name: resize(image, shape) * brain for name, image in scan.sequences.items()}
    grid = replace(scan.grid, shape=shape, spacing=size, storage=None)
    labels = ndimage.zoom(
        truth.labels, np.divide(shape, truth.labels.shape), order=0, grid_mode=True, mode="nearest"
    )
    return replace(scan, sequences=images, grid=grid), replace(truth, labels=labels, grid=grid)


def with_coarse_voxels(scan, truth):
    return _on_voxels(scan, truth, (3.0, 3.0, 3.0))


def with_thick_slices(scan, truth):
    return _on_voxels(scan, truth, (5.0, 1.0, 1.0))


def with_noise(scan, truth):
    """A tenth of the brain's median."""
    rng, brain, images = np.random.default_rng(0), scan.sequences["flair"] > 0, {}
    for name, image in scan.sequences.items():
        noise = 0.1 * np.median(image[brain]) * rng.standard_normal(image.shape, np.float32)
        images[name] = np.abs(image + noise) * brain
    return replace(scan, sequences=images), truth


def with_second_lesion(scan, truth, milliliters):
    """A copy of the tumour's core, shrunk to this size and put as far from it as the brain allows.

    Returns the scan and the copy's mask.
    """
    core, brain = truth.convention().mask(truth.labels, "TC"), scan.sequences["flair"] > 0
    box, zoom = bounding_box(core, 8), min(1000 * milliliters / core.sum(), 1) ** (1 / 3)
    shape = tuple(round(side * zoom) for side in core[box].shape)
    small = resize(core[box].view(np.uint8), shape)
    deep = distance_to(~ndimage.binary_fill_holes(brain[::2, ::2, ::2]), 12, MM) > 11
    far = ndimage.distance_transform_edt(truth.labels[::2, ::2, ::2] == 0) * deep
    corner = 2 * np.array(np.unravel_index(far.argmax(), far.shape)) - np.array(shape) // 2
    target = tuple(slice(at, at + side) for at, side in zip(corner, shape, strict=True))
    share, images = (2 * gaussian(small, 0.7, MM)).clip(max=1) * brain[target], {}
    for name, image in scan.sequences.items():
        images[name] = image.astype(np.float32)
        images[name][target] += share * (resize(image[box], shape) - image[target])
    lesion = np.zeros_like(core)
    lesion[target] = small > 0.5
    return replace(scan, sequences=images), lesion


def scanned_again(scan, rng):
    """Turned by up to 8° and shifted, with another gain, shading and noise in each sequence."""
    axis, shape = rng.normal(size=3), scan.grid.shape
    turn = Rotation.from_rotvec(axis / np.linalg.norm(axis) * np.radians(rng.uniform(4, 8)))
    motion = shift(np.divide(shape, 2) + rng.uniform(-4, 4, 3))
    motion = motion @ nib.affines.from_matvec(turn.as_matrix()) @ shift(-np.divide(shape, 2))

    def moved(image):
        return resampled(Placed(image, np.eye(4)), motion, shape)

    brain, images = moved((scan.sequences["flair"] > 0).view(np.uint8)) > 0.5, {}
    for name, image in scan.sequences.items():
        image = moved(image) * resize(rng.uniform(0.85, 1.15, (2, 3, 2)), shape)
        image += 0.04 * np.median(image[brain]) * rng.standard_normal(shape, np.float32)
        images[name] = np.abs(image) * brain * np.float32(rng.uniform(0.6, 1.6))
    return replace(scan, sequences=images, case_id="again")


def grown(scan, truth, factor):
    """The tumour swells to this many times its volume, and pushes the 25 mm round it aside."""
    voxels = np.argwhere(truth.labels)
    center, box = voxels.mean(axis=0), bounding_box(truth.labels, 30)
    offsets = np.mgrid[box].astype(np.float32).T - center
    away = distance_to(truth.labels[box] > 0, 30, MM).clip(max=30).T
    pull = (1 - factor ** (-1 / 3)) * ((30 - away) / 25).clip(max=1)
    places = (center + offsets * (1 - pull[..., None])).T

    def warped(image, order):
        image = image.copy()
        image[box] = ndimage.map_coordinates(image, places, order=order)
        return image

    brain = scan.sequences["flair"] > 0
    images = {name: warped(image, 1) * brain for name, image in scan.sequences.items()}
    return replace(scan, sequences=images), replace(truth, labels=warped(truth.labels, 0) * brain)


def with_midline_pushed(scan, ventricles, millimeters):
    """The ventricles' middle moves this far to the left, and what lies 60 mm away stays."""
    places, steps = np.indices(scan.grid.shape, np.float32), np.array(scan.grid.spacing)
    away = np.linalg.norm((places.T - np.argwhere(ventricles).mean(axis=0)) * steps, axis=-1).T
    places[2] -= millimeters / steps[2] * np.cos(np.pi / 2 * (away / 60).clip(max=1)) ** 2
    images = {
        n: ndimage.map_coordinates(each, places, order=1) for n, each in scan.sequences.items()
    }
    return replace(scan, sequences=images)


def z_scored(scan):
    """Over its non-zero voxels, as some data sets are published."""
    (name, image), *_ = scan.sequences.items()
    values = image[image > 0].astype(np.float32)
    return replace(scan, sequences={name: (image - values.mean()) / values.std() * (image > 0)})
