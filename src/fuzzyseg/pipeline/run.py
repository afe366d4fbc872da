"""Preprocess → segment → clean → correct → labels."""

import time
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.conventions import BINARY, Convention
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.preprocessing.prepared import Prepared
from fuzzyseg.core.progress import checkpoint, quietly, report
from fuzzyseg.core.tissues import REGIONS
from fuzzyseg.core.tumor.finding import Finding
from fuzzyseg.core.tumor.hints import Canvas, Hint, Splitter
from fuzzyseg.methods.method import UNTOUCHED, Cache, Task
from fuzzyseg.pipeline.align import aligned, sharper_sequences
from fuzzyseg.pipeline.hints import Mender
from fuzzyseg.pipeline.prepare import prepare
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.pipeline.result import Result
from fuzzyseg.pipeline.scan import Scan


def run(scan: Scan, recipe: Recipe) -> Result:
    return Pipeline(scan).run(recipe)


class Pipeline:
    """Runs recipes on one scan. Each stage keeps its last answer, so a small change is cheap."""

    def __init__(self, scan: Scan) -> None:
        self.scan = scan
        self.forget()

    def run(self, recipe: Recipe) -> Result:
        started = time.perf_counter()
        choices = recipe.choices_for(self.scan)
        try:
            result = self._uncorrected(recipe)
            if choices and choices.hints:
                result = self._corrected(result, recipe, choices.hints)
        except InputError as error:
            source = self.scan.sources.get(recipe.sequences_among(self.scan.sequences)[0])
            raise InputError(f"{source.name if source else self.scan.case_id}: {error}") from None
        notes = (*recipe.notes, *result.notes)
        if recipe.this_case_only and not choices:
            notes += ("The recipe's clicks were made on another scan, so were not used.",)
        if recipe.fitted_to and self.scan.checksum in recipe.fitted_to:
            notes += ("These settings were fitted to this scan's ground truth.",)
        return replace(result, recipe=recipe, notes=notes, seconds=time.perf_counter() - started)

    def sequences(self, recipe: Recipe) -> tuple[str, ...]:
        """Those that the recipe uses, less any that would not align."""
        return recipe.sequences_among(self.scan_for(recipe).sequences)

    def scan_for(self, recipe: Recipe) -> Scan:
        """Registered, if the recipe uses several sequences that no one has aligned yet."""
        wanted = recipe.sequences_among(self.scan.sequences)
        if self.scan.is_aligned or wanted == (self.scan.primary,):
            return self.scan
        return self._cache.get("aligned", None, lambda: aligned(self.scan))

    def prepared(self, recipe: Recipe) -> Prepared:
        model = recipe.row.model and recipe.row.model(recipe.settings)
        key = (self.sequences(recipe), recipe.preprocessing, model)

        def compute() -> Prepared:
            scan = self.scan_for(recipe)
            prepared = prepare(scan, *key)
            if recipe.preprocessing != UNTOUCHED.preprocessing or prepared.brain.ndim < 3:
                return prepared
            return replace(prepared, sharper=sharper_sequences(scan, prepared.box))

        return self._cache.get("prepared", key, compute)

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

    def forget(self) -> None:
        """Free what the stages hold. Later runs compute it again."""
        self._cache = Cache()
        self._last: tuple[Result, tuple[Hint, ...], Array, Convention] | None = None

    def _uncorrected(self, recipe: Recipe) -> Result:
        choices = recipe.choices_for(self.scan)
        plain = recipe.with_choices(self.scan, hints=()) if choices else recipe
        compute = self._nothing if choices and choices.from_nothing else self._segmented
        return self._cache.get("uncorrected", plain, lambda: compute(plain))

    def _nothing(self, recipe: Recipe) -> Result:
        scan, labels = self.scan, np.zeros(self.scan.grid.shape, np.uint8)
        shows_tissues = "t1ce" in self.sequences(recipe) and self.prepared(recipe).brain.ndim == 3
        convention = self._convention_for(REGIONS if shows_tissues else ["WT"])
        return Result(labels, convention, scan, scan.grid, recipe, 0, lambda: labels.astype("f4"))

    def _convention_for(self, regions: Collection[str]) -> Convention:
        return self.scan.convention.of_regions(regions) if len(regions) > 1 else BINARY

    def _segmented(self, recipe: Recipe) -> Result:
        report("Preprocessing", 0.0)
        return self.result_of(recipe, recipe.row.segment(self.task(recipe)))

    def result_of(self, recipe: Recipe, found: Finding) -> Result:
        """Clean a finding up, and put it on the scan's grid."""
        report("Cleaning up", 0.9)
        prepared = self.prepared(recipe)
        whole = recipe.cleanup.apply(found.tumor, prepared.brain, prepared.spacing)
        convention, clusters = self._convention_for(found.regions), found.clusters
        labels = convention.encode(found.regions | {convention.regions[0]: whole})
        scan, notes = self.scan_for(recipe), found.notes
        if not whole.any() and (found.tumor.any() or not notes):
            notes += ("Nothing is left after the clean-up.",)
        return Result(
            prepared.uncrop(labels),
            convention,
            scan,
            scan.grid,
            recipe,
            0,
            lambda: prepared.uncrop(found.membership()),
            (lambda: prepared.uncrop(clusters.labels)) if clusters else None,
            clusters.centers if clusters else None,
            clusters.chosen if clusters else (),
            (*scan.describe_moves(prepared.images), *notes),
            tuple(dict.fromkeys(scan.flags + prepared.flags + found.flags)),
            found.expected_dice,
            found.places_moved(prepared.uncrop),
        )

    def mender(self, recipe: Recipe) -> Mender:
        """Built on the first hint, or ahead of it so that the first click is as quick as any."""
        recipe = recipe.replace(this_case_only=None)

        def splitter() -> Splitter:
            own = recipe if recipe.row.splitter else Recipe.of("cascade")
            assert own.row.splitter is not None
            with quietly():
                return own.row.splitter(self.task(own))

        def canvas() -> Canvas | None:
            own = recipe if recipe.row.canvas else Recipe.of()
            assert own.row.canvas is not None
            with quietly():
                return own.row.canvas(self.task(own))

        def build() -> Mender:
            return Mender(self.scan_for(recipe), self.prepared(recipe), splitter, canvas)

        return self._cache.get("mender", recipe, build)

    def hinted(
        self,
        labels: Array,
        convention: Convention,
        recipe: Recipe,
        hints: Sequence[Hint],
        painted: Array | None = None,
    ) -> tuple[Array, Convention]:
        """Apply the last of `hints`. The others hold against it, as do the `painted` voxels."""
        learned = bool(recipe.row.canvas) if hints[-1].learned is None else hints[-1].learned
        return self.mender(recipe).apply(labels, convention, hints, learned, painted)

    def _corrected(self, start: Result, recipe: Recipe, hints: tuple[Hint, ...]) -> Result:
        labels, convention, done = start.labels, start.convention, 0
        if self._last and self._last[0] is start and hints[: len(self._last[1])] == self._last[1]:
            _, applied, labels, convention = self._last  # one more click costs one click
            done = len(applied)
        for number in range(done, len(hints)):
            checkpoint()
            labels, convention = self.hinted(labels, convention, recipe, hints[: number + 1])
        self._last = (start, hints, labels, convention)

        def membership() -> Array:
            now = convention.mask(labels)
            return np.where(now == start.convention.mask(start.labels), start.membership(), now)

        notes = start.notes if start.labels.any() else ()
        changes = {"labels": labels, "convention": convention, "membership": membership}
        return replace(start, notes=notes, expected_dice=None, **changes)  # type: ignore[arg-type]
