"""How well a recipe does on one case with ground truth: its mean Dice over the regions."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.clustering import ClusterSettings
from fuzzyseg.core.clustering.model import FULL_SCALE
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.imaging import erode_levels
from fuzzyseg.core.kernels import in_parallel
from fuzzyseg.core.progress import checkpoint
from fuzzyseg.core.settings import Settings
from fuzzyseg.core.tumor.cleanup import NO_CLEANUP
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.prepare import working_axes
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.pipeline.result import Result
from fuzzyseg.pipeline.run import Pipeline
from fuzzyseg.pipeline.scan import Scan
from fuzzyseg.pipeline.scoring import dice_by_region

Loader = Callable[[], tuple[Scan, LabelMap]]
_LEVELS = 255


def mean_dice(result: Result, truth: LabelMap) -> float:
    return fmean(dice_by_region(LabelMap.of(result), truth).values())


def one_slice(scan: Scan, truth: LabelMap, axis: int, index: int) -> tuple[Scan, LabelMap]:
    """A case of its own, one slice thick."""
    labels = truth.labels.take([index], axis)
    grid = Grid(labels.shape, scan.grid.spacing)
    sequences = {name: image.take([index], axis) for name, image in scan.sequences.items()}
    return replace(scan, sequences=sequences, grid=grid, moves={}), replace(
        truth, labels=labels, grid=grid
    )


class Fitness:
    """Scores variations of one recipe. The scan is loaded as needed, so a cohort fits in memory."""

    def __init__(self, load: Loader, recipe: Recipe) -> None:
        self._load, self._recipe = load, recipe
        scan, truth = load()
        pipeline = Pipeline(scan)
        self.case_id, self.identity, self.checksum = scan.case_id, scan.identity, scan.checksum
        self.ndim = len(working_axes(scan.grid.shape))
        self.at_start = mean_dice(pipeline.run(recipe), truth)
        self._exact = {recipe.settings: self.at_start}
        self._shortcut = None
        if recipe.row.has_clusters and pipeline.task(recipe).samples().weights.size:
            self._shortcut = _ThresholdFitness(pipeline, recipe, truth)

    def exact(self, candidates: Sequence[Settings]) -> list[float]:
        if new := [each for each in dict.fromkeys(candidates) if each not in self._exact]:
            scan, truth = self._load()
            pipeline = Pipeline(scan)
            for settings in new:
                try:
                    result = pipeline.run(self._recipe.replace(settings=settings))
                except InputError:  # such as more clusters than grey levels
                    self._exact[settings] = 0.0
                else:
                    self._exact[settings] = mean_dice(result, truth)
        return [self._exact[each] for each in candidates]

    def estimate(self, candidates: Sequence[Settings]) -> list[float]:
        """Score candidates quickly, for searching. On one channel this uses 256 grey levels."""
        if self._shortcut is None:
            return self.exact(candidates)
        return in_parallel(self._shortcut.score, candidates)


class _ThresholdFitness:
    """On one channel the brightest cluster is a threshold, so Dice depends on that number alone."""

    def __init__(self, pipeline: Pipeline, recipe: Recipe, truth: LabelMap) -> None:
        prepared, self._samples = pipeline.prepared(recipe), pipeline.task(recipe).samples().coarse
        self._recipe, self._spacing = recipe, prepared.spacing
        whole = truth.convention(("WT",))
        tumor = whole.mask(truth.labels).reshape(prepared.shape)
        self._truth_size = np.count_nonzero(tumor)
        self._truth = np.flatnonzero(tumor[prepared.box])
        values = self._samples.units.to_internal(prepared.features(0), np.float32)[0]
        # Level 0 is outside the brain.
        levels = (values * ((_LEVELS - 1) / FULL_SCALE) + 1).clip(1, _LEVELS).astype(np.uint8)
        self._levels: Array = prepared.scatter(levels)
        self._brain, self._rest_of_cleanup = self._levels > 0, recipe.cleanup.replace(erosion=0)
        self._eroded = erode_levels(self._levels, recipe.cleanup.erosion, prepared.spacing)
        self._by_settings: dict[Settings, float] = {}
        self._by_level: dict[int, float] = {}
        if recipe.cleanup == NO_CLEANUP:
            found, hits = (
                np.cumsum(np.bincount(part, minlength=_LEVELS + 2)[::-1])[::-1]
                for part in (levels, self._levels.ravel()[self._truth])
            )
            self._by_level = dict(enumerate(map(self._dice, hits, found)))

    def score(self, settings: Settings) -> float:
        if settings not in self._by_settings:
            self._by_settings[settings] = self._fit_and_score(settings)
        return self._by_settings[settings]

    def _fit_and_score(self, settings: Settings) -> float:
        assert isinstance(settings, ClusterSettings)
        try:
            partition = settings.fit(self._samples, self._recipe.seed)
        except InputError:
            return 0.0
        threshold = partition.model.boundaries(partition.internal_centers[:, 0])[-1]
        level = round(float(threshold) * (_LEVELS - 1) / FULL_SCALE) + 1
        if level not in self._by_level:
            checkpoint()
            mask = self._rest_of_cleanup.apply(self._eroded >= level, self._brain, self._spacing)
            hits = np.count_nonzero(mask.ravel()[self._truth])
            self._by_level[level] = self._dice(hits, np.count_nonzero(mask))
        return self._by_level[level]

    def _dice(self, hits: int | np.integer, found: int | np.integer) -> float:
        sizes = found + self._truth_size
        return float(2 * hits / sizes) if sizes else 1.0
