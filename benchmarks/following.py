"""The tables of follow-up and of locations: python benchmarks/following.py [SECTION...]"""

import sys

import changes
import cohorts
import numpy as np
from common import publish, read, table
from scipy import ndimage

import fuzzyseg
from fuzzyseg.core.imaging import distance_to
from fuzzyseg.core.kernels import in_parallel
from fuzzyseg.core.network.signature import PARTS
from fuzzyseg.pipeline.lesions import atlas_of

NEW_LESION = 2.5  # mL
GROWTH = 1.5  # of the volume


def count(hits):
    return f"{sum(hits)} of {len(hits)}"


def rescans():
    def outcome(numbered):
        (scan, truth), rng = read(numbered[1]), np.random.default_rng(numbered[0])
        again = changes.scanned_again(scan, rng)
        first, second = fuzzyseg.follow([scan, again]).visits
        ratios = [second["WT_ml"], fuzzyseg.segment(again).sizes["WT"]]
        ratios = np.divide(ratios, [first["WT_ml"], fuzzyseg.segment(scan).sizes["WT"]])
        found = None
        if truth.convention().mask(truth.labels, "ET").sum() >= 2000:
            grown = changes.with_second_lesion(scan, truth, NEW_LESION)[0]
            later = fuzzyseg.follow([scan, changes.scanned_again(grown, rng)]).visits[1]
            found = (later["response"], later["new_lesions"]) == ("progression", 1)
        return (second["response"], second["new_lesions"]) == ("stable", 0), abs(ratios - 1), found

    stable, errors, found = zip(
        *in_parallel(outcome, enumerate(cohorts.set_aside("gliomas"))), strict=True
    )
    worst, blind = np.max(errors, axis=0)
    rows = [
        ("Scanned again: stable, with no new lesion", count(stable)),
        ("Its largest change of whole volume", f"{worst:.1%}"),
        ("The same, if each is segmented alone", f"{blind:.1%}"),
        (
            f"With a new lesion of {NEW_LESION} mL: progression, and one new lesion",
            count([each for each in found if each is not None]),
        ),
    ]
    publish("follow-up.md", "rescans", table(("Gliomas set aside", "Result"), rows))


def growth():
    def shares(numbered):
        (scan, truth), rng = read(numbered[1]), np.random.default_rng(numbered[0])
        later, later_truth = changes.grown(scan, truth, GROWTH)
        scans = [scan, changes.scanned_again(later, rng)]
        together = fuzzyseg.follow(scans).visits
        alone = [fuzzyseg.segment(each).sizes for each in scans]
        found = []
        for region in ("WT", "ET"):
            true = [
                each.convention().mask(each.labels, region).sum() for each in (truth, later_truth)
            ]
            pairs = (true, [e[f"{region}_ml"] for e in together], [e[region] for e in alone])
            found.append(
                [late / early if early and true[0] >= 2000 else np.nan for early, late in pairs]
            )
        return found

    ratios = np.array(in_parallel(shares, enumerate(cohorts.set_aside("gliomas")[1::2])))
    rows = [
        (title, *(f"×{np.nanmedian(own):.2f} (×{np.nanmin(own):.2f})" for own in region.T))
        for title, region in zip(("Whole tumour", "Enhancing"), ratios.swapaxes(0, 1), strict=True)
    ]
    titles = ("Growth: median (least)", "True", "`follow`", "Each alone")
    publish("follow-up.md", "growth", table(titles, rows))


def treated():
    cases, aside = cohorts.cases("treated"), cohorts.set_aside("treated")

    def row(pair):
        scans, truths = zip(*map(read, pair), strict=True)
        volumes = {
            "experts": [np.count_nonzero(each.labels) for each in truths],
            "alone": [fuzzyseg.segment(each).sizes["TC"] for each in scans],
            "together": [each["TC_ml"] for each in fuzzyseg.follow(scans).visits],
            "drawn": [e["TC_ml"] for e in fuzzyseg.follow(scans, masks=[truths[0], None]).visits],
        }
        ratios = (f"×{late / early:.2f}" if early else "–" for early, late in volumes.values())
        return "Set aside" if pair[0] in aside else "Trained on", *ratios

    titles = ("Patient", "Experts", "Each alone", "`follow`", "With the first mask given")
    rows = in_parallel(row, zip(cases[::2], cases[1::2], strict=True))
    publish("follow-up.md", "treated", table(titles, rows))


def locations():
    def outcome(numbered):
        (number, case), hits = numbered, []
        scan, true = read(case)[0], fuzzyseg.read_labels(cohorts.anatomy_file(case)).labels
        atlas, rng, spacing = atlas_of(scan), np.random.default_rng(number), scan.grid.spacing
        for label in (*range(1, 9), 13):
            deep = np.argwhere(distance_to(true != label, 6, spacing) > 5)
            for center in deep[rng.integers(len(deep), size=4)]:
                ball = center + np.argwhere(ndimage.iterate_structure(np.ones((3, 3, 3)), 2)) - 2
                side = "right" if label % 2 else "left"
                name = "cerebellum" if label == 13 else f"{side} {PARTS[(label - 1) // 2]}"
                hits.append(atlas.locate(ball, 1).text.startswith(name))
        errors = []
        for millimeters in (0, 5, -10):
            pushed = changes.with_midline_pushed(scan, true == 15, millimeters)
            errors.append(abs(atlas_of(pushed).midline_shift - millimeters))
        return hits, errors

    hits, errors = zip(*in_parallel(outcome, enumerate(cohorts.set_aside("healthy"))), strict=True)
    rows = [
        ("A lesion of 1 mL in a lobe or the cerebellum: right part and side", count(np.ravel(hits)))
    ]
    rows += [
        (
            f"Midline pushed by {size} mm: mean and largest error",
            f"{own.mean():.1f} and {own.max():.1f} mm",
        )
        for size, own in zip((0, 5, 10), np.transpose(errors), strict=True)
    ]
    publish("scores.md", "locations", table(("Healthy T1 heads set aside", "Result"), rows))


if __name__ == "__main__":
    sections = {each.__name__: each for each in (rescans, growth, treated, locations)}
    for name in sys.argv[1:] or sections:
        sections[name]()
