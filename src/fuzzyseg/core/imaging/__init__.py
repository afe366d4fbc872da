"""Fast filters and morphology for 2-D and 3-D arrays, with sizes in millimetres."""

from fuzzyseg.core.imaging.boxes import block_sums, bounding_box, paste
from fuzzyseg.core.imaging.filters import gaussian, window_sum
from fuzzyseg.core.imaging.morphology import (
    closing,
    components,
    dilate,
    distance_to,
    erode,
    erode_levels,
    fill_holes,
    joined,
    opening,
)
from fuzzyseg.core.imaging.quantiles import quantiles
from fuzzyseg.core.imaging.resizing import resize

__all__ = [
    "block_sums",
    "bounding_box",
    "closing",
    "components",
    "dilate",
    "distance_to",
    "erode",
    "erode_levels",
    "fill_holes",
    "gaussian",
    "joined",
    "opening",
    "paste",
    "quantiles",
    "resize",
    "window_sum",
]
