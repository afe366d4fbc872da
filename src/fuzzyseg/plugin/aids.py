"""Layers that explain a result. These functions run on any thread."""

from collections.abc import Sequence

import numpy as np

from fuzzyseg.core.arrays import Array, Box
from fuzzyseg.core.evaluation import overlap
from fuzzyseg.core.tumor.finding import Hint
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.result import Result
from fuzzyseg.plugin import layers
from fuzzyseg.plugin.layers import LayerData, image_layer, labels_layer
from fuzzyseg.plugin.tags import KEY, Case, Role, Tag

CLUSTERS, MEMBERSHIP, ERRORS = "clusters", "membership", "errors"
HINTS, BOX = "hints", "bounding box"
_CLUSTER_COLORS = (layers.BLUE, layers.SKY, layers.GREEN, layers.PINK, layers.YELLOW, layers.RED)


def cluster_layer(result: Result, case: Case) -> LayerData:
    assert result.cluster_map is not None
    assert result.centers is not None
    legend = {
        number: (f"cluster {number}", _CLUSTER_COLORS[(number - 1) % len(_CLUSTER_COLORS)])
        for number in range(1, len(result.centers) + 1)
    }
    tag = Tag(Role.AID, case, result.grid)
    return labels_layer(result.cluster_map(), CLUSTERS, tag, legend, opacity=0.3)


def membership_layer(result: Result, case: Case) -> LayerData:
    style = {"colormap": "magma", "contrast_limits": (0, 1), "blending": "additive", "opacity": 0.7}
    return image_layer(result.membership(), MEMBERSHIP, Tag(Role.AID, case, result.grid), **style)


def error_layer(prediction: Array, truth: Array, case: Case, grid: Grid) -> LayerData:
    legend = {
        overlap.TRUE_POSITIVE: ("true positive", layers.GREEN),
        overlap.FALSE_POSITIVE: ("false positive", layers.RED),
        overlap.FALSE_NEGATIVE: ("false negative", layers.SKY),
    }
    errors = overlap.error_map(prediction, truth)
    return labels_layer(errors, ERRORS, Tag(Role.AID, case, grid), legend, opacity=0.85)


def hint_layer(hints: Sequence[Hint], case: Case, grid: Grid) -> LayerData:
    points = np.array([point for hint in hints for point in hint.points], float)
    colors = [layers.GREEN if hint.tumor else layers.PINK for hint in hints for _ in hint.points]
    style = {
        "size": max(2, max(grid.shape) / 90),
        "border_width": 0,
        "face_color": colors or "white",
    }
    arguments = {"name": HINTS, "metadata": {KEY: Tag(Role.AID, case, grid)}, **style}
    return points.reshape(-1, len(grid.shape)), arguments, "points"


def box_mask(box: Box, shape: tuple[int, ...]) -> Array:
    mask = np.zeros(shape, np.uint8)
    mask[box] = 1
    return mask
