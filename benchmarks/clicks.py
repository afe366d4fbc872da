"""The tables of docs/correction.md: python benchmarks/clicks.py [SECTION...]"""

import sys
import time
from typing import NamedTuple
from unittest.mock import patch

import cohorts
import numpy as np
from common import brats_files, development, groups, outlined_pictures, publish, read, table
from scipy import ndimage

from fuzzyseg import Hint, Recipe, Scan
from fuzzyseg.core.evaluation.overlap import dice
from fuzzyseg.core.imaging import bounding_box, components
from fuzzyseg.core.kernels import in_parallel
from fuzzyseg.core.tumor.correction import outline, spread
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.run import Pipeline
from fuzzyseg.pipeline.scoring import dice_by_region

CLICKS, TISSUE_CLICKS = 5, 10
COLUMNS = ("Start", "1 click", "3 clicks", "5 clicks", "Worst after 5", "New specks")


class Trial(NamedTuple):
    scores: list  # Dice before the first click and after each
    specks: int
    seconds: list


def next_click(mask, truth):
    """At the deepest point of the largest error. All the data here have square voxels."""
    missed, false = (components(error, diagonal=False) for error in (truth & ~mask, mask & ~truth))
    tumor = bool(missed[1].max() >= false[1].max())
    labels, sizes = missed if tumor else false
    error = labels == sizes.argmax()
    return Hint(tumor, (deepest(error)[1],))


def deepest(error):
    """The depth and the voxel."""
    box = bounding_box(error)
    depth = ndimage.distance_transform_edt(np.pad(error[box], 1))
    voxel = np.unravel_index(depth.argmax(), depth.shape)
    return depth.max(), tuple(int(at) - 1 + s.start for at, s in zip(voxel, box, strict=True))


def tissue_click(result, truth):
    """At the deepest point of any error, naming the true tissue."""
    ours, true = result.convention, truth.convention()
    errors = {None: (result.labels > 0) & (truth.labels == 0)}
    for tissue in set(true.tissues.values()):
        errors[tissue.value] = true.where(truth.labels, tissue) & ~ours.where(result.labels, tissue)
    found = {name: deepest(error) for name, error in errors.items() if error.any()}
    name = max(found, key=found.get)
    return Hint(name is not None, (found[name][1],), name)


def simulate_tissues(scan, truth, recipe, clicks=TISSUE_CLICKS):
    pipeline, hints, seconds = Pipeline(scan), [], []
    result = pipeline.run(recipe)
    pipeline.mender(recipe).prepare_for_tissues()
    scores = [list(dice_by_region(LabelMap.of(result), truth).values())]
    for _ in range(clicks):
        hints.append(tissue_click(result, truth))
        result = pipeline.run(recipe.with_choices(scan, hints=hints))
        seconds.append(result.seconds)
        scores.append(list(dice_by_region(LabelMap.of(result), truth).values()))
    return Trial(scores, 0, seconds)


def count_specks(mask):
    """Pieces of at most 50 voxels, the size below which BraTS does not count a lesion."""
    return int((components(mask, diagonal=mask.ndim == 3)[1][1:] <= 50).sum())


def simulate(pipeline, recipe, truth):
    mask = pipeline.run(recipe).labels > 0
    pipeline.mender(recipe)
    scores, specks, seconds, hints = [dice(mask, truth)], count_specks(mask), [], []
    for _ in range(CLICKS):
        hints.append(next_click(mask, truth))
        clicked = recipe.with_choices(pipeline.scan, hints=hints)
        started = time.perf_counter()
        labels = pipeline.run(clicked).labels
        seconds.append(time.perf_counter() - started)
        mask = labels > 0
        scores.append(dice(mask, truth))
    return Trial(scores, max(count_specks(mask) - specks, 0), seconds)


def starts(scan, truth):
    # The shipped model has learned from these cases, so its results would leave too little to mend.
    pipeline, cascade = Pipeline(scan), Recipe.of("cascade")
    recipes = {"`cascade`": cascade, "nothing": cascade.with_choices(scan, from_nothing=True)}
    if "flair" in scan.sequences:
        recipes["`cascade` on FLAIR alone"] = cascade.replace(sequences=("flair",))
        recipes["`fcm`"] = Recipe.of("fcm")
    return {title: simulate(pipeline, recipe, truth) for title, recipe in recipes.items()}


def ablation(scan, truth, recipe):
    without = {
        "Nothing": (spread, "REACH", spread.REACH),
        "Likeness to the hint": (spread, "likeness", lambda *_: None),
        "Size from where other tissue begins": (spread, "_radius", lambda *given: given[-1]),
        "Filling of enclosed tissue": (spread, "fill_holes", lambda mask: mask),
        "Thick connection": (spread, "_connected", lambda _, score, __: score),
        "Removal of whole islands": (spread, "_false_island", lambda scene, *_: scene.open & False),
        "Removal of specks": (outline, "_SPECK_WIDTH", 0),
    }
    pipeline, trials = Pipeline(scan), {}
    for title, replacement in without.items():
        with patch.object(*replacement):
            trials[title] = simulate(pipeline, recipe, truth)
    return trials


def volumes(files):
    return ((scan, truth.labels > 0) for scan, truth in map(read, files))


def cells(cases, title):
    scores = np.array([case[title].scores for case in cases])
    specks = sum(case[title].specks for case in cases)
    return *scores.mean(axis=0)[[0, 1, 3, CLICKS]], scores[:, -1].min(), specks


def pictures():
    return [(Scan.from_arrays(image=image), truth) for image, truth in outlined_pictures()]


def tissues():
    recipe = Recipe.of()
    trials = in_parallel(lambda c: simulate_tissues(*read(c), recipe), cohorts.set_aside("gliomas"))
    scores = np.array([each.scores for each in trials])
    rows = [(n, *scores[:, n].mean(axis=0), scores[:, n, 0].min()) for n in (0, 1, 3, 5, 10)]
    publish("correction.md", "tissues", table(("Clicks", "WT", "TC", "ET", "Worst WT"), rows))


def gains():
    rows = []
    for kind, source in {"Volumes": volumes(brats_files()), "Pictures": pictures()}.items():
        cases = [starts(*case) for case in source]
        rows += [(f"{kind}, from {title}", *cells(cases, title)) for title in cases[0]]
        rows.append(
            (f"{kind} set aside, from `cascade`", *cells(groups(cases)["Set aside"], "`cascade`"))
        )
    publish("correction.md", "clicks", table(("Cases", *COLUMNS), rows))


def parts():
    def blank(scan):
        return Recipe.of().with_choices(scan, from_nothing=True)

    files = development(brats_files())
    columns = {
        "Volumes, from `fcm`": [ablation(*case, Recipe.of("fcm")) for case in volumes(files)],
        "Volumes, from nothing": [ablation(*case, blank(case[0])) for case in volumes(files)],
        "Pictures, from nothing": [ablation(*c, blank(c[0])) for c in development(pictures())],
    }
    everything = [case for cases in columns.values() for case in cases]
    rows = [
        (
            title,
            *(np.mean([case[title].scores[1:] for case in cases]) for cases in columns.values()),
            sum(case[title].specks for case in everything),
        )
        for title in everything[0]
    ]
    publish("correction.md", "ablation", table(("Left out", *columns, "New specks"), rows))


if __name__ == "__main__":
    sections = {each.__name__: each for each in (tissues, gains, parts)}
    for name in sys.argv[1:] or sections:
        sections[name]()
