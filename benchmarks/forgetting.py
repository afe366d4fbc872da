"""The table of docs/training.md: what fine-tuning on a few FLAIR heads does to gliomas.

pip install ".[train]"
python benchmarks/forgetting.py
"""

import tempfile
from pathlib import Path

import cohorts
import numpy as np
from common import publish, read, table

import fuzzyseg
from fuzzyseg.core.kernels import in_parallel
from fuzzyseg.core.tissues import REGIONS
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.scoring import dice_by_region

STEPS = (20, 200)


def sizes_and_scores(model):
    def measure(case):
        scan, truth = read(case)
        result = fuzzyseg.segment(scan, model=model)
        scores = dice_by_region(LabelMap.of(result), truth)
        return np.count_nonzero(result.labels), *scores.values()

    found = np.array(in_parallel(measure, cohorts.set_aside("gliomas")))
    return found[:, 0], found[:, 1:].mean(axis=0)


if __name__ == "__main__":
    before, scores = sizes_and_scores("shipped")
    rows = [(0, *scores, "", "")]
    for steps in STEPS:
        with tempfile.TemporaryDirectory() as folder:
            model = Path(folder, "tuned.onnx")
            fuzzyseg.train(cohorts.development("heads")[:5], model, steps=steps, set_aside=0)
            after, scores = sizes_and_scores(model)
        change = after / before - 1
        rows.append((steps, *scores, f"{change.mean():+.0%}", f"{max(change, key=abs):+.0%}"))
    titles = ("Steps", *REGIONS, "Mean change of volume", "Largest")
    publish("training.md", "forgetting", table(titles, rows))
