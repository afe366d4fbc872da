"""The tables of docs/correction.md: python benchmarks/clicks.py [SECTION...]"""

import sys
from dataclasses import replace

import cohorts
import numpy as np
from common import publish, read, table
from scipy import ndimage

from fuzzyseg import Hint, Recipe
from fuzzyseg.core.imaging import bounding_box
from fuzzyseg.core.kernels import in_parallel
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.run import Pipeline
from fuzzyseg.pipeline.scoring import dice_by_region


def deepest(error):
    """The depth and the voxel. All the data here have square voxels, or thick slices alike."""
    box = bounding_box(error)
    depth = ndimage.distance_transform_edt(np.pad(error[box], 1))
    voxel = np.unravel_index(depth.argmax(), depth.shape)
    return depth.max(), tuple(int(at) - 1 + s.start for at, s in zip(voxel, box, strict=True))


def at_deepest(errors):
    found = {key: deepest(error) for key, error in errors.items() if error.any()}
    (tumor, tissue), (_, voxel) = max(found.items(), key=lambda pair: pair[1][0])
    return Hint(tumor, (voxel,), tissue)


def tissue_click(result, truth):
    """At the deepest point of any error, naming the true tissue."""
    ours, true = result.convention, truth.convention()
    errors = {(False, None): (result.labels > 0) & (truth.labels == 0)}
    for each in sorted(set(true.tissues.values()), key=str):
        errors[True, each.value] = true.where(truth.labels, each) & ~ours.where(result.labels, each)
    return at_deepest(errors)


def plain_click(result, truth):
    ours, true = result.labels > 0, truth.labels > 0
    return at_deepest({(True, None): true & ~ours, (False, None): ours & ~true})


def box_first(result, truth):
    """A box round the tumour's largest slice, 3 voxels loose, and then clicks."""
    if result.is_corrected and result.recipe.this_case_only.hints:
        return plain_click(result, truth)
    true = truth.labels > 0
    index = (int(true.sum(axis=(1, 2)).argmax()),) if true.ndim == 3 else ()
    rows, columns = bounding_box(true[index], 3)
    corners = ((*index, rows.start, columns.start), (*index, rows.stop - 1, columns.stop - 1))
    return Hint(True, corners, lasso=True)


def simulate(pipeline, truth, recipe, prompt, count, learned=None):
    """The Dice by region before the first hint and after each, and the seconds that each took."""
    result, seconds = pipeline.run(recipe), []
    pipeline.mender(recipe).prepare(learned is not False)
    scores = [list(dice_by_region(LabelMap.of(result), truth).values())]
    for _ in range(count):
        recipe = recipe.with_hint(pipeline.scan, replace(prompt(result, truth), learned=learned))
        seconds.append((result := pipeline.run(recipe)).seconds)
        scores.append(list(dice_by_region(LabelMap.of(result), truth).values()))
    return scores, seconds


def tissues():
    def trial(case):
        scan, truth = read(case)
        return simulate(Pipeline(scan), truth, Recipe.of(), tissue_click, 10)[0]

    scores = np.array(in_parallel(trial, cohorts.set_aside("gliomas")))
    rows = [(n, *scores[:, n].mean(axis=0), scores[:, n, 0].min()) for n in (0, 1, 3, 5, 10)]
    publish("correction.md", "tissues", table(("Clicks", "WT", "TC", "ET", "Worst WT"), rows))


def starts():
    def trials(case):
        scan, truth = read(case)
        pipeline, blank = Pipeline(scan), Recipe.of().with_choices(scan, from_nothing=True)
        ways = {
            "from `fcm`": (Recipe.of("fcm"), plain_click),
            "from nothing": (blank, plain_click),
            "from nothing, a box first": (blank, box_first),
        }
        return {
            (title, learned): np.array(simulate(pipeline, truth, *way, 3, learned)[0])[:, 0]
            for title, way in ways.items()
            for learned in (True, False)
        }

    pictures = [case for case in cohorts.set_aside("pictures") if "none" not in case.case_id]
    kinds = {"Gliomas": cohorts.set_aside("gliomas")[::2], "Pictures": pictures[::8]}
    rows = []
    for kind, cases in kinds.items():
        found = in_parallel(trials, cases)
        means = {key: np.mean([each[key] for each in found], axis=0) for key in found[0]}
        rows += [
            (f"{kind}, {title}", own[0], *own[[1, 3]], *means[title, False][[1, 3]])
            for (title, learned), own in means.items()
            if learned
        ]
    titles = ("Cases", "Start", "Network: 1 hint", "3 hints", "Rules: 1 hint", "3 hints")
    publish("correction.md", "starts", table(titles, rows))


if __name__ == "__main__":
    sections = {each.__name__: each for each in (tissues, starts)}
    for name in sys.argv[1:] or sections:
        sections[name]()
