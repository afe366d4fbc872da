"""The tables of docs/correction.md: python tests/benchmarks/clicks.py [--set-aside | --ablation]

Reads FUZZYSEG_TEST_DATA. The set-aside cases are scored only when asked for.
"""

import os
import sys
import time
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from cascade import SET_ASIDE
from pictures import header, row
from pictures import load as load_pictures
from scipy import ndimage

from fuzzyseg import Hint, Recipe, Scan
from fuzzyseg.core.evaluation.overlap import dice
from fuzzyseg.core.imaging import bounding_box, components
from fuzzyseg.core.tumor.correction import corrector, spread
from fuzzyseg.io.cases import read_scan, read_truth
from fuzzyseg.io.discovery import find_cases
from fuzzyseg.pipeline.run import Pipeline

CLICKS = 5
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
    box = bounding_box(error)
    depth = ndimage.distance_transform_edt(np.pad(error[box], 1))
    deepest = np.unravel_index(depth.argmax(), depth.shape)
    point = tuple(int(at) - 1 + side.start for at, side in zip(deepest, box, strict=True))
    return Hint(tumor, (point,))


def count_specks(mask):
    """Pieces of at most 50 voxels, the size below which BraTS does not count a lesion."""
    return int((components(mask, diagonal=mask.ndim == 3)[1][1:] <= 50).sum())


def simulate(pipeline, recipe, truth):
    mask = pipeline.run(recipe).labels > 0
    pipeline.corrector(recipe)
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
    pipeline, auto = Pipeline(scan), Recipe.of("auto")
    recipes = {"`auto`": auto, "nothing": auto.with_choices(scan, from_nothing=True)}
    if "flair" in scan.sequences:
        recipes["`auto` on FLAIR alone"] = auto.replace(sequences=("flair",))
        recipes["`fcm`"] = Recipe.of("fcm")
    return {title: simulate(pipeline, recipe, truth) for title, recipe in recipes.items()}


def ablation(scan, truth):
    without = {
        "Nothing": (spread, "REACH", spread.REACH),
        "Likeness to the hint": (spread, "likeness", lambda *_: None),
        "Size from where other tissue begins": (spread, "_radius", lambda *given: given[-1]),
        "Filling of enclosed tissue": (spread, "fill_holes", lambda mask: mask),
        "Thick connection": (spread, "_connected", lambda _, score, __: score),
        "Removal of whole islands": (spread, "_false_island", lambda scene, *_: scene.open & False),
        "Removal of specks": (corrector, "_SPECK_WIDTH", 0),
    }
    auto, trials = Recipe.of("auto"), {}
    for start, recipe in {"`auto`": auto, "`fcm`": Recipe.of("fcm")}.items():
        pipeline = Pipeline(scan)
        for title, replacement in without.items():
            pipeline.corrector(recipe)._steps.clear()  # or it would replay the previous row's
            with patch.object(*replacement):
                trials[f"{title}, from {start}"] = simulate(pipeline, recipe, truth)
    return trials


def volumes(set_aside):
    for files in find_cases(Path(os.environ["FUZZYSEG_TEST_DATA"]) / "data" / "brats"):
        if (files.case_id in SET_ASIDE) == set_aside:
            scan = read_scan(files)
            yield scan, read_truth(files, scan).labels > 0


def pictures(set_aside):
    for image, truth in load_pictures("slices_outlined/images", set_aside):
        yield Scan.from_arrays(image=image), truth


def table(heading, cases):
    header(f"{heading} ({len(cases)})", *COLUMNS)
    for title in cases[0]:
        scores = np.array([case[title].scores for case in cases])
        values = (*scores.mean(axis=0)[[0, 1, 3, CLICKS]], scores[:, -1].min())
        specks = sum(case[title].specks for case in cases)
        row(title, *(f"{value:.3f}" for value in values), str(specks))


def main():
    if "--ablation" in sys.argv:
        table("Left out", [ablation(*case) for case in volumes(set_aside=False)])
        return
    for source in (volumes, pictures):
        kind = source.__name__
        cases = [starts(*case) for case in source(set_aside=False)]
        table(f"Development {kind}", cases)
        if "--set-aside" in sys.argv:
            aside = [starts(*case) for case in source(set_aside=True)]
            table(f"Set-aside {kind}", aside)
            table(f"All {kind}", cases + aside)
        seconds = [case["`auto`"].seconds for case in cases]
        median, slow = 1000 * np.quantile(seconds, [0.5, 0.95])
        print(f"\nA click from `auto`: median {median:.0f} ms, 95th percentile {slow:.0f} ms")


if __name__ == "__main__":
    main()
