"""The tables of docs/speed.md: python benchmarks/speed.py [SECTION...]

Run it alone. The `viewer` section needs a display.
"""

import os
import platform
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import changes
import nibabel as nib
import numpy as np
import pydicom
import skfuzzy
from clicks import simulate, tissue_click
from common import brats_files, data, publish, read, table
from libraries import kernels
from registration import as_nibabel, plain_simpleitk, random_motion, rescanned
from sklearn.cluster import KMeans
from timing import (
    CASE,
    TITLES,
    against,
    allocated,
    megabytes,
    plain,
    process,
    seconds,
    stored,
    timed,
    yardstick,
)

import fuzzyseg
from fuzzyseg import Recipe, Scan
from fuzzyseg.core.optimization.genetic import Genetic
from fuzzyseg.core.registration.placed import Placed
from fuzzyseg.io.contrast import with_contrast_judged
from fuzzyseg.io.discovery import find_case
from fuzzyseg.methods import METHODS
from fuzzyseg.pipeline.align import aligned
from fuzzyseg.pipeline.preview import preview_slice
from fuzzyseg.pipeline.run import Pipeline
from fuzzyseg.tuning.search import tune
from fuzzyseg.tuning.space import default_ranges, published_ranges

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from dicom_files import write_series
from files import write_case

CLUSTERING = [name for name, method in METHODS.items() if method.has_clusters]
FIFTY = {"n_clusters": 5, "m": 2, "max_iter": 50, "tol": 0}


def core():
    flair = stored("flair")
    stack = np.stack([flair, *map(stored, ("t1", "t1ce", "t2"))])
    brain = flair > 0

    def one():
        return fuzzyseg.fcm(flair, mask=brain, **FIFTY)

    def four():
        return fuzzyseg.fcm(stack, mask=brain, channel_axis=0, **FIFTY)

    ours = seconds(one, 21)
    yield against("FCM on one volume, 50 iterations, against scikit-fuzzy", ours, yardstick())
    values = stack[:, brain].astype(float)
    peer = KMeans(5, init="random", n_init=1, max_iter=50, tol=0, random_state=0)
    theirs = seconds(lambda: peer.fit(values[:1].T), 3) / peer.n_iter_
    yield against("One of those iterations, against scikit-learn's KMeans", ours / 50, theirs)
    theirs = seconds(lambda: skfuzzy.cmeans(values, 5, 2, 0, 20, seed=0), 1, warm=False) / 20
    yield against("An iteration on four channels, against scikit-fuzzy", seconds(four) / 50, theirs)
    for title, work in (("one channel", one), ("four channels", four)):
        yield plain(f"Memory beyond the input, {title}", megabytes(allocated(work)))


def methods():
    scan, truth = read(find_case(data("brats", CASE)))
    for name in CLUSTERING:
        yield timed(f"`{name}`, whole pipeline", seconds(lambda n=name: fuzzyseg.segment(scan, n)))
    for title, start, ranges in (
        ("published", Recipe.published, published_ranges),
        ("default", Recipe.of, default_ranges),
    ):

        def search(recipe, ranges=ranges):
            arguments = recipe, Genetic(), ranges(recipe, 3)
            return seconds(lambda: tune([lambda: (scan, truth)], *arguments), 1, warm=False)

        slowest = max(search(start(f"fcm-m{number}")) for number in (1, 2, 3))
        yield timed(f"GA, 30 × 50, {title} pipeline, slowest of M1–M3", slowest)
    pipeline = Pipeline(scan)
    previews = (
        seconds(lambda n=name: preview_slice(pipeline, Recipe.of(n), 0, 60)) for name in CLUSTERING
    )
    yield timed("Slice preview, slowest method", max(previews))
    pictures = sorted(data("slices", "yes").iterdir())
    each = [seconds(lambda p=path: fuzzyseg.segment(p, "kmfcm"), 3) for path in pictures]
    yield timed("`kmfcm` from a JPEG file, median picture", np.median(each))


def auto():
    runs, clicks, scores, lesions = [], [], [], []
    for files in brats_files():
        scan, truth = read(files)
        runs.append(seconds(lambda s=scan: fuzzyseg.segment(s), 1, warm=not runs))
        scores.append(seconds(lambda t=truth: fuzzyseg.score(shifted(t), t), 1, warm=not scores))
        lesions.append(seconds(lambda t=truth: fuzzyseg.measure(t), 1, warm=not lesions))
        clicks += simulate(Pipeline(scan), truth, Recipe.of(), tissue_click, 4)[1]
    for title, times in (
        ("`auto`, four sequences in memory to labels", runs),
        ("A click that names a tissue", clicks),
        ("The first click of a case", clicks[::4]),
        ("All scores of three regions, lesion-wise too", scores),
        ("Lesions and their diameters", lesions),
    ):
        yield timed(f"{title}: median", np.median(times))
        yield timed(f"{title}: slowest", max(times))
    large = {name: np.kron(a, np.ones((2, 2, 2), a.dtype)) for name, a in scan.sequences.items()}
    large = {name: np.pad(a, ((0, len(a) // 4 + 1), (0, 0), (0, 0))) for name, a in large.items()}
    large = Scan.from_arrays((0.5,) * 3, **large)
    for name in ("auto", "fcm"):

        def work(name=name):
            return fuzzyseg.segment(large, name)

        yield timed(f"`{name}` on ten times the voxels", seconds(work, 1))
        yield plain("Its memory", megabytes(allocated(work)))


def peer():
    """Needs torch and MONAI. Random weights take as long as trained ones."""
    import torch
    from monai.networks.nets import SegResNet

    scan, _ = read(find_case(data("brats", CASE)))
    # The architecture of MONAI's BraTS bundle, which sees a whole case in one window.
    network = SegResNet(3, 16, 4, 3, blocks_down=(1, 2, 2, 4), blocks_up=(1, 1, 1)).eval()
    with torch.inference_mode():
        network(torch.zeros(1, 4, 32, 32, 32))
        theirs = seconds(lambda: network(torch.rand(1, 4, 240, 240, 160)), 1, warm=False)
    ours = seconds(lambda: fuzzyseg.segment(scan))
    yield against("`auto`, against one pass of MONAI's SegResNet", ours, theirs)


def shifted(truth):
    return replace(truth, labels=np.roll(truth.labels, 2, 0))


def exports():
    scan, _ = read(find_case(data("brats", CASE)))
    test = seconds(lambda: aligned(replace(scan, is_aligned=False)))
    yield timed("Testing the alignment of four sequences", test)
    grid, flair = scan.grid, scan.sequences["flair"]
    motion = random_motion(np.random.default_rng(0), grid)
    moved = rescanned(scan.sequences["t1ce"], grid, motion, thick=False)
    pair = {"flair": as_nibabel(Placed(flair, grid.affine)), "t1ce": as_nibabel(moved)}
    theirs = seconds(lambda: plain_simpleitk(flair, moved.voxels), 1, warm=False)
    ours = seconds(lambda: fuzzyseg.load(**pair), 3)
    yield against("Registering and resampling a 1 mm pair, against plain SimpleITK", ours, theirs)
    with tempfile.TemporaryDirectory() as folder:
        export, out = Path(folder, "export"), Path(folder, "out.dcm")
        for number, name in enumerate(("flair", "t2", "t1", "t1ce"), 1):
            write_series(export, scan.sequences[name], grid, number, name)
        yield from command("`segment`, 620 DICOM files to DICOM-SEG", "segment", export, "-o", out)
        silent = Path(folder, "silent")
        for number, name in enumerate(("flair", "t1", "t1ce"), 1):
            write_series(silent, scan.sequences[name], grid, number, name.removesuffix("ce"))
        for number in range(4, 21):
            write_series(silent, flair[::6], grid, number, SeriesDescription="DWI")
        (case,) = fuzzyseg.find_cases(silent)
        yield timed(
            "Telling T1 from T1ce by their voxels, among twenty series",
            seconds(lambda: with_contrast_judged(case), 3),
        )
        for number in range(5, 14):
            write_series(export, flair, grid, number, SeriesDescription="DWI")
        files = [each for each in export.rglob("*") if each.is_file()]
        theirs = seconds(lambda: [pydicom.dcmread(f, stop_before_pixels=True) for f in files], 1)
        ours = seconds(lambda: fuzzyseg.find_cases(export), 1)
        yield against(
            f"Listing {len(files):,} DICOM files, against pydicom's bare read", ours, theirs
        )
        out = Path(folder, "study.nii.gz")
        yield from command(
            "`segment`, a raw study that needs registering", "segment", data("study"), "-o", out
        )


def command(title, *arguments):
    time, memory = np.median([process(*arguments) for _ in range(3)], axis=0)
    yield timed(title, time)
    yield plain("Its peak memory", megabytes(memory))


def commands():
    folder = data("brats", CASE)
    theirs = seconds(lambda: [np.asarray(nib.load(path).dataobj) for path in folder.iterdir()], 9)
    ours = seconds(lambda: read(find_case(folder)), 9)
    yield against("Loading a case, against five nibabel loads", ours, theirs)
    yield timed("`--help`", seconds(lambda: process("--help")))
    with tempfile.TemporaryDirectory() as out:
        mask = Path(out, "out.nii.gz")
        first = process("segment", folder, "-o", mask, NUMBA_CACHE_DIR=out)[0]
        yield timed("The first `segment` after installing", first)
        yield from command("Later ones", "segment", folder, "-o", mask)
        yield timed("`measure`", process("measure", mask)[0])
        methods = "--method", "fcm", "--method", "auto"
        figure = process("figure", folder, *methods, "-o", Path(out, "figure.png"))[0]
        yield timed("`figure`, with `fcm` and `auto`", figure)
        time, memory = process("batch", data("brats"), "-o", Path(out, "command"))
        yield timed("`batch`, for each case, with start-up and report", time / len(brats_files()))
        yield plain("Peak memory of all its processes", megabytes(memory))
        time = seconds(lambda: fuzzyseg.batch(data("brats"), Path(out, "python")), 1, warm=False)
        yield timed("The same in Python, on threads", time / len(brats_files()))


def cohorts():
    with tempfile.TemporaryDirectory() as folder:
        cohort, out = Path(folder, "cohort"), Path(folder, "results")
        scan, truth = fuzzyseg.phantom(voxel_size=5)
        for number in range(500):
            own = {
                name: image + np.float32(number) * (image > 0)
                for name, image in scan.sequences.items()
            }
            write_case(cohort / f"p{number}", replace(scan, sequences=own), truth)
        options = "-o", out, "--method", "fcm", "--truth-convention", "brats2023"
        process("batch", cohort, *options)
        yield from command("Resuming 500 small unchanged cases", "batch", cohort, *options)
        yield timed("Exporting them", process("export", out, "-o", Path(folder, "final"))[0])


def following():
    scan, rng = read(find_case(data("brats", CASE)))[0], np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        visits = [
            write_case(Path(folder, f"visit{n}"), changes.scanned_again(scan, rng))
            for n in range(6)
        ]
        yield from command("`follow`, two visits", "follow", *visits[:2], "-o", Path(folder, "two"))
        time, memory = process("follow", *visits, "-o", Path(folder, "six"))
        yield timed("Six visits", time)
        yield plain("Their peak memory", megabytes(memory))


def viewer():
    from responsiveness import measure

    yield from measure(data("brats", CASE))


def review():
    from responsiveness import step_through

    yield from step_through(brats_files())


def main():
    sections = (
        core,
        methods,
        auto,
        peer,
        exports,
        commands,
        cohorts,
        following,
        viewer,
        review,
        kernels,
    )
    by_name = {each.__name__: each for each in sections}
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}; {yardstick():.1f} s")
    for name in sys.argv[1:] or by_name:
        publish("speed.md", name, table(TITLES, by_name[name]()))


if __name__ == "__main__":
    main()
