"""The shared scans by kind, which patients are set aside, and the folder that a model learns from.

python benchmarks/cohorts.py FOLDER [KIND ...]
"""

import bisect
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from common import data

from fuzzyseg.core.conventions import BINARY
from fuzzyseg.io.cases import read_scan
from fuzzyseg.io.discovery import find_cases
from fuzzyseg.io.saving import write_labels

UNPACKED = Path(tempfile.gettempdir(), "fuzzyseg-unpacked")
KINDS = {
    "gliomas": [data("brats"), UNPACKED / "gliomas"],
    "heads": [UNPACKED / "heads"],
    "treated": [UNPACKED / "treated"],
    "sclerosis": [UNPACKED / "no-tumor"],
    "aged": [UNPACKED / "no-tumor"],
    "healthy": [UNPACKED / "healthy"],
    "pictures": [UNPACKED / "pictures"],
    "planes": [data("slices_planes")],
    "axial": [data("slices_outlined")],
    "axial-healthy": [data("slices", "no")],
    "unoutlined": [data("slices", "yes")],  # with a tumour but no mask, so never trained on
}
TUMOR_FREE = ("sclerosis", "aged", "healthy", "axial-healthy")
FOLDERS = {"planes": "pictures"}  # training draws the cases of a small folder more often

# Cases that show the same person, found by overlaying tumours and by eye. None is set aside.
TWINS = {
    *("BraTS2021_01484", "TCGA-CS-6666"),
    *("Brats18_TCIA13_623_1", "TCGA-HT-7473"),
    *("BraTS2021_01478", "TCGA-CS-5393"),
    *("BraTS-SSA-00115-000", "BraTS-SSA-00121-000"),
    *("1 no", "no 1"),
}
# Runs of neighbouring slices that show one person, each from its first picture.
FIRST_SLICES = ["brisc10850", "brisc1255", "brisc1579"]
FIRST_SLICES += [f"cheng30{n:02}" for n in (0, 4, 8, 13, 19, 21, 28, 29, 30)]
RUNS = 10  # into which the pictures of each class and plane are cut, as no patient is named


@cache
def cases(kind):
    subprocess.run([sys.executable, data().parent / "unpack.py", UNPACKED], check=True)
    found = [case for root in KINDS[kind] for case in find_cases(root)]
    if kind in ("sclerosis", "aged"):
        found = [case for case in found if case.case_id.startswith("aged") == (kind == "aged")]
    return sorted(found, key=lambda case: case.case_id)


@cache
def patients(kind):
    """The patient of each case, by the case's name."""
    names = [case.case_id for case in cases(kind)]
    if kind == "pictures":
        series = {}
        for name in names:
            series.setdefault(name.rpartition("-")[0], []).append(name)
        return {
            name: f"{title}-{index * RUNS // len(own)}"
            for title, own in series.items()
            for index, name in enumerate(own)
        }
    if kind == "planes":
        runs = [bisect.bisect(FIRST_SLICES, name) for name in names]
        return {n: FIRST_SLICES[run - 1] if run else n for n, run in zip(names, runs, strict=True)}
    return {name: name.partition("-visit")[0] for name in names}


def set_aside(kind):
    """The cases of every fifth patient, in order of name."""
    chosen = sorted(set(patients(kind).values()) - TWINS)[1::5]
    return [case for case in cases(kind) if patients(kind)[case.case_id] in chosen]


def development(kind):
    aside = {case.case_id for case in set_aside(kind)}
    return [case for case in cases(kind) if case.case_id not in aside]


def anatomy_file(case):
    return case.scan_files[0].with_name(f"{case.case_id}_anatomy.nii.gz")


def write_training_folder(folder, choose, kinds):
    """Links to the cases' files, and an empty mask for each case that has no tumour."""
    for kind in kinds:
        for case in choose(kind):
            place = folder / FOLDERS.get(kind, kind) / case.case_id
            place.mkdir(parents=True)
            for path in [*case.scan_files, *filter(Path.exists, [anatomy_file(case)])]:
                (place / path.name).symlink_to(path)
            mask = place / (case.case_id + ("_mask.png" if case.is_picture else "_seg.nii.gz"))
            if kind in TUMOR_FREE:
                grid = read_scan(case).grid
                write_labels(mask, np.zeros(grid.shape, np.uint8), grid, BINARY, by_hand=True)
            else:
                mask.symlink_to(case.truth.path)


if __name__ == "__main__":
    target, *wanted = sys.argv[1:]
    for name, group in (("development", development), ("set-aside", set_aside)):
        write_training_folder(Path(target, name), group, wanted or list(KINDS)[:-1])
