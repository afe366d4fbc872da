"""The volume tables of docs/accuracy.md: python benchmarks/accuracy.py [--tuning]"""

import sys
from functools import partial

import numpy as np
from common import brats_files, development, groups, publish, read, table

import fuzzyseg
from fuzzyseg import Recipe
from fuzzyseg.core.evaluation.overlap import dice
from fuzzyseg.core.kernels import in_parallel
from fuzzyseg.methods import METHODS
from fuzzyseg.tuning.search import COHORT_BUDGET, COHORT_FOLDS, optimizer_named, tune


def automatic(files):
    scan, truth = read(files)
    result = fuzzyseg.segment(scan)
    scores = fuzzyseg.score(result, truth)
    alone = fuzzyseg.segment(scan, Recipe.of().replace(sequences=("flair",)))
    figures = [row["dice"] for row in scores.values()]
    figures += [scores["WT"]["lesion_dice"], dice(alone.labels > 0, truth.labels > 0)]
    return [*figures, scores["WT"]["hd95"]], bool(result.flags)


def clustering(files):
    scan, truth = read(files)
    tumor, plain = truth.labels > 0, fuzzyseg.segment(scan, "fcm").labels > 0
    rows = []
    for name in list(METHODS)[1:]:
        recipes = Recipe.of(name), Recipe.published(name)
        default, published = (fuzzyseg.segment(scan, each).labels > 0 for each in recipes)
        rows.append((dice(default, tumor), dice(published, tumor), dice(default, plain)))
    return rows


def tuning():
    loaders, rows = [partial(read, files) for files in development(brats_files())], []
    for name in ("auto", "fcm", "fcm-m2"):
        search = optimizer_named("ga", *COHORT_BUDGET)
        tuned = tune(loaders, Recipe.of(name), search, folds=COHORT_FOLDS)
        rows.append((f"`{name}`", tuned.default, tuned.fitted, tuned.held_out))
    publish("accuracy.md", "tuning", table(("Method", "Default", "Fitted", "Held out"), rows))


def main():
    cases = brats_files()
    figures, flagged = zip(*in_parallel(automatic, cases), strict=True)
    titles = ("WT", "TC", "ET", "Lesion-wise WT", "WT, FLAIR alone", "WT HD95 (mm)")

    def cells(values):
        return *values[:-1], f"{values[-1]:.1f}"

    rows = [(f"{k} ({len(v)})", *cells(np.mean(v, axis=0))) for k, v in groups(figures).items()]
    publish("accuracy.md", "auto", table(("Cases", *titles), rows))
    rows = [
        (case.case_id, "" if case in development(cases) else "yes", *cells(row), "yes" * flag)
        for case, row, flag in zip(cases, figures, flagged, strict=True)
    ]
    publish("accuracy.md", "cases", table(("Case", "Set aside", *titles, "Flagged"), rows))

    means = [np.mean(some, axis=0) for some in groups(in_parallel(clustering, cases)).values()]
    rows = [
        (f"`{name}`", *(each[index, 0] for each in means), *means[-1][index, 1:])
        for index, name in enumerate(list(METHODS)[1:])
    ]
    titles = ("Development", "Set aside", "All", "All, published settings", "Overlap with `fcm`")
    publish("accuracy.md", "methods", table(("Method", *titles), rows))


if __name__ == "__main__":
    tuning() if "--tuning" in sys.argv else main()
