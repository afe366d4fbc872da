"""The figures and verdicts of docs/papers.md: python benchmarks/papers.py [SECTION...]"""

import sys
from functools import cache

import cohorts
import numpy as np
from common import brats_files, outlined_pictures, publish, read, table

import fuzzyseg
from fuzzyseg import Recipe, Scan
from fuzzyseg.cohort.classifier import cross_validate
from fuzzyseg.core.evaluation.overlap import overlap_scores
from fuzzyseg.core.kernels import in_parallel
from fuzzyseg.core.optimization.genetic import Genetic
from fuzzyseg.pipeline.statistics import Statistics
from fuzzyseg.tuning.fitness import one_slice
from fuzzyseg.tuning.search import tune
from fuzzyseg.tuning.space import published_ranges
from fuzzyseg.tuning.sweep import sensitivity_sweep

FUZZY = {
    "FCM": Recipe.published("fcm").with_settings(n_clusters=6),
    **{f"M{number}": Recipe.published(f"fcm-m{number}") for number in (1, 2, 3)},
}
PUBLISHED_F1 = {"2013_2_1": (85.30, 86.99, 89.75, 89.62), "2013_10_1": (87.69, 87.87, 87.23, 77.63)}
SEEDS = 10
NOTICEABLE = 0.01  # Dice


@cache
def volumes():
    return [read(files) for files in brats_files()]


def named(ending):
    return next(case for case in volumes() if case[0].case_id.endswith(ending))


def areas(truth):
    return (truth.labels > 0).sum(axis=(1, 2))


def largest_slices():
    return [one_slice(*case, 0, areas(case[1]).argmax()) for case in volumes()]


def scores(cases, recipe, names=("dice",)):
    """(cases, names). A case's truth is a LabelMap or a mask."""

    def measure(case):
        found, truth = fuzzyseg.segment(case[0], recipe).labels > 0, case[1]
        row = overlap_scores(found, getattr(truth, "labels", truth) > 0, found.size)
        return [row[name] or 0.0 for name in names]

    return np.array(in_parallel(measure, cases))


def slice_f1(case):
    """(methods, slices), in per cent."""
    slices = [one_slice(*case, 0, index) for index in np.flatnonzero(areas(case[1]) > 600)]
    return np.array([100 * scores(slices, recipe)[:, 0] for recipe in FUZZY.values()])


def report(name, titles, rows, *verdicts):
    publish("papers.md", name, "\n\n".join((table(titles, rows), *verdicts)))


def verdict(claim, holds, evidence):
    return f"**{claim}: {'holds' if holds else 'does not hold'}.** {evidence}"


def per_slice():
    rows, typical, reached = [], 0, 0
    for ending, claims in PUBLISHED_F1.items():
        for name, claim, f1 in zip(FUZZY, claims, slice_f1(named(ending)), strict=True):
            rows.append((ending, name, f"{claim:.1f}", f"{np.median(f1):.1f}", f"{f1.max():.1f}"))
            typical, reached = typical + (np.median(f1) >= claim), reached + (f1.max() >= claim)
    evidence = f"The median slice reaches {typical} of the 8 figures, and the best slice {reached}."
    titles = ("Case", "Method", "Published F1 (%)", "Median slice", "Best slice")
    report("per-slice", titles, rows, verdict("Typical of a slice", typical > 4, evidence))


def m3_best():
    medians = np.array([np.median(slice_f1(case), axis=1) for case in volumes()])
    wins = np.bincount(medians.argmax(axis=1), minlength=4)
    whole = [scores(volumes(), recipe).mean() for recipe in FUZZY.values()]
    rows = zip(FUZZY, medians.mean(axis=0) / 100, wins, whole, strict=True)
    titles = ("Method", "Mean of the median F1", "Cases won", "Mean Dice, whole volumes")
    evidence = f"M3 is best on {wins[3]} of {len(medians)} cases."
    report("m3", titles, rows, verdict("M3 is best", wins[3] >= 0.8 * len(medians), evidence))


def ga_gain():
    fitted = named("2013_2_1")
    others, rows = [case for case in volumes() if case is not fitted], []
    for name, recipe in FUZZY.items():
        ranges = published_ranges(recipe, 3)
        tuned = tune([lambda: fitted], recipe, Genetic(), ranges)
        elsewhere = (scores(others, each).mean() for each in (recipe, tuned.recipe))
        rows.append((name, tuned.default, tuned.fitted, *elsewhere))
    here, there = np.diff(np.mean([row[1:] for row in rows], axis=0))[::2]
    titles = ("Method", "2013_2_1, before", "After (fitted)", "The other 17, before", "After")
    gains = (
        verdict(f"A gain on {where}", gain > NOTICEABLE, f"Mean Dice changes by {gain:+.3f}.")
        for where, gain in (("the fitted scan", here), ("other scans", there))
    )
    report("ga", titles, rows, *gains)


def ica_against_random():
    rows, gains = [], []
    ica = Recipe.published("fcm-ica")
    for clusters in (3, 6):
        means = []
        for title, recipe in {"Random": Recipe.published("fcm"), "ICA": ica}.items():
            recipe = recipe.with_settings(n_clusters=clusters)
            seeded = [recipe.replace(seed=seed) for seed in range(SEEDS)]
            dice = np.hstack([scores(largest_slices(), each) for each in seeded])
            rows.append((clusters, title, dice.mean(), dice.std(axis=1).mean()))
            means.append(dice.mean())
        gains.append(means[1] - means[0])
    evidence = f"ICA changes mean Dice by {gains[0]:+.3f} at C = 3 and {gains[1]:+.3f} at C = 6."
    titles = ("C", "Start", "Mean Dice", "SD of Dice over the seeds")
    report("ica", titles, rows, verdict("ICA does better", gains[0] > NOTICEABLE, evidence))


def counts():
    recipe = Recipe.published("fcm-ica")
    sweeps = in_parallel(
        lambda case: sensitivity_sweep(*case, recipe, (2, 3, 5), (30, 50, 70), 3), largest_slices()
    )
    names = ("accuracy", "dice", "dice_sd")
    means = np.mean([[[row[name] for name in names] for row in each] for each in sweeps], axis=0)
    rows = [(r["clusters"], r["countries"], *m) for r, m in zip(sweeps[0], means, strict=True)]
    two, three, five = means[1::3, 1]
    spread = np.ptp(means[3:6, 1])
    verdicts = (
        verdict("Three clusters are best", three > max(two, five), f"Their Dice is {three:.3f}."),
        verdict(
            "Fifty countries are best",
            spread > NOTICEABLE and means[3:6, 1].argmax() == 1,
            f"At C = 3 the number of countries moves Dice by {spread:.3f}.",
        ),
    )
    titles = ("C", "Countries", "Accuracy", "Dice", "SD of Dice over the seeds")
    report("counts", titles, rows, *verdicts)


def empty_accuracy(cases):
    return np.mean([np.mean(getattr(truth, "labels", truth) == 0) for _, truth in cases])


def ica_accuracy():
    both, names = (largest_slices(), volumes()), ("accuracy", "dice")
    rows = {
        f"`{name}`": [v for c in both for v in scores(c, Recipe.published(name), names).mean(0)]
        for name in ("kmeans", "fcm", "kifcm", "fcm-ica")
    }
    rows["An empty mask"] = [v for cases in both for v in (empty_accuracy(cases), 0.0)]
    accuracy, dice = rows["`fcm-ica`"][:2]
    evidence = (
        f"Accuracy on slices is {accuracy:.1%} at a Dice of {dice:.3f}. Marking nothing scores "
        f"{rows['An empty mask'][0]:.1%}, so 88.1% is no evidence of a good outline."
    )
    titles = ("Method", "Slices: accuracy", "Dice", "Volumes: accuracy", "Dice")
    lead = dice - max(rows[f"`{name}`"][1] for name in ("kmeans", "fcm", "kifcm"))
    verdicts = (
        verdict("88.1% accuracy", accuracy >= 0.881, evidence),
        verdict(
            "Better than the other three", lead > NOTICEABLE, f"Its lead in Dice is {lead:.3f}."
        ),
    )
    report("accuracy", titles, [(k, *v) for k, v in rows.items()], *verdicts)


def kmfcm():
    cases = [(Scan.from_arrays(image=image), truth) for image, truth in outlined_pictures()]
    published = Recipe.published("kmfcm")
    unfiltered = published.replace(preprocessing=published.preprocessing.replace(smoothing="none"))
    recipes = {"Published": published, "Without its filter": unfiltered, "Ours": Recipe.of("kmfcm")}
    rows = []
    for title, recipe in recipes.items():
        for variance in (0, 0.005, 0.007):
            noisy = recipe.replace(
                preprocessing=recipe.preprocessing.replace(noise_variance=variance)
            )
            rows.append(
                (title, f"{variance:g}", *scores(cases, noisy, ("accuracy", "dice")).mean(0))
            )
    rows.append(("An empty mask", "", empty_accuracy(cases), 0.0))
    evidence = (
        f"The published pipeline's accuracy is {rows[0][2]:.1%} at a Dice of {rows[0][3]:.3f}; an "
        f"empty mask scores {rows[-1][2]:.1%}."
    )
    filtered, bare = (rows[at][3] - rows[at + 2][3] for at in (0, 3))
    verdicts = (
        verdict("98% accuracy", rows[0][2] >= 0.98, evidence),
        verdict(
            "The filter withstands the noise",
            filtered < NOTICEABLE,
            f"Noise of 0.007 changes Dice by {-filtered:+.3f} with it, and {-bare:+.3f} without.",
        ),
    )
    titles = ("Pipeline", "Noise variance", "Accuracy", "Dice")
    report("kmfcm", titles, rows, *verdicts)


def classes():
    cases = [case for case in cohorts.cases("pictures") if "none" not in case.case_id][::2]

    def statistics(case):
        scan, truth = read(case)
        masks = (fuzzyseg.segment(scan, Recipe.published("kmfcm")).labels, truth.labels)
        return [list(Statistics(scan)(mask != 0).values()) for mask in masks]

    features = np.array(in_parallel(statistics, cases), float)
    labels = np.array(["glioma" in case.case_id for case in cases])
    runs = np.array([cohorts.patients("pictures")[case.case_id] for case in cases])
    rows = []
    for title, own in zip(
        ("KMFCM, as published", "The data set's own"), features.swapaxes(0, 1), strict=True
    ):
        known = np.isfinite(own).all(axis=1)
        found = cross_validate(own[known], labels[known], runs[known], seed=0)
        rows.append((title, found.cases, found.balanced_accuracy, found.shuffled))
    evidence = (
        f"Balanced accuracy is {rows[0][2]:.2f} on KMFCM's outlines, where 0.9 would be of use."
    )
    titles = ("Outlines", "Pictures", "Balanced accuracy", "With the classes shuffled")
    report("classes", titles, rows, verdict("They tell the two apart", rows[0][2] >= 0.9, evidence))


if __name__ == "__main__":
    claims = (per_slice, m3_best, ga_gain, ica_against_random, counts, ica_accuracy, kmfcm, classes)
    by_name = {each.__name__: each for each in claims}
    for name in sys.argv[1:] or by_name:
        by_name[name]()
