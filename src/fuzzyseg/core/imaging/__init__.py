"""Fast filters and morphology for 2-D and 3-D arrays, with sizes in millimetres."""

from fuzzyseg.core.imaging.boxes import block_sums, bounding_box, paste
from fuzzyseg.core.imaging.filters import gaussian, window_sum
from fuzzyseg.core.imaging.morphology import (
    closing,
    components,
    dilate,
    distance_to,
    erode,
    fill_holes,
    opening,
)
from fuzzyseg.core.imaging.quantiles import quantiles

__all__ = [
    "block_sums",
    "bounding_box",
    "closing",
    "components",
    "dilate",
    "distance_to",
    "erode",
    "fill_holes",
    "gaussian",
    "opening",
    "paste",
    "quantiles",
    "window_sum",
]
