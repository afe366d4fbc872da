"""Preprocess → cluster → choose the tumour → clean → correct → labels."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.clustering import ClusterSettings, Partition, Samples
from fuzzyseg.core.conventions import BINARY, Convention
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.imaging import paste
from fuzzyseg.core.progress import report
from fuzzyseg.core.tumor.correction import Corrector, relabel
from fuzzyseg.core.tumor.finding import Finding, Hint
from fuzzyseg.methods import Auto
from fuzzyseg.pipeline.automatic import find_automatically
from fuzzyseg.pipeline.prepare import Prepared, finite, prepare, working_axes
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.pipeline.result import Result
from fuzzyseg.pipeline.scan import SEQUENCE_TITLES, Scan

Value = TypeVar("Value")


def run(scan: Scan, recipe: Recipe) -> Result:
    return Pipeline(scan).run(recipe)


class Pipeline:
    """Runs recipes on one scan. Each stage keeps its last answer, so a small change is cheap."""

    def __init__(self, scan: Scan) -> None:
        self.scan = scan
        self._stages: dict[str, tuple[object, Any]] = {}

    def run(self, recipe: Recipe, start: Result | None = None) -> Result:
        """With `start`, the recipe's hints apply to that, and its method is not run."""
        started = time.perf_counter()
        choices = recipe.choices_for(self.scan)
        try:
            result = start or self._uncorrected(recipe)
            if choices and choices.hints:
                result = self._corrected(result, choices.hints)
        except InputError as error:
            source = self.scan.sources.get(self.sequences(recipe)[0])
            raise InputError(f"{source.name if source else self.scan.case_id}: {error}") from None
        notes = result.notes
        if recipe.this_case_only and not choices:
            other = recipe.this_case_only.case_id
            notes += (
                f"The recipe's clicks were made on another scan ({other}), so were not used.",
            )
        return replace(result, recipe=recipe, notes=notes, seconds=time.perf_counter() - started)

    def sequences(self, recipe: Recipe) -> tuple[str, ...]:
        if isinstance(recipe.settings, Auto):
            wanted = recipe.sequences or self.scan.sequences
            return tuple(name for name in SEQUENCE_TITLES if name in wanted)
        return recipe.sequences or (self.scan.primary,)

    def prepared(self, recipe: Recipe) -> Prepared:
        key = (self.sequences(recipe), recipe.preprocessing)
        return self._stage("prepared", key, lambda: prepare(self.scan, *key))

    def samples(self, recipe: Recipe) -> Samples:
        prepared, weight = self.prepared(recipe), recipe.position_weight
        return self._stage(
            "samples", (prepared, weight), lambda: Samples.of(prepared.features(weight))
        )

    def chosen_clusters(self, recipe: Recipe, count: int) -> tuple[int, ...]:
        choices = recipe.choices_for(self.scan)
        chosen = (count,) if choices is None or choices.clusters is None else choices.clusters
        if not set(chosen) <= set(range(1, count + 1)):
            raise InputError(
                f"Clusters {list(chosen)} were chosen, but they run from 1 to {count}."
            )
        return chosen

    def starting_from(self, labels: Array, convention: Convention, recipe: Recipe) -> Result:
        """Labels from anywhere, as a result that hints can correct."""

        def membership() -> Array:
            return convention.mask(labels).astype(np.float32)

        return Result(labels, convention, self.scan.grid, recipe, 0, membership)

    def forget(self) -> None:
        """Free what the stages hold. Later runs compute it again."""
        self._stages = {}

    def _stage(self, name: str, key: object, compute: Callable[[], Value]) -> Value:
        kept = self._stages.get(name)
        if kept is None or kept[0] != key:
            kept = self._stages[name] = (key, compute())
        return kept[1]

    def _uncorrected(self, recipe: Recipe) -> Result:
        choices = recipe.choices_for(self.scan)
        plain = recipe.with_choices(self.scan, hints=()) if choices else recipe
        if choices and choices.from_nothing:
            return self._stage("uncorrected", plain, lambda: self._nothing(plain))
        segment = self._automatic if isinstance(recipe.settings, Auto) else self._clustered
        return self._stage("uncorrected", plain, lambda: segment(plain))

    def _nothing(self, recipe: Recipe) -> Result:
        return self.starting_from(np.zeros(self.scan.grid.shape, np.uint8), BINARY, recipe)

    def _clustered(self, recipe: Recipe) -> Result:
        report("Preprocessing", 0.0)
        prepared, weight = self.prepared(recipe), recipe.position_weight

        def cluster() -> tuple[Partition, Array]:
            assert isinstance(recipe.settings, ClusterSettings)
            samples = self.samples(recipe)
            report("Clustering", 0.3)
            partition = recipe.settings.fit(samples, recipe.seed)
            return partition, prepared.scatter(partition.assign(prepared.features(weight)))

        key = (prepared, weight, recipe.settings, recipe.seed)
        partition, clusters = self._stage("clusters", key, cluster)
        chosen = self.chosen_clusters(recipe, len(partition.centers))
        report("Cleaning up", 0.8)
        whole = recipe.cleanup.apply(select(clusters, chosen), prepared.brain, prepared.spacing)

        def membership() -> Array:
            shares = partition.memberships(prepared.features(weight))
            return prepared.uncrop(prepared.scatter(shares[[each - 1 for each in chosen]].sum(0)))

        return Result(
            prepared.uncrop(whole.view(np.uint8)),
            BINARY,
            self.scan.grid,
            recipe,
            0,
            membership,
            lambda: prepared.uncrop(clusters),
            partition.centers,
            chosen,
            notes=() if whole.any() else ("Nothing is left after the clean-up.",),
        )

    def _automatic(self, recipe: Recipe) -> Result:
        report("Preprocessing", 0.0)
        prepared, settings, grid = self.prepared(recipe), recipe.settings, self.scan.grid
        assert isinstance(settings, Auto)
        found: Finding = self._stage(
            "finding",
            (prepared, settings, recipe.seed),
            lambda: find_automatically(prepared, settings, recipe.seed, grid.oriented),
        )
        whole = recipe.cleanup.apply(found.whole, prepared.brain, prepared.spacing)
        convention, labels = BINARY, whole.view(np.uint8)
        if found.core is not None and found.enhancing is not None:
            convention = self.scan.convention
            labels = convention.encode(whole, found.core, found.enhancing)
        return Result(
            prepared.uncrop(labels),
            convention,
            grid,
            recipe,
            0,
            lambda: prepared.uncrop(found.membership),
            notes=found.notes,
            flags=found.flags,
        )

    def corrector(self, recipe: Recipe, given: Result | None = None) -> Corrector:
        """Built on the first hint, or ahead of it so that the first click is as quick as any."""
        start = given or self._uncorrected(recipe)

        def build() -> Corrector:
            prepared = self.prepared(recipe)
            images = {
                name: finite(np.ascontiguousarray(self.scan.sequences[name])).reshape(
                    prepared.shape
                )
                for name in self.sequences(recipe)
            }
            brain = paste(prepared.brain, prepared.box, prepared.shape)
            whole = start.convention.mask(start.labels).reshape(prepared.shape)
            return Corrector(images, brain, prepared.spacing, whole)

        return self._stage("corrector", start, build)

    def _corrected(self, start: Result, hints: tuple[Hint, ...]) -> Result:
        shape, prepared = self.scan.grid.shape, self.prepared(start.recipe)
        whole = self.corrector(start.recipe, start).correct(
            [_fitted(hint, shape) for hint in hints]
        )
        t1ce = self.scan.sequences.get("t1ce")
        labels = relabel(
            start.labels.reshape(whole.shape),
            whole,
            start.convention,
            None if t1ce is None else finite(t1ce.reshape(whole.shape)),
            prepared.spacing,
        ).reshape(shape)

        def membership() -> Array:
            now = labels != 0
            return np.where(now == (start.labels != 0), start.membership(), now)

        notes = start.notes if start.labels.any() else ()
        return replace(start, labels=labels, membership=membership, notes=notes)


def select(clusters: Array, chosen: tuple[int, ...]) -> Mask:
    mask = np.zeros(clusters.shape, bool)
    for cluster in chosen:
        mask |= clusters == cluster
    return mask


def _fitted(hint: Hint, shape: tuple[int, ...]) -> Hint:
    """The hint, checked against the scan, in the axes that the methods work in."""
    hint.check_within(shape)
    axes = working_axes(shape)
    return Hint(hint.tumor, tuple(tuple(point[axis] for axis in axes) for point in hint.points))
