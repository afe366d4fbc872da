"""What the classifier sees of each case, and which cases are copies of each other."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components
from skimage.transform import resize

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.evaluation.statistics import STATISTICS
from fuzzyseg.core.imaging import gaussian
from fuzzyseg.core.kernels import in_parallel
from fuzzyseg.core.progress import quietly, report
from fuzzyseg.core.sequences import SEQUENCE_TITLES, UNKNOWN_SEQUENCE
from fuzzyseg.io.candidates import Case
from fuzzyseg.io.cases import read_scan
from fuzzyseg.pipeline.patients import people
from fuzzyseg.pipeline.prepare import finite
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.pipeline.run import run
from fuzzyseg.pipeline.scan import Scan
from fuzzyseg.pipeline.statistics import Statistics

_THUMBNAIL = (64, 64)
_COPY_CORRELATION = 0.85  # real copies at 40% size reach 0.94; other heads stay below 0.7


@dataclass(frozen=True)
class Measured:
    case_id: str
    statistics: list[float]  # in the order of STATISTICS
    detail: Array  # a unit vector that survives resizing and recompression
    kind: str  # of image; statistics mean something else on another
    patient: str = ""


def measure_cases(
    cases: Sequence[Case], recipe: Recipe, resample: bool = False
) -> tuple[list[Measured], dict[str, str]]:
    """The cases with a measurable tumour, and for each of the others the reason why not."""
    measured: dict[str, Measured] = {}
    failed: dict[str, str] = {}

    def measure(case: Case) -> None:
        try:
            with quietly():
                measured[case.case_id] = _measure(read_scan(case, register=not resample), recipe)
        except InputError as error:
            failed[case.case_id] = str(error)
        report("Measuring tumours", (len(measured) + len(failed)) / len(cases))

    in_parallel(measure, cases)
    ordered = [measured[case.case_id] for case in cases if case.case_id in measured]
    return ordered, dict(sorted(failed.items()))


def duplicate_groups(measured: Sequence[Measured]) -> Array:
    """One number for each case, shared by copies of an image and by one patient's cases."""
    details = np.stack([each.detail for each in measured])
    copies = connected_components(details @ details.T > _COPY_CORRELATION, directed=False)[1]
    patients = ((each.patient or each.case_id).casefold() for each in measured)
    return np.array(people(list(zip(copies.tolist(), patients, strict=True))))


def _measure(scan: Scan, recipe: Recipe) -> Measured:
    values = Statistics(scan)(run(scan, recipe).labels != 0)
    defined = [value for name in STATISTICS if (value := values[name]) is not None]
    if len(defined) < len(STATISTICS):
        raise InputError("No tumour was found, or it is too small or uniform to measure.")
    image = scan.sequences[scan.primary]
    kind = "volume" if image.ndim == 3 else "picture"
    if scan.primary != UNKNOWN_SEQUENCE:
        kind = f"{SEQUENCE_TITLES[scan.primary]} {kind}"
    return Measured(scan.case_id, defined, fine_detail(image), kind, scan.patient)


def fine_detail(image: Array) -> Array:
    """A thumbnail less its blur, since all heads look alike from afar."""
    plane = finite(image[len(image) // 2] if image.ndim == 3 else image).astype(float)
    small = resize(plane - plane.min(), _THUMBNAIL, anti_aliasing=True)
    detail = (small - gaussian(small, 1.5, (1, 1), np.ones(_THUMBNAIL, bool))).ravel()
    return (detail / max(np.linalg.norm(detail), 1e-12)).astype(np.float32)
