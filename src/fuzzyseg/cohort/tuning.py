"""Tuning over the cases of a folder."""

from collections.abc import Mapping, Sequence
from functools import partial

from fuzzyseg.cohort.entries import Options
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.optimization.search import Optimizer
from fuzzyseg.io.cases import read_scan, read_truth
from fuzzyseg.io.discovery import CaseFiles
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.pipeline.scan import Scan
from fuzzyseg.tuning.search import Tuned, tune
from fuzzyseg.tuning.space import Range


def tune_cohort(
    cases: Sequence[CaseFiles],
    recipe: Recipe,
    optimizer: Optimizer,
    ranges: Mapping[str, Range] | None,
    folds: int,
    options: Options | None = None,
) -> Tuned:
    """Uses the cases that have ground truth. A single one cannot be cross-validated."""
    loaders = [partial(_load, case, options or Options()) for case in cases if case.truths]
    if not loaders:
        raise InputError("None of these cases has ground truth, which tuning needs.")
    return tune(loaders, recipe, optimizer, ranges, folds if len(loaders) > 1 else 0, recipe.seed)


def _load(case: CaseFiles, options: Options) -> tuple[Scan, LabelMap]:
    scan = read_scan(case, resample=options.resample)
    truth = read_truth(case, scan)
    if truth is None:
        raise InputError(f"{case.truths[0]} is a brain mask, not a tumour's ground truth.")
    return scan, truth.following(options.truth_convention)
