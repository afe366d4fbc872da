"""The statistics of a tumour on its scan."""

from fuzzyseg.core.arrays import Mask
from fuzzyseg.core.evaluation.statistics import statistics
from fuzzyseg.core.preprocessing.steps import Preprocessing
from fuzzyseg.pipeline.prepare import prepare
from fuzzyseg.pipeline.scan import Scan

_UNSMOOTHED = Preprocessing(smoothing="none")


class Statistics:
    """Measures masks on the first sequence, percentile-normalised whatever the recipe was."""

    def __init__(self, scan: Scan) -> None:
        self._prepared = prepare(scan, (scan.primary,), _UNSMOOTHED)
        self._image = self._prepared.images[scan.primary]

    def __call__(self, tumor: Mask) -> dict[str, float | None]:
        return statistics(self._image, tumor.reshape(self._prepared.shape)[self._prepared.box])
