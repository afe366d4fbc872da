"""The rows that describe one mask of one case."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from fuzzyseg.cohort.entries import Options
from fuzzyseg.core.evaluation.scores import size_unit
from fuzzyseg.figures.thumbnails import thumbnail
from fuzzyseg.io.candidates import Case
from fuzzyseg.io.cases import judge_truths, read_scan
from fuzzyseg.pipeline.align import onto_scan
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.lesions import Lesions, measure_lesions
from fuzzyseg.pipeline.scan import Scan
from fuzzyseg.pipeline.scoring import Pair
from fuzzyseg.pipeline.source import Source
from fuzzyseg.pipeline.statistics import Statistics

_OF_LARGEST_LESION = ("side", "diameters_of", "longest_mm", "perpendicular_mm", "product_mm2")


class CaseReader:
    """Reads each of a case's files at most once, and only when it is needed."""

    def __init__(self, case: Case, options: Options) -> None:
        self.case, self.options = case, options

    @cached_property
    def scan(self) -> Scan:
        options = self.options
        return read_scan(self.case, register=not options.resample, reference=options.reference)

    @cached_property
    def judged(self) -> tuple[LabelMap | None, dict[Source, str]]:
        truth, refused = judge_truths(self.case, self.scan, self.options.truth_convention)
        if truth and self.options.challenge:
            truth = replace(truth, challenge=self.options.challenge)
        return truth, refused

    @cached_property
    def statistics(self) -> Statistics:
        return Statistics(self.scan)


class Measured:
    """A mask's scores, sizes, statistics and lesions."""

    def __init__(self, reader: CaseReader, labels: LabelMap) -> None:
        self._reader, self._labels = reader, onto_scan(labels, reader.scan)
        truth, refused = reader.judged
        self._pair = Pair(self._labels, truth) if truth else None
        if self._pair and len(self._pair.regions) == len(self._pair.predicted.regions):
            self._labels = self._labels.following(self._pair.predicted)
        self._convention = self._labels.convention()
        unused = (
            f"{each.name}: {why}" for each, why in reader.case.unused.items() if "labels" in why
        )
        self.notes = [
            *self._labels.notes,
            *(truth.notes if truth else [*refused.values(), *unused]),
        ]
        grid, self.lesions = reader.scan.grid, Lesions()
        if len(grid.shape) == 3 and grid.spacing:
            self.lesions = measure_lesions(self._labels, reader.statistics.brain)

    @property
    def is_empty(self) -> bool:
        return not self._labels.labels.any()

    def rows(self) -> dict[str, dict[str, Any]]:
        """Make one row of the table for each region."""
        labels, pair = self._labels.labels, self._pair
        scores = pair.scores() if pair else None
        unit, voxel = size_unit(self._reader.scan.grid.spacing, labels.ndim)
        rows = {}
        for region in self._convention.regions:
            mask = self._convention.mask(labels, region)
            row: dict[str, Any] = {f"prediction_{unit}": int(mask.sum()) * voxel}
            if scores and region in scores:
                row = scores[region]
            rows[region] = row | self._reader.statistics(mask) | self._lesion_columns()
            rows[region] |= scores.basis._asdict() if scores else {}
            rows[region]["prediction_convention"] = self._convention.name
        return rows

    def thumbnail(self) -> bytes:
        scan, pair = self._reader.scan, self._pair
        truth = pair.masks(pair.regions[0])[1] if pair else None
        image = scan.sequences[scan.primary]
        return thumbnail(image, scan.grid, self._labels.labels, self._convention, truth)

    def _lesion_columns(self) -> dict[str, Any]:
        if not self.lesions:
            return {}
        rows = self.lesions.rows()
        total = sum(row["sum_of_products_mm2"] for row in rows)
        largest = {name: rows[0][name] for name in _OF_LARGEST_LESION}
        return {"lesions": len(rows), **largest, "sum_of_products_mm2": total}
