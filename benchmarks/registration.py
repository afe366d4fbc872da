"""The tables of registration in docs/dicom.md: python benchmarks/registration.py"""

import sys
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
import SimpleITK as sitk
from common import brats_files, publish, read, table
from scipy.spatial.transform import Rotation

import fuzzyseg
from fuzzyseg.core.kernels import in_parallel
from fuzzyseg.core.registration.placed import Placed, shift
from fuzzyseg.core.registration.rigid import resampled
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.scoring import dice_by_region

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from files import nifti, with_skull

MOVED = ("t1", "t1ce", "t2")
MOST_DEGREES, MOST_MILLIMETERS = 10, 7
TOLERATED = 2.0  # mm


def random_motion(rng, grid):
    center, turn = grid.affine[:3] @ [*np.divide(grid.shape, 2), 1], np.eye(4)
    angles = rng.uniform(-MOST_DEGREES, MOST_DEGREES, 3)
    turn[:3, :3] = Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
    step = rng.uniform(-MOST_MILLIMETERS, MOST_MILLIMETERS, 3)
    return shift(center + step) @ turn @ shift(-center)


def rescanned(image, grid, motion, thick):
    """What the scanner would give, on the same grid, had the head made this motion."""
    voxels = resampled(Placed(image, motion @ grid.affine), grid.affine, grid.shape)
    if not thick:
        return Placed(voxels, grid.affine)
    pairs = voxels[: len(voxels) // 2 * 2].reshape(-1, 2, *voxels.shape[1:])
    return Placed(pairs.mean(axis=1), grid.affine @ shift([0.5, 0, 0]) @ np.diag([2, 1, 1, 1]))


def as_nibabel(image):
    return nib.Nifti1Image(image.voxels, image.affine)


def trial(number, files):
    """Each moved sequence's error and whether it was flagged; and the Dice of three runs."""
    (scan, truth), rng, errors = read(files), np.random.default_rng(number), {}
    grid, voxels = scan.grid, np.argwhere(scan.sequences["flair"] > 0)[::500]
    points = np.c_[voxels, np.ones(len(voxels))] @ grid.affine.T
    heads = with_skull(scan, truth, margin=0)[0]
    for kind, images in (("With skull", heads), ("Stripped", scan.sequences)):
        motions = {name: random_motion(rng, grid) for name in MOVED}
        moved = {
            name: rescanned(images[name], grid, motions[name], thick=(number + at) % 2)
            for at, name in enumerate(MOVED)
        }
        stated = {name: as_nibabel(each) for name, each in moved.items()}
        loaded = fuzzyseg.load(flair=nifti(images["flair"], grid), **stated)
        found = {name: getattr(loaded.moves.get(name), "motion", np.eye(4)) for name in MOVED}
        errors[kind] = [
            (np.linalg.norm(points @ (found[name] - motions[name]).T, axis=1).mean(), loaded.flags)
            for name in MOVED
        ]
    exact = {n: resampled(moved[n], motions[n] @ grid.affine, grid.shape) for n in MOVED}
    scans = (scan, replace(scan, sequences=dict(scan.sequences) | exact), loaded)
    results = (LabelMap.of(fuzzyseg.segment(each)) for each in scans)
    return errors, [list(dice_by_region(each, truth).values()) for each in results]


def plain_simpleitk(fixed, moving):
    """The peer: a rigid registration with the settings of SimpleITK's own introduction."""
    fixed, moving = (sitk.GetImageFromArray(each.astype(np.float32)) for each in (fixed, moving))
    method = sitk.ImageRegistrationMethod()
    method.SetMetricAsMattesMutualInformation(50)
    method.SetMetricSamplingStrategy(method.RANDOM)
    method.SetMetricSamplingPercentage(0.01, seed=1)
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsGradientDescent(1.0, 100, 1e-6, 10)
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetShrinkFactorsPerLevel([4, 2, 1])
    method.SetSmoothingSigmasPerLevel([2, 1, 0])
    start = sitk.CenteredTransformInitializer(
        fixed, moving, sitk.Euler3DTransform(), sitk.CenteredTransformInitializerFilter.GEOMETRY
    )
    method.SetInitialTransform(start)
    return sitk.Resample(moving, fixed, method.Execute(fixed, moving))


def main():
    errors, dice = zip(
        *in_parallel(lambda pair: trial(*pair), enumerate(brats_files())), strict=True
    )
    rows = []
    for kind in ("Stripped", "With skull"):
        trials = [each for case in errors for each in case[kind]]
        sizes = [size for size, _ in trials]
        silent = sum(size > TOLERATED and not flags for size, flags in trials)
        flagged = sum(bool(case[kind][0][1]) for case in errors)
        rows.append((kind, len(trials), np.median(sizes), max(sizes), silent, flagged))
    titles = ("Scans", "Trials", "Median error, mm", "Largest", "Over 2 mm with no flag")
    publish("dicom.md", "error", table((*titles, "Cases flagged"), rows))
    still, exact, ours = np.mean(dice, axis=0)
    rows = [("The exact motion", *(still - exact)), ("Registration", *(still - ours))]
    publish("dicom.md", "dice", table(("Dice lost after", "WT", "TC", "ET"), rows))


if __name__ == "__main__":
    main()
