"""The tables of docs/speed.md: python benchmarks/speed.py [SECTION...]

Run it alone. The `viewer` section needs a display.
"""

import os
import platform
import sys
import tempfile
from pathlib import Path

import nibabel as nib
import numpy as np
import skfuzzy
from clicks import simulate
from common import brats_files, data, publish, read, table
from sklearn.cluster import KMeans
from timing import (
    CASE,
    TITLES,
    allocated,
    at_least,
    at_most,
    below,
    duration,
    faster,
    process,
    seconds,
    stored,
    within,
    yardstick,
)

import fuzzyseg
from fuzzyseg import Recipe, Scan
from fuzzyseg.core.optimization.genetic import Genetic
from fuzzyseg.io.discovery import find_case
from fuzzyseg.methods import METHODS
from fuzzyseg.pipeline.preview import preview_slice
from fuzzyseg.pipeline.run import Pipeline
from fuzzyseg.tuning.search import tune
from fuzzyseg.tuning.space import default_ranges, published_ranges

CLUSTERING = [name for name in METHODS if name != "auto"]
FIFTY = {"n_clusters": 5, "m": 2, "max_iter": 50, "tol": 0}


def megabytes(size):
    return f"{size / 1e6:,.0f} MB"


def core():
    flair = stored("flair")
    stack = np.stack([flair, *map(stored, ("t1", "t1ce", "t2"))])
    brain = flair > 0

    def one():
        return fuzzyseg.fcm(flair, mask=brain, **FIFTY)

    def four():
        return fuzzyseg.fcm(stack, mask=brain, channel_axis=0, **FIFTY)

    ours = seconds(one, 21)
    yield within("FCM, volume to label volume, 50 iterations", ours, 2000)
    values = stack[:, brain].astype(float)
    peer = KMeans(5, init="random", n_init=1, max_iter=50, tol=0, random_state=0)
    theirs = seconds(lambda: peer.fit(values[:1].T), 3) / peer.n_iter_
    yield faster("The same per iteration, against scikit-learn's KMeans", ours / 50, theirs, 50)
    theirs = seconds(lambda: skfuzzy.cmeans(values, 5, 2, 0, 20, seed=0), 1, warm=False) / 20
    yield faster(
        "Four channels per iteration, against scikit-fuzzy", seconds(four) / 50, theirs, 150
    )
    for title, work, image in (("one channel", one, flair), ("four channels", four, stack)):
        extra = allocated(work)
        yield at_most(
            f"Extra memory over input, {title}", megabytes(extra), extra / image.nbytes, 3
        )


def methods():
    scan, truth = read(find_case(data("brats", CASE)))
    for name in CLUSTERING:
        yield within(
            f"`{name}`, whole pipeline", seconds(lambda n=name: fuzzyseg.segment(scan, n)), 70
        )
    for title, start, ranges in (
        ("published", Recipe.published, published_ranges),
        ("default", Recipe.of, default_ranges),
    ):

        def search(recipe, ranges=ranges):
            arguments = recipe, Genetic(), ranges(recipe, 3)
            return seconds(lambda: tune([lambda: (scan, truth)], *arguments), 1, warm=False)

        slowest = max(search(start(f"fcm-m{number}")) for number in (1, 2, 3))
        yield within(f"GA, 30 × 50, {title} pipeline, slowest of M1–M3", slowest, 4)
    pipeline = Pipeline(scan)
    previews = (
        seconds(lambda n=name: preview_slice(pipeline, Recipe.of(n), 0, 60)) for name in CLUSTERING
    )
    yield within("Slice preview, slowest method", max(previews), 700)
    pictures = sorted(data("slices", "yes").iterdir())
    each = [seconds(lambda p=path: fuzzyseg.segment(p, "kmfcm"), 3) for path in pictures]
    yield within("`kmfcm` from a JPEG file, median picture", np.median(each), 700)


def auto():
    runs, clicks, scores = [], [], []
    for files in brats_files():
        scan, truth = read(files)
        runs.append(seconds(lambda s=scan: fuzzyseg.segment(s), 1, warm=not runs))
        result = fuzzyseg.segment(scan)
        scores.append(seconds(lambda r=result, t=truth: fuzzyseg.score(r, t), 1, warm=not scores))
        clicks += simulate(Pipeline(scan), Recipe.of(), truth.labels > 0).seconds
    for title, times, divisor in (
        ("`auto`, four sequences in memory to labels", runs, 30),
        ("A click", clicks, 120),
        ("All scores of three regions, lesion-wise too", scores, 70),
    ):
        yield within(f"{title}: median", np.median(times), divisor)
        yield within(f"{title}: slowest", max(times), divisor)
    large = {name: np.kron(a, np.ones((2, 2, 2), a.dtype)) for name, a in scan.sequences.items()}
    large = {name: np.pad(a, ((0, len(a) // 4 + 1), (0, 0), (0, 0))) for name, a in large.items()}
    large = Scan.from_arrays((0.5,) * 3, **large)
    for name in ("auto", "fcm"):
        both = [lambda s=each, n=name: fuzzyseg.segment(s, n) for each in (large, scan)]
        (long, short), (much, little) = map(seconds, both), map(allocated, both)
        title = f"`{name}` on ten times the voxels"
        yield at_most(f"{title}: time", duration(long), long / short, 12)
        yield at_most(f"{title}: memory", megabytes(much), much / little, 12)


def commands():
    folder = data("brats", CASE)
    theirs = seconds(lambda: [np.asarray(nib.load(path).dataobj) for path in folder.iterdir()], 9)
    ours = seconds(lambda: read(find_case(folder)), 9)
    yield faster("Loading a case, against five nibabel loads", ours, theirs, 2)
    yield below("`fuzzyseg --help`", seconds(lambda: process("--help")), 0.5)
    with tempfile.TemporaryDirectory() as out:
        runs = [process("segment", folder, "-o", Path(out, "out.nii.gz")) for _ in range(4)]
    time, memory = np.median(runs[1:], axis=0)
    yield within("`fuzzyseg segment`, whole process", time, 10)
    yield below("Its peak memory", memory, 1e9, megabytes)


def cohort():
    def batch(copies, workers):
        with tempfile.TemporaryDirectory() as folder:
            for copy in range(copies):
                Path(folder, "in", f"copy{copy}").mkdir(parents=True)
                for case in data("brats").iterdir():
                    Path(folder, "in", f"copy{copy}", case.name).symlink_to(case)
            arguments = Path(folder, "in"), "-o", Path(folder, "out"), "--workers", str(workers)
            time, memory = process("batch", *arguments, threads=workers)
        return time / (18 * copies), memory

    (few, small), (many, large), (single, _) = batch(1, 2), batch(10, 2), batch(10, 1)
    yield within("`batch`, 18 cases, per case with start-up and report", few, 15)
    yield within("`batch`, 180 cases, per case", many, 15)
    yield at_most("Time per case, 180 over 18", duration(many), many / few, 1.1)
    yield at_most("Peak memory of all processes, 180 over 18", megabytes(large), large / small, 1.2)
    yield at_least(
        "Two workers against one thread", f"{duration(single)} a case on one", single / many, 1.7
    )


def viewer():
    from responsiveness import measure

    yield from measure(data("brats", CASE))


def main():
    sections = {each.__name__: each for each in (core, methods, auto, commands, cohort, viewer)}
    for name in sys.argv[1:] or sections:
        rows = table(TITLES, sections[name]())
        note = (
            f"Y = {yardstick():.1f} s; {os.cpu_count()} cores, Python {platform.python_version()}."
        )
        publish("speed.md", name, f"{rows}\n\n{note}")


if __name__ == "__main__":
    main()
