"""The tables of docs/cascade.md, on the development cases: python benchmarks/cascade.py"""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from unittest.mock import patch

import numpy as np
from common import brats_files, development, publish, read, table

from fuzzyseg.core.evaluation.lesions import lesion_scores
from fuzzyseg.core.evaluation.overlap import dice
from fuzzyseg.core.imaging import bounding_box, dilate, gaussian
from fuzzyseg.core.kernels import in_parallel
from fuzzyseg.core.sequences import SEQUENCE_TITLES
from fuzzyseg.core.tumor.cascade import CascadeSettings, delineate, find_tumor, regions, run
from fuzzyseg.core.tumor.cascade.grid import coarsen
from fuzzyseg.core.tumor.cascade.standardize import fit_baseline
from fuzzyseg.core.tumor.cascade.symmetry import fit_midplane, reflect
from fuzzyseg.methods import METHODS

MM = (1.0, 1.0, 1.0)
ALL, FLAIR = ("flair", "t1", "t1ce", "t2"), ("flair",)
COLUMNS = ("WT", "Lesion-wise WT", "TC", "ET")


@dataclass(frozen=True)
class Case:
    """`truth` has the labels of BraTS 2023."""

    images: dict
    brain: np.ndarray
    truth: np.ndarray
    spacing: tuple = MM

    def changed(self, change):
        images = {name: change(image) for name, image in self.images.items()}
        return replace(self, images={name: a.astype(np.float32) for name, a in images.items()})

    def segment(self, names=ALL, method="fcm", **settings):
        images = {name: self.images[name] for name in names}
        cluster = METHODS[method].settings().clusterer()
        return find_tumor(images, self.brain, self.spacing, CascadeSettings(**settings), cluster)

    def scores(self, **options):
        found, whole = self.segment(**options), self.truth > 0
        box = bounding_box(found.tumor | whole, 3)
        lesions = lesion_scores(found.tumor[box], whole[box], self.spacing)
        row = [dice(found.tumor, whole), lesions["lesion_dice"], np.nan, np.nan]
        if "TC" in found.regions:
            row[2:] = (
                dice(found.regions["TC"], self.truth % 2 == 1),
                dice(found.regions["ET"], self.truth == 3),
            )
        return row


def load(files):
    scan, truth = read(files)
    box = bounding_box(scan.sequences["flair"])
    images = {name: image[box].copy() for name, image in scan.sequences.items()}
    truth = truth.labels[box].clip(max=3)
    return Case(images, images["flair"] > 0, truth)


def midplane(case):
    view = coarsen(case.images, case.brain, MM)
    # Coarse voxels are centred half a millimetre from the fine voxel at their corner.
    return np.add(fit_midplane(fit_baseline(view, view.brain, 0).of(view)), (0, 0, 0.5))


def faded(case, share=0.5):
    """The tumour blended with the tissue opposite, or with plain tissue where that is tumour."""
    plane, zone = midplane(case), gaussian(dilate(case.truth > 0, 5, MM), 2, MM)
    near = zone > 0
    weight = share * zone * reflect(case.brain, near, plane, MM)

    def fade(image):
        healthy = image + zone * (np.median(image[case.brain]) - image)
        return image + weight * (reflect(healthy, near, plane, MM) - image)

    return case.changed(fade)


def mirrored(case):
    """The healthy hemisphere twice, or None if over 2% of the tumour lies in either."""
    plane = midplane(case)
    z, y, x = np.ogrid[tuple(map(slice, case.brain.shape))]
    side = x > plane[0] * z + plane[1] * y + plane[2]
    share = side[case.truth > 0].mean()
    if 0.02 < share < 0.98:
        return None
    side = side if share > 0.5 else ~side
    twice = case.changed(lambda image: np.where(side, reflect(image, side, plane, MM), image))
    return replace(twice, brain=twice.images["flair"] > 0)


def thick(case):
    def slabs(array):
        return array[: len(array) // 5 * 5].reshape(-1, 5, *array.shape[1:])

    brain = slabs(case.brain).mean(axis=1) > 0.5
    averaged = case.changed(lambda image: slabs(image).mean(axis=1))
    return Case(averaged.images, brain, slabs(case.truth)[:, 2].copy(), (5.0, 1.0, 1.0))


def noisy(case, share):
    rng = np.random.default_rng(0)
    return case.changed(
        lambda a: a + share * np.median(a[case.brain]) * rng.standard_normal(a.shape, np.float32)
    )


def shaded(case):
    z, y, x = np.ogrid[tuple(slice(-1, 1, n * 1j) for n in case.brain.shape)]
    field = np.exp(0.2 * (x + 0.7 * y - 0.5 * z - x * x - y * y))
    return case.changed(lambda image: image * field)


def flipped(case):
    images = case.changed(lambda image: image[..., ::-1].copy()).images
    return Case(images, case.brain[..., ::-1].copy(), case.truth[..., ::-1].copy())


def mean_scores(cases, change=lambda case: case, **options):
    return np.mean(in_parallel(lambda case: change(case).scores(**options), cases), axis=0)


def ablation(cases):
    def blocky(view, tumor, smoothing, cluster):
        return tumor, tumor.astype(np.float32)

    without = {
        "Nothing": {},
        "Shading correction": {"bias_degree": 0},
        "Symmetry": {"symmetry": 0},
        "Edge held above the cortex": patch.object(delineate, "_CORTEX_QUANTILE", 0),
        "Filling of open cavities": patch.object(regions, "_CAVITY", 1),
        "Further foci": {"min_focus": 1000},
        "Refinement at 2 mm": {"refinements": 0},
        "Refinement at full resolution": patch.object(run, "sharpen", blocky),
        "Enclosure by the rim": {"enclosure": 1},
        "Non-enhancing core": {"bulk_extent": 0},
    }
    faint = in_parallel(faded, cases)
    rows = []
    for title, removal in without.items():
        with ExitStack() as stack:
            settings = removal if isinstance(removal, dict) else {}
            if settings is not removal:
                stack.enter_context(removal)
            alone = [mean_scores(some, names=FLAIR, **settings)[0] for some in (cases, faint)]
            rows.append((title, *mean_scores(cases, **settings), *alone))
    titles = ("Left out", *COLUMNS, "WT, FLAIR alone", "WT, FLAIR alone at half contrast")
    publish("cascade.md", "ablation", table(titles, rows))


def sequences(cases):
    rows = []
    for names in ("flair t1ce", "flair t2", "flair", "t1 t1ce t2", "t1 t2", "t2", "t1ce", "t1"):
        title = ", ".join(SEQUENCE_TITLES[name] for name in names.split())
        rows.append((title, *mean_scores(cases, names=names.split())))
    publish("cascade.md", "sequences", table(("Sequences", *COLUMNS), rows))


CHANGES = {
    "Z-scored": lambda case: case.changed(lambda image: (image - image.mean()) / image.std()),
    "Left and right swapped": flipped,
    "5 mm slices": thick,
    "Noise, 10% of the median": lambda case: noisy(case, 0.1),
    "Noise, 25% of the median": lambda case: noisy(case, 0.25),
    "Bias field, ×0.67 to ×1 from side to side": shaded,
    "Tumour at half contrast": faded,
}


def robustness(cases):
    rows = [(title, *mean_scores(cases, change)) for title, change in CHANGES.items()]
    for method in (name for name in METHODS if METHODS[name].has_clusters):
        rows.append((f"Clustering step `{method}`", *mean_scores(cases, method=method)))
    publish("cascade.md", "robustness", table(("Change", *COLUMNS), rows))


def tumor_free(cases):
    twins = in_parallel(mirrored, cases)
    one_sided = [case for case, twin in zip(cases, twins, strict=True) if twin]
    brains = {
        "Healthy hemisphere mirrored": [twin for twin in twins if twin],
        "Only the tumour replaced by its mirror image": [faded(case, 1) for case in one_sided],
    }
    rows = []
    for title, some in brains.items():
        empty = [sum(not c.segment(names).tumor.any() for c in some) for names in (ALL, FLAIR)]
        rows.append((title, *(f"{count} of {len(some)}" for count in empty)))
    titles = ("Tumour-free brain", "Empty, four sequences", "Empty, FLAIR alone")
    publish("cascade.md", "tumor-free", table(titles, rows))


def main():
    cases = [load(files) for files in development(brats_files())]
    for section in (ablation, sequences, robustness, tumor_free):
        section(cases)


if __name__ == "__main__":
    main()
