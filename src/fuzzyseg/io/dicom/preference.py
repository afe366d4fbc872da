"""Which of several series of one sequence to use."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fuzzyseg.io.candidates import Candidate
from fuzzyseg.io.dicom.headers import reading
from fuzzyseg.io.dicom.series import Series

_WHOLE_BRAIN = 110.0  # mm along its shortest side
_NEARLY = 0.8  # of the best coverage
_REFORMAT = re.compile(r"reformat|rfmt|recon|mpr_?(ax|cor|sag|tra)\w*$", re.IGNORECASE)
# Dixon's and MP2RAGE's other images, beside the water and the uniform one.
_BY_PRODUCT = re.compile(r"dixon.*[\W_](opp|in|f|fat)$|(?<![^\W_])(inv[12]|opp.phase|fat)$", re.I)
_REASONS = (
    "it covers more of the brain",
    "the others are by-products of the same scan",
    "it is as acquired, and no reformat",
    "its voxels are the finest",
    "it is the last, and a repeat is usually the better",
)


def ranked(study: Sequence[Series], candidates: Sequence[Candidate]) -> list[Candidate]:
    """Give each a rank of its own, so that none ties, and say why the best is preferred."""
    measures = [_coverage_and_voxel(series) for series in study]
    merits = []
    for index, (series, own) in enumerate(zip(study, candidates, strict=True)):
        family = {"t1", "t1ce"} if own.content in ("t1", "t1ce") else {own.content}
        widest = max(m[0] for m, c in zip(measures, candidates, strict=True) if c.content in family)
        (coverage, voxel), first = measures[index], series.frames[0]
        is_derived = first.words("ImageType") & {"DERIVED", "MPR", "REFORMATTED"}
        merits.append(
            (
                0 if coverage >= _NEARLY * widest else widest - coverage,
                bool(_BY_PRODUCT.search(series.description)),
                bool(is_derived or _REFORMAT.search(series.description)),
                round(math.log(voxel, 1.25)),
                -index,
            )
        )
    order, done = sorted(range(len(study)), key=merits.__getitem__), []
    for index, own in enumerate(candidates):
        best, *others = (at for at in order if candidates[at].content == own.content)
        if own.content and index == best and others:
            differs = np.not_equal(merits[best], merits[others[0]]).argmax()
            own = replace(own, why=f"{own.why}; of {len(others) + 1} that fit, {_REASONS[differs]}")
        done.append(replace(own, rank=order.index(index)))
    return done


def _coverage_and_voxel(series: Series) -> tuple[float, float]:
    """The shortest side in mm, up to a whole brain's, and a voxel's volume."""
    first = series.frames[0]
    with reading(first.path):
        places = np.array(
            [(*each.numbers("ImagePositionPatient"), 0, 0, 0)[:3] for each in series.frames]
        )
        pixel = np.array((*first.numbers("PixelSpacing"), 1, 1)[:2])
    depth = float(np.nan_to_num(np.linalg.norm(np.ptp(places, axis=0))))
    voxel = float(np.nan_to_num(pixel.prod())) * depth / max(len(places) - 1, 1)
    return min(depth, *pixel * first.shape, _WHOLE_BRAIN), max(voxel, 1e-6)
