"""The papers' methods in docs/accuracy.md: python benchmarks/accuracy.py [--tuning]"""

import sys
from functools import partial

import numpy as np
from common import brats_files, development, groups, publish, read, table

import fuzzyseg
from fuzzyseg import Recipe
from fuzzyseg.core.evaluation.overlap import dice
from fuzzyseg.core.kernels import in_parallel
from fuzzyseg.methods.papers import CLUSTERING_METHODS
from fuzzyseg.tuning.search import COHORT_BUDGET, COHORT_FOLDS, optimizer_named, tune


def clustering(files):
    scan, truth = read(files)
    tumor, plain = truth.labels > 0, fuzzyseg.segment(scan, "fcm").labels > 0
    rows = []
    for name in CLUSTERING_METHODS:
        recipes = Recipe.of(name), Recipe.published(name)
        default, published = (fuzzyseg.segment(scan, each).labels > 0 for each in recipes)
        rows.append((dice(default, tumor), dice(published, tumor), dice(default, plain)))
    return rows


def tuning():
    loaders, rows = [partial(read, files) for files in development(brats_files())], []
    # The shipped model has learned from these cases, so no fold of them would be new to `auto`.
    for name in ("cascade", "fcm", "fcm-m2"):
        recipe = Recipe.of(name)
        search = optimizer_named("ga", *COHORT_BUDGET)
        tuned = tune(loaders, recipe, search, folds=COHORT_FOLDS)
        rows.append((f"`{name}`", tuned.default, tuned.fitted, tuned.held_out))
    publish("accuracy.md", "tuning", table(("Method", "Default", "Fitted", "Held out"), rows))


def main():
    cases = brats_files()
    means = [np.mean(some, axis=0) for some in groups(in_parallel(clustering, cases)).values()]
    rows = [
        (f"`{name}`", *(each[index, 0] for each in means), *means[-1][index, 1:])
        for index, name in enumerate(CLUSTERING_METHODS)
    ]
    titles = ("Development", "Set aside", "All", "All, published settings", "Overlap with `fcm`")
    publish("accuracy.md", "methods", table(("Method", *titles), rows))


if __name__ == "__main__":
    tuning() if "--tuning" in sys.argv else main()
