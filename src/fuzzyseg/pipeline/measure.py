"""The statistics of a tumour on its scan."""

from collections.abc import Callable

from fuzzyseg.core.arrays import Mask
from fuzzyseg.core.evaluation.statistics import statistics
from fuzzyseg.core.preprocessing.steps import Preprocessing
from fuzzyseg.pipeline.prepare import prepare
from fuzzyseg.pipeline.scan import Scan

_UNSMOOTHED = Preprocessing(smoothing="none")


def statistics_on(scan: Scan) -> Callable[[Mask], dict[str, float | None]]:
    """Measures masks on the first sequence, percentile-normalised whatever the recipe was."""
    prepared = prepare(scan, (scan.primary,), _UNSMOOTHED)
    image = prepared.images[scan.primary]
    return lambda tumor: statistics(image, tumor.reshape(prepared.shape)[prepared.box])
