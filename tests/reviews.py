"""Small cohorts, and what a reviewer does to a batch of them."""

import csv
import shutil
from dataclasses import replace
from functools import cache

import nibabel as nib
from files import nifti, save, voxels

import fuzzyseg
from fuzzyseg.cohort import review
from fuzzyseg.cohort.folder import BatchFolder
from fuzzyseg.cohort.register import stored_cases


@cache
def person(seed):
    return fuzzyseg.phantom(voxel_size=5, seed=seed)[0]


def write_person(folder, seed, sequences=("flair", "t1ce")):
    for name in sequences:
        save(nifti(person(seed).sequences[name], person(seed).grid), folder / f"{name}.nii.gz")
    return folder


def table(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def columns(path, *names):
    return [tuple(map(row.get, names)) for row in table(path)]


def stored(results, name):
    cases = stored_cases(BatchFolder(results))
    return next(each for each in cases if each.name == name and not each.is_history)


def decide(results, name, status, note="", method="fcm"):
    """As the viewer's Accept and Reject do."""
    case = stored(results, name)
    if status == "accepted":
        (kept := results / "corrections" / "accepted").mkdir(parents=True, exist_ok=True)
        shutil.copy(case.mask(method), kept)
    verdict = review.read_review(case).decided(status, "accepted" if status == "accepted" else None)
    review.write_review(case, replace(verdict, note=note))


def edit(path, planes=slice(None, None, 2)):
    """As another editor does. Gives the new voxels."""
    labels = voxels(path).copy()
    labels[planes] = 0
    save(nib.Nifti1Image(labels, None, nib.load(path).header), path)
    return labels
