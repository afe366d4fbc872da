"""Preprocess → segment → clean → correct → labels."""

import time
from dataclasses import replace

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.conventions import BINARY, Convention
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.imaging import paste
from fuzzyseg.core.preprocessing.prepared import Prepared
from fuzzyseg.core.progress import report
from fuzzyseg.core.tumor.correction import Corrector, relabel
from fuzzyseg.core.tumor.finding import Hint
from fuzzyseg.methods.method import Cache, Task
from fuzzyseg.pipeline.prepare import finite, prepare, working_axes
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.pipeline.result import Result
from fuzzyseg.pipeline.scan import Scan


def run(scan: Scan, recipe: Recipe) -> Result:
    return Pipeline(scan).run(recipe)


class Pipeline:
    """Runs recipes on one scan. Each stage keeps its last answer, so a small change is cheap."""

    def __init__(self, scan: Scan) -> None:
        self.scan = scan
        self._cache = Cache()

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
        return recipe.sequences_among(self.scan.sequences)

    def prepared(self, recipe: Recipe) -> Prepared:
        key = (self.sequences(recipe), recipe.preprocessing)
        return self._cache.get("prepared", key, lambda: prepare(self.scan, *key))

    def task(self, recipe: Recipe) -> Task:
        choices = recipe.choices_for(self.scan)
        return Task(
            self.prepared(recipe),
            recipe.settings,
            recipe.seed,
            recipe.position_weight,
            choices.clusters if choices else None,
            self._cache,
        )

    def starting_from(self, labels: Array, convention: Convention, recipe: Recipe) -> Result:
        """Labels from anywhere, as a result that hints can correct."""

        def membership() -> Array:
            return convention.mask(labels).astype(np.float32)

        return Result(labels, convention, self.scan.grid, recipe, 0, membership)

    def forget(self) -> None:
        """Free what the stages hold. Later runs compute it again."""
        self._cache = Cache()

    def _uncorrected(self, recipe: Recipe) -> Result:
        choices = recipe.choices_for(self.scan)
        plain = recipe.with_choices(self.scan, hints=()) if choices else recipe
        compute = self._nothing if choices and choices.from_nothing else self._segmented
        return self._cache.get("uncorrected", plain, lambda: compute(plain))

    def _nothing(self, recipe: Recipe) -> Result:
        return self.starting_from(np.zeros(self.scan.grid.shape, np.uint8), BINARY, recipe)

    def _segmented(self, recipe: Recipe) -> Result:
        report("Preprocessing", 0.0)
        task = self.task(recipe)
        prepared, found = task.prepared, recipe.row.segment(task)
        report("Cleaning up", 0.9)
        whole = recipe.cleanup.apply(found.whole, prepared.brain, prepared.spacing)
        convention, labels, clusters = BINARY, whole.view(np.uint8), found.clusters
        if found.core is not None and found.enhancing is not None:
            convention = self.scan.convention
            labels = convention.encode(whole, found.core, found.enhancing)
        notes = found.notes
        if not whole.any() and (found.whole.any() or not notes):
            notes += ("Nothing is left after the clean-up.",)
        return Result(
            prepared.uncrop(labels),
            convention,
            self.scan.grid,
            recipe,
            0,
            lambda: prepared.uncrop(found.membership()),
            (lambda: prepared.uncrop(clusters.labels)) if clusters else None,
            clusters.centers if clusters else None,
            clusters.chosen if clusters else (),
            notes,
            tuple(dict.fromkeys(prepared.flags + found.flags)),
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

        return self._cache.get("corrector", start, build)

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


def _fitted(hint: Hint, shape: tuple[int, ...]) -> Hint:
    """The hint, checked against the scan, in the axes that the methods work in."""
    hint.check_within(shape)
    axes = working_axes(shape)
    return Hint(hint.tumor, tuple(tuple(point[axis] for axis in axes) for point in hint.points))
