"""The tables of `auto` in docs/accuracy.md and docs/auto.md, on the patients set aside.

python benchmarks/learned.py [SECTION...]
"""

import sys
from dataclasses import dataclass
from functools import cache, partial

import changes
import cohorts
import numpy as np
from common import publish, read, table
from scipy.stats import spearmanr, zscore

import fuzzyseg
from fuzzyseg import Recipe
from fuzzyseg.core.evaluation.overlap import dice
from fuzzyseg.core.kernels import in_parallel
from fuzzyseg.core.network.brain import StandardBrain
from fuzzyseg.core.network.heads import Anatomy
from fuzzyseg.core.network.model import shipped_model
from fuzzyseg.core.network.sequences import sequence_chances
from fuzzyseg.core.network.signature import PARTS
from fuzzyseg.core.preprocessing.layout import Layout
from fuzzyseg.core.sequences import SEQUENCE_TITLES
from fuzzyseg.core.tissues import REGIONS
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.run import Pipeline
from fuzzyseg.pipeline.scoring import dice_by_region

LESION_SIZES = (0.5, 1, 2, 4)  # mL
CLUSTERS_VOTE = 0.5  # the networks have the rest


@dataclass(frozen=True)
class Outcome:
    case: str
    dice: dict  # by region; empty where there is no tumour to outline
    marked: bool
    flagged: bool
    expected: float | None

    @property
    def widest(self):
        return next(iter(self.dice.values()))


@cache
def outcomes(kind, method="auto", sequences=(), change=None, **settings):
    recipe = Recipe.of(method, **settings).replace(sequences=sequences)

    def outcome(case):
        scan, truth = change(*read(case)) if change else read(case)
        result = fuzzyseg.segment(scan, recipe)
        scores = dice_by_region(LabelMap.of(result), truth) if truth and truth.labels.any() else {}
        marked, flagged = bool(result.labels.any()), bool(result.flags)
        return Outcome(case.case_id, scores, marked, flagged, result.expected_dice)

    cases = cohorts.cases(kind) if kind == "unoutlined" else cohorts.set_aside(kind)
    return in_parallel(outcome, cases)


def by_region(some):
    return [np.mean([each.dice.get(name, np.nan) for each in some]) for name in REGIONS]


def mean(some, prefix=""):
    return np.mean([each.widest for each in some if each.dice and each.case.startswith(prefix)])


def count(some, condition):
    return f"{sum(map(condition, some))} of {len(some)}"


def empty(some):
    return count([each for each in some if not each.dice], lambda each: not each.marked)


def accuracy():
    def column(method):
        of = partial(outcomes, method=method)
        heads, pictures = of("heads"), of("pictures")
        free = [*of("aged"), *of("sclerosis"), *of("healthy")]
        titles = ("Gliomas: whole tumour", "Gliomas: core", "Gliomas: enhancing tumour")
        return dict(zip(titles, by_region(of("gliomas")), strict=True)) | {
            "FLAIR heads with skull": mean(heads),
            "Heads under 0.5 with no flag": count(
                heads, lambda e: e.widest < 0.5 and not e.flagged
            ),
            "Heads over 0.8 that are flagged": count(
                [each for each in heads if each.widest > 0.8], lambda each: each.flagged
            ),
            "Treated T1ce heads": mean(of("treated")),
            "Left empty: aged FLAIR": empty(of("aged")),
            "Left empty: multiple sclerosis": empty(of("sclerosis")),
            "Left empty: healthy T1": empty(of("healthy")),
            "Of those three, marked with no flag": count(
                free, lambda e: e.marked and not e.flagged
            ),
            "Pictures in three planes": mean(pictures),
            **{f"Of those, {n}": mean(pictures, n) for n in ("glioma", "meningioma", "pituitary")},
            "Left empty: healthy pictures in three planes": empty(pictures),
            "Mostly sagittal pictures": mean(of("planes")),
            "Axial pictures of mixed sequences": mean(of("axial")),
            "Left empty: healthy axial pictures": empty(of("axial-healthy")),
            "Marked: axial pictures with a tumour": count(of("unoutlined"), lambda e: e.marked),
        }

    learned, free = column("auto"), column("cascade")
    rows = [(title, learned[title], free[title]) for title in learned]
    publish("accuracy.md", "auto", table(("Mean Dice, or cases", "`auto`", "`cascade`"), rows))


def sequences():
    rows = [
        (
            ", ".join(map(SEQUENCE_TITLES.get, names)),
            *by_region(outcomes("gliomas", sequences=names)),
        )
        for text in ("flair t1ce", "flair", "t2 t1ce t1", "t2", "t1ce", "t1")
        for names in [tuple(text.split())]
    ]
    estimated = outcomes("gliomas", sequences=("t1ce",), estimate_edema=True)
    rows.append(("T1ce, with `estimate_edema`", *by_region(estimated)))
    publish("auto.md", "sequences", table(("Sequences", *REGIONS), rows))


def robustness():
    plain, rows = outcomes("gliomas", method="auto"), []
    for title, change in {
        "T1ce is a 50 mm slab": changes.with_t1ce_slab,
        "3 mm voxels": changes.with_coarse_voxels,
        "5 mm slices": changes.with_thick_slices,
        "Noise, a tenth of the median": changes.with_noise,
    }.items():
        changed = outcomes("gliomas", change=change)
        lost = max(a.widest - b.widest for a, b in zip(plain, changed, strict=True))
        rows.append((title, *by_region(changed), lost))
    publish("auto.md", "robustness", table(("Change", *REGIONS, "Most WT lost"), rows))


def small_lesions():
    def found(case):
        scan, truth = read(case)
        if truth.convention().mask(truth.labels, "ET").sum() < 2000:
            return None
        copies = (changes.with_second_lesion(scan, truth, size) for size in LESION_SIZES)
        return [(fuzzyseg.segment(each).labels[mask] > 0).mean() > 0.3 for each, mask in copies]

    hits = np.array(list(filter(None, in_parallel(found, cohorts.set_aside("gliomas")))))
    titles = ("Second lesion", *(f"{size:g} mL" for size in LESION_SIZES))
    publish("auto.md", "lesions", table(titles, [("Found", *(count(h, bool) for h in hits.T))]))


def estimates():
    rows = []
    for title, kind in (("Gliomas", "gliomas"), ("Heads", "heads"), ("Pictures", "pictures")):
        some = [each for each in outcomes(kind, method="auto") if each.dice and each.marked]
        expected, real = np.transpose([(each.expected, each.widest) for each in some])
        flagged = [
            count([each for each in some if chosen(each.widest)], lambda each: each.flagged)
            for chosen in (lambda score: score < 0.6, lambda score: score > 0.8)
        ]
        errors = expected - real
        rows.append(
            (title, errors.mean(), np.abs(errors).mean(), spearmanr(expected, real)[0], *flagged)
        )
    titles = ("Bias", "Mean error", "Rank correlation", "Flagged, under 0.6", "Flagged, over 0.8")
    publish("auto.md", "estimates", table(("Cases", *titles), rows))


def edges():
    """Whether fuzzy c-means would improve the outline, if it had a vote on the uncertain edge."""
    counts = (2, 4, 8)

    def changes_of_dice(case):
        scan, truth = read(case)
        chances, true = fuzzyseg.segment(scan).membership(), truth.labels > 0
        edge = (chances > 0.05) & (chances < 0.95)
        values = zscore([image[edge] for image in scan.sequences.values()], axis=1)
        scores, own = [], chances[edge]
        before = dice(chances > 0.5, true)
        for count in counts:
            shares = fuzzyseg.fcm(values[:, None], count, channel_axis=0).memberships()[:, 0]
            vote = (shares @ own / shares.sum(axis=1)) @ shares
            chances[edge] = own + CLUSTERS_VOTE * (vote - own)
            scores.append(dice(chances > 0.5, true) - before)
        return scores

    rows = [
        (kind.capitalize(), *(f"{change:+.4f}" for change in np.mean(found, axis=0)))
        for kind in ("gliomas", "heads")
        for found in [in_parallel(changes_of_dice, cohorts.set_aside(kind))]
    ]
    publish("auto.md", "edges", table(("Cases", *(f"{n} clusters" for n in counts)), rows))


def anatomy():
    def scores(case):
        scan, true = read(case)[0], fuzzyseg.read_labels(cohorts.anatomy_file(case)).labels
        masks = (fuzzyseg.brain_mask(each) for each in (scan, changes.z_scored(scan)))
        parts = Anatomy(shipped_model(), scan.sequences["t1"], scan.grid.spacing).parts()
        numbers = np.where(true <= 12, (true + 1) // 2, true - 6)  # both sides as one
        return [
            *(dice(mask, true > 0) for mask in masks),
            *(dice(parts == number, numbers == number) for number in range(1, len(PARTS) + 1)),
        ]

    def tumor_kept(case):
        scan, truth = read(case)
        return fuzzyseg.brain_mask(scan)[truth.labels > 0].mean()

    found = np.array(in_parallel(scores, cohorts.set_aside("healthy")))
    titles = ("Brain", "Brain, z-scored", *(each.capitalize() for each in PARTS))
    rows = [(title, own.mean(), own.min()) for title, own in zip(titles, found.T, strict=True)]
    kept = in_parallel(tumor_kept, cohorts.set_aside("heads") + cohorts.set_aside("treated"))
    rows.append(("Share of a head's tumour that the mask keeps", np.mean(kept), min(kept)))
    publish("accuracy.md", "anatomy", table(("Dice", "Mean", "Worst"), rows))


def sequence_names():
    def verdicts(case):
        prepared = Pipeline(read(case)[0]).prepared(Recipe.of())
        brain = StandardBrain.of(Layout(prepared, for_networks=True))
        chances = {name: sequence_chances(shipped_model(), brain, name) for name in brain.images}
        return [(name, max(own, key=own.get)) for name, own in chances.items()]

    kinds = ("gliomas", "heads", "treated", "sclerosis", "aged", "healthy")
    cases = [case for kind in kinds for case in cohorts.set_aside(kind)]
    pairs = [pair for own in in_parallel(verdicts, cases) for pair in own]
    names = sorted({name for name, _ in pairs})
    right = [count([each for name, each in pairs if name == n], n.__eq__) for n in names]
    titles = ("Sequence", *map(SEQUENCE_TITLES.get, names))
    publish("accuracy.md", "names", table(titles, [("Told rightly", *right)]))


if __name__ == "__main__":
    of_tumors = (accuracy, estimates, sequences, robustness, small_lesions, edges)
    sections = {each.__name__: each for each in (*of_tumors, anatomy, sequence_names)}
    for name in sys.argv[1:] or sections:
        sections[name]()
