"""The work on one case. The viewer and the Python functions both go through it."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from fuzzyseg.core.progress import quietly
from fuzzyseg.core.tumor.hints import Hint
from fuzzyseg.editing.document import Snapshot
from fuzzyseg.pipeline.labels import check_same_grid
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.pipeline.result import Result
from fuzzyseg.pipeline.run import Pipeline
from fuzzyseg.pipeline.scan import Scan

Operation = Callable[[Pipeline, Snapshot], Snapshot]


class Session:
    """Any thread may call it. The scan is loaded for the first job, and jobs take turns."""

    def __init__(self, load: Callable[[], Scan]) -> None:
        self._load, self._lock = load, threading.Lock()
        self._pipeline: Pipeline | None = None

    @contextmanager
    def pipeline(self) -> Iterator[Pipeline]:
        """Lock the case's pipeline for one job."""
        with self._lock:
            self._pipeline = self._pipeline or Pipeline(self._load())
            yield self._pipeline

    def run(self, recipe: Recipe, hints: Iterable[Hint] = (), from_nothing: bool = False) -> Result:
        """`hints` follow any that the recipe already holds for this scan."""
        with self.pipeline() as pipeline:
            for hint in hints:
                recipe = recipe.with_hint(pipeline.scan, hint)
            if from_nothing:
                recipe = recipe.with_choices(pipeline.scan, from_nothing=True)
            return pipeline.run(recipe)

    def edit(self, operation: Operation, labels: Snapshot) -> Snapshot:
        """Apply one of `operations` to a document's snapshot."""
        with self.pipeline() as pipeline, quietly():
            origin, scan = labels.origin, pipeline.scan
            check_same_grid(origin.name, origin.grid, scan.case_id, scan.grid)
            return operation(pipeline, labels)

    def prepare_for_hints(self, recipe: Recipe, learned: bool) -> None:
        """Do a first hint's one-off work ahead, so that it is as quick as any."""
        with self.pipeline() as pipeline:
            pipeline.mender(recipe).prepare(learned)
