"""The stages on the coarse grid: standardise, locate, delineate and refine."""

from collections.abc import Mapping
from dataclasses import dataclass

from fuzzyseg.core.arrays import Array, Mask, Spacing
from fuzzyseg.core.clustering import Clusterer
from fuzzyseg.core.imaging import paste
from fuzzyseg.core.sequences import SEQUENCES
from fuzzyseg.core.tumor.cascade.delineate import delineate
from fuzzyseg.core.tumor.cascade.foci import further_foci
from fuzzyseg.core.tumor.cascade.grid import View, coarsen
from fuzzyseg.core.tumor.cascade.locate import locate, normal_tissue
from fuzzyseg.core.tumor.cascade.refine import SURROUND, refine
from fuzzyseg.core.tumor.cascade.settings import CascadeSettings
from fuzzyseg.core.tumor.cascade.standardize import Baseline, fit_baseline
from fuzzyseg.core.tumor.cascade.symmetry import fit_midplane

_MARGIN = 30.0  # mm


@dataclass(frozen=True)
class Survey:
    """`view` lacks any sequence that is constant. Both outlines are empty if nothing stands out."""

    baseline: Baseline
    view: View
    contrast: float  # SD
    first: Mask  # before it was refined
    tumor: Mask


def by_role(sequences: Mapping[str, Array]) -> dict[str, Array]:
    """Order the sequences as the stages expect. A lone unknown image is read as FLAIR."""
    named = {"flair": sequences["image"]} if "image" in sequences else sequences
    return {name: named[name] for name in SEQUENCES if name in named}


def survey(
    images: Mapping[str, Array],
    brain: Mask,
    spacing: Spacing,
    settings: CascadeSettings,
    cluster: Clusterer,
) -> Survey:
    raw = coarsen(images, brain, spacing)
    baseline, nothing = fit_baseline(raw, raw.brain, 0), raw.brain & False
    view = baseline.of(raw)
    if not view.images:
        return Survey(baseline, view, 0, nothing, nothing)
    midplane = fit_midplane(view)
    # A first look shows which tissue to leave out, lest a large tumour be taken for shading.
    normal = normal_tissue(view, locate(view, midplane, settings.symmetry))
    baseline = fit_baseline(raw, normal, settings.bias_degree)
    view = baseline.of(raw)
    location = locate(view, midplane, settings.symmetry)
    if location.contrast <= settings.min_contrast:
        return Survey(baseline, view, location.contrast, nothing, nothing)

    normal, box = normal_tissue(view, location), view.box_around(location.seed, _MARGIN)
    first = delineate(view.crop(box), location.seed[box], normal[box], settings.edge_level, cluster)
    first = paste(first, box, nothing.shape)
    first |= further_foci(view, first, location, settings.min_focus, cluster)
    box = view.box_around(first, SURROUND)
    near, tumor = view.crop(box), first[box]
    for _ in range(settings.refinements):
        tumor = refine(near, tumor, settings.smoothing, cluster)
    return Survey(baseline, view, location.contrast, first, paste(tumor, box, nothing.shape))
