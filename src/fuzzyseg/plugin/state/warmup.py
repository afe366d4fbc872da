"""Compiling, or loading from the cache, every kernel before the user first presses Run."""

import contextlib
import threading
from functools import cache

from fuzzyseg.core.progress import Cancelled, Progress, reporting
from fuzzyseg.io.sample import phantom
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.pipeline.run import run
from fuzzyseg.pipeline.scoring import compare
from fuzzyseg.pipeline.statistics import Statistics
from fuzzyseg.tuning.fitness import one_slice


@cache
def warm_up_in_background() -> threading.Thread:
    thread = threading.Thread(target=_warm_up, name="fuzzyseg warm-up")
    thread.start()
    return thread


def _warm_up() -> None:
    def stop_at_exit(_: Progress | None) -> None:
        if not threading.main_thread().is_alive():
            raise Cancelled

    with contextlib.suppress(Cancelled), reporting(stop_at_exit):
        scan, truth = phantom(voxel_size=3)
        result = run(scan, Recipe.of())
        compare(LabelMap.of(result), truth)
        Statistics(scan)(result.labels != 0)
        run(scan, Recipe.of("fcm-ica", rounds=1)).membership()
        run(one_slice(scan, truth, 0, len(truth.labels) // 2)[0], Recipe.of())
        run(scan, Recipe.of("fcm", max_iter=1).replace(sequences=("flair", "t2")))
