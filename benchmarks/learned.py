"""The tables of `auto` in docs/accuracy.md and docs/auto.md.

python benchmarks/learned.py TESTED.onnx [accuracy | ablation | sequences | robustness ...]

TESTED.onnx has not seen the patients set aside; docs/model.md says how to make it.
"""

import sys
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cascade
import cohorts
import numpy as np
from common import publish, read, table

from fuzzyseg import Recipe, Scan
from fuzzyseg.core.conventions import BRATS2023
from fuzzyseg.core.kernels import in_parallel
from fuzzyseg.core.preprocessing.brain_mask import brain_mask
from fuzzyseg.core.sequences import SEQUENCE_TITLES
from fuzzyseg.methods import METHODS
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.run import Pipeline
from fuzzyseg.pipeline.scoring import dice_by_region


@dataclass(frozen=True)
class Outcome:
    dice: list  # by region; empty where there is no truth
    marked: bool
    flagged: bool
    in_brain: float  # the share of the tumour that the brain mask keeps


def outcomes(load, recipes, tested):
    """The brain mask comes from the `tested` model too, so that nothing has seen the case."""
    scan, truth = load()
    model = tested.settings.load_model()
    brain = brain_mask(scan.sequences[scan.primary], scan.grid.spacing, model)
    pipeline = Pipeline(scan.with_brain(brain))
    in_brain = brain[truth.labels > 0].mean() if truth else 1
    results = [pipeline.run(recipe) for recipe in recipes]
    return [
        Outcome(
            list(dice_by_region(LabelMap.of(each), truth).values()) if truth else [],
            each.labels.any(),
            bool(each.flags),
            in_brain,
        )
        for each in results
    ]


def by_recipe(cases, recipes, tested, load=read):
    rows = in_parallel(lambda case: outcomes(partial(load, case), recipes, tested), cases)
    return list(zip(*rows, strict=True))


def mean(some, region=0):
    return np.mean([each.dice[region] if region < len(each.dice) else np.nan for each in some])


def count(some, condition):
    return f"{sum(map(condition, some))} of {len(some)}"


def flair_alone(recipes):
    return [each.replace(sequences=("flair",)) for each in recipes]


def missed_silently(below):
    return lambda some: count(some, lambda each: each.dice[0] < below and not each.flagged)


MEASURES = [
    ("gliomas", "Gliomas: whole tumour", mean),
    ("gliomas", "Gliomas: core", partial(mean, region=1)),
    ("gliomas", "Gliomas: enhancing tumour", partial(mean, region=2)),
    ("flair", "Gliomas: whole tumour, from FLAIR alone", mean),
    ("heads", "FLAIR heads with skull", mean),
    ("heads", "Heads under 0.5 with no flag", missed_silently(0.5)),
    (
        "heads",
        "Heads flagged though over 0.8",
        lambda some: count([each for each in some if each.dice[0] > 0.8], lambda e: e.flagged),
    ),
    (
        "heads",
        "Brain masks that lose a tenth of the tumour",
        lambda some: count(some, lambda each: each.in_brain < 0.9),
    ),
    ("treated", "Treated T1ce heads", mean),
    ("treated", "Treated heads under 0.3 with no flag", missed_silently(0.3)),
    ("sclerosis", "Multiple sclerosis: empty", lambda some: count(some, lambda e: not e.marked)),
    (
        "sclerosis",
        "Multiple sclerosis: marked with no flag",
        lambda some: count(some, lambda each: each.marked and not each.flagged),
    ),
    ("planes", "Mostly sagittal pictures", mean),
    (
        "planes",
        "Those marked in the wrong place (under 0.1)",
        lambda some: count(some, lambda each: each.marked and each.dice[0] < 0.1),
    ),
    ("axial", "Axial pictures", mean),
    ("healthy", "Healthy pictures: empty", lambda some: count(some, lambda e: not e.marked)),
    ("unoutlined", "Pictures with a tumour: marked", lambda some: count(some, lambda e: e.marked)),
]


def by_kind(group, kinds, recipes, tested):
    """For each kind, each recipe's outcomes. The kind "flair" is the gliomas from FLAIR alone."""
    found = {kind: by_recipe(group(kind), recipes, tested) for kind in kinds - {"flair"}}
    return found | {"flair": by_recipe(group("gliomas"), flair_alone(recipes), tested)}


def accuracy(tested):
    kinds, training_free = {kind for kind, _, _ in MEASURES}, Recipe.of(model="none")
    aside = by_kind(cohorts.set_aside, kinds, [tested, training_free], tested)
    every = by_kind(cohorts.cases, kinds, [Recipe.of(), training_free], Recipe.of())
    rows = [
        (title, *(measure(some) for some in (*aside[kind], *every[kind])))
        for kind, title, measure in MEASURES
    ]
    titles = ("Set aside", "Set aside, `model=none`", "All (fitted)", "All, `model=none`")
    publish("accuracy.md", "auto", table(("Mean Dice, or cases", *titles), rows))


def ablation(tested):
    without = {
        "Nothing": {},
        "Clustering at the edges": {"clustering_weight": 0},
        "The second opinion's vote": {"cascade_weight": 0},
        "Both": {"clustering_weight": 0, "cascade_weight": 0},
        "The network": {"model": "none"},
    }
    recipes = [tested.with_settings(**changes) for changes in without.values()]
    kinds = ("flair", "heads", "treated", "axial", "planes")
    found = by_kind(cohorts.set_aside, {"gliomas", *kinds}, recipes, tested)
    rows = [
        (title, *regions(found["gliomas"][at]), *(mean(found[kind][at]) for kind in kinds))
        for at, title in enumerate(without)
    ]
    titles = ("WT", "TC", "ET", "FLAIR alone", "Heads", "Treated", "Axial", "Sagittal")
    publish("auto.md", "ablation", table(("Left out", *titles), rows))


def regions(some):
    return [mean(some, region) for region in range(3)]


def sequences(tested):
    lists = ("flair t1ce", "flair t2", "t1 t1ce t2", "t1 t2", "t2", "t1ce", "t1")
    recipes = {
        ", ".join(SEQUENCE_TITLES[name] for name in names): tested.replace(sequences=names)
        for names in map(str.split, lists)
    }
    recipes["T1ce, with `estimate_edema`"] = recipes["T1ce"].with_settings(estimate_edema=True)
    found = by_recipe(cohorts.set_aside("gliomas"), list(recipes.values()), tested)
    rows = [(title, *regions(some)) for title, some in zip(recipes, found, strict=True)]
    publish("auto.md", "sequences", table(("Sequences", "WT", "TC", "ET"), rows))


def robustness(tested):
    def load(change, files):
        case = change(cascade.load(files))
        images = {name: np.pad(image * case.brain, 4) for name, image in case.images.items()}
        scan = Scan.from_arrays(case.spacing, **images)
        scan = replace(scan, grid=replace(scan.grid, oriented=True))
        return scan, LabelMap(np.pad(case.truth, 4), scan.grid, "truth", (BRATS2023,))

    gliomas, rows = cohorts.set_aside("gliomas"), []
    for title in ("5 mm slices", "Noise, 25%", "Bias field", "Tumour at half"):
        title = next(each for each in cascade.CHANGES if each.startswith(title))
        (found,) = by_recipe(gliomas, [tested], tested, partial(load, cascade.CHANGES[title]))
        rows.append((title, *regions(found)))
    steps = [name for name, method in METHODS.items() if method.has_clusters and name != "fcm"]
    found = by_recipe(gliomas, [tested.with_settings(clustering=name) for name in steps], tested)
    rows += [(f"Clustering step `{n}`", *regions(f)) for n, f in zip(steps, found, strict=True)]
    publish("auto.md", "robustness", table(("Change", "WT", "TC", "ET"), rows))


if __name__ == "__main__":
    sections = {each.__name__: each for each in (accuracy, ablation, sequences, robustness)}
    for name in sys.argv[2:] or sections:
        sections[name](Recipe.of(model=Path(sys.argv[1])))
