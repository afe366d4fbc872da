"""The rows that describe one mask of one case."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from fuzzyseg.cohort.content import fingerprint
from fuzzyseg.cohort.entries import Options
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.evaluation.location import Atlas
from fuzzyseg.core.evaluation.scores import size_unit
from fuzzyseg.figures.thumbnails import thumbnail
from fuzzyseg.io import datasets
from fuzzyseg.io.candidates import Case
from fuzzyseg.io.cases import Sequences, judge_truths, read_sequences
from fuzzyseg.io.images import files_of
from fuzzyseg.io.names import TRUTH
from fuzzyseg.pipeline.align import onto_scan
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.lesions import Lesions, atlas_of, measure_lesions
from fuzzyseg.pipeline.scan import Scan
from fuzzyseg.pipeline.scoring import Pair
from fuzzyseg.pipeline.source import Source
from fuzzyseg.pipeline.statistics import Statistics

_OF_LARGEST_LESION = (
    "side",
    "location",
    "diameters_of",
    "longest_mm",
    "perpendicular_mm",
    "product_mm2",
)


class CaseReader:
    """Reads each of a case's files at most once, and only when it is needed."""

    def __init__(self, case: Case, options: Options) -> None:
        self.case, self.options = case, options

    @cached_property
    def sequences(self) -> Sequences:
        return read_sequences(self.case)

    @cached_property
    def scan(self) -> Scan:
        return self.sequences.as_scan(not self.options.resample, self.options.reference)

    @cached_property
    def judged(self) -> tuple[LabelMap | None, dict[Source, str]]:
        truth, refused = judge_truths(self.case, self.scan, self.options.truth_convention)
        if truth and self.options.challenge:
            truth = replace(truth, challenge=self.options.challenge)
        return truth, refused

    @cached_property
    def statistics(self) -> Statistics:
        return Statistics(self.scan)

    @cached_property
    def atlas(self) -> Atlas | None:
        return atlas_of(self.scan)


def scoring_fingerprint(case: Case, options: Options) -> str:
    """Of all that decides a case's scores. The truth's name does, as it can settle a convention."""
    truths = [each for each in case.candidates if each.content == TRUTH]
    facts = [(each.source.name, each.drawn_on, each.rank) for each in truths]
    files = [path for each in truths for path in files_of(each.source) if path.is_file()]
    files += filter(None, [datasets.description_file(each.source.path) for each in truths[:1]])
    convention = case.stated_convention or options.truth_convention
    return fingerprint(
        files, repr((facts, convention and convention.name)) + (options.challenge or "")
    )


class Measured:
    """A mask's scores, sizes, statistics and lesions. Its `notes` are fit to share.

    If the truth cannot be used, `truth_fault` says why, and the mask is measured but not scored.
    """

    def __init__(self, reader: CaseReader, labels: LabelMap) -> None:
        self._reader, self._labels = reader, onto_scan(labels, reader.scan)
        self.notes = [each.format("The mask") for each in self._labels.remarks]
        self._pair: Pair | None = None
        self.truth_fault: str | None = None
        try:
            self._pair = self._paired()
        except InputError as error:
            self.truth_fault = str(error)
        if self._pair and len(self._pair.regions) == len(self._pair.predicted.regions):
            self._labels = self._labels.following(self._pair.predicted)
        self.convention = self._labels.convention()
        grid, self.lesions = reader.scan.grid, Lesions()
        if len(grid.shape) == 3 and grid.spacing:
            self.lesions = measure_lesions(self._labels, reader.atlas)

    def _paired(self) -> Pair | None:
        truth, refused = self._reader.judged
        if truth:
            self.notes += [each.format("The ground truth") for each in truth.remarks]
            return Pair(self._labels, truth)
        if refused or any("labels" in why for why in self._reader.case.unused.values()):
            self.notes.append("Its labels are no ground truth; `fuzzyseg cases` says why.")
        return None

    @property
    def is_empty(self) -> bool:
        return not self._labels.labels.any()

    def rows(self) -> list[dict[str, Any]]:
        """Make one row of the table for each region."""
        labels, pair = self._labels.labels, self._pair
        scores = pair.scores() if pair else None
        unit, voxel = size_unit(self._reader.scan.grid.spacing, labels.ndim)
        rows = []
        for region in self.convention.regions:
            mask = self.convention.mask(labels, region)
            row: dict[str, Any] = {f"prediction_{unit}": int(mask.sum()) * voxel}
            if scores and region in scores:
                row = scores[region]
            row = {"region": region} | row | self._reader.statistics(mask) | self._lesion_columns()
            row |= scores.basis._asdict() if scores else {}
            rows.append(row | {"prediction_convention": self.convention.name})
        return rows

    def thumbnail(self) -> bytes:
        scan, pair = self._reader.scan, self._pair
        truth = pair.masks(pair.regions[0])[1] if pair else None
        image = scan.sequences[scan.primary]
        return thumbnail(image, scan.grid, self._labels.labels, self.convention, truth)

    def _lesion_columns(self) -> dict[str, Any]:
        if not self.lesions:
            return {}
        rows = self.lesions.rows()
        total = sum(row["sum_of_products_mm2"] for row in rows)
        largest = {name: rows[0].get(name) for name in _OF_LARGEST_LESION}
        shift = {"midline_shift_mm": self.lesions.midline_shift}
        return {"lesions": len(rows), **largest, "sum_of_products_mm2": total, **shift}
