"""Layers that explain a result. These functions run on any thread."""

from collections.abc import Iterator, Sequence

import numpy as np

from fuzzyseg.core import colors
from fuzzyseg.core.arrays import Array, Box
from fuzzyseg.core.evaluation import overlap
from fuzzyseg.core.imaging import bounding_box, gaussian, quantiles
from fuzzyseg.core.tissues import Tissue
from fuzzyseg.core.tumor.hints import Hint
from fuzzyseg.figures import drawing
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.lesions import Lesions
from fuzzyseg.pipeline.prepare import finite
from fuzzyseg.pipeline.result import Result
from fuzzyseg.pipeline.scan import Scan
from fuzzyseg.plugin.state.layers import LayerData, image_layer, labels_layer
from fuzzyseg.plugin.state.tags import KEY, CaseKey, Role, Tag

CLUSTERS, MEMBERSHIP, ERRORS = "clusters", "membership", "errors"
HINTS, BOX, DIAMETERS, EDGES = "hints", "bounding box", "diameters", "edges"
SURFACES = {tissue: f"{tissue.title} in 3-D" for tissue in Tissue}
_CLUSTER_COLORS = (colors.BLUE, colors.SKY, colors.GREEN, colors.PINK, colors.YELLOW, colors.RED)
_SURFACE_BLUR = 0.9  # mm, or as many voxels if they are larger
_SURFACE_LEVEL = 0.45  # a little under a half, so that a thin rim survives the blur
_SURFACE_OPACITY = {Tissue.CORE: 1.0, Tissue.ENHANCING: 0.6}
_EDGE_BLUR = 1.0  # mm
_STRONG_EDGES = (0.9, 0.995)  # the quantiles of edge strength from which edges fade in


def cluster_layer(result: Result, case: CaseKey) -> LayerData:
    assert result.cluster_map is not None
    assert result.centers is not None
    legend = {
        number: (f"cluster {number}", _CLUSTER_COLORS[(number - 1) % len(_CLUSTER_COLORS)])
        for number in range(1, len(result.centers) + 1)
    }
    tag = Tag(Role.AID, case, result.grid)
    return labels_layer(result.cluster_map(), CLUSTERS, tag, legend, opacity=0.3)


def membership_layer(result: Result, case: CaseKey) -> LayerData:
    style = {"colormap": "magma", "contrast_limits": (0, 1), "blending": "additive", "opacity": 0.7}
    return image_layer(result.membership(), MEMBERSHIP, Tag(Role.AID, case, result.grid), **style)


def error_layer(prediction: Array, truth: Array, case: CaseKey, grid: Grid) -> LayerData:
    errors = overlap.error_map(prediction, truth)
    return labels_layer(errors, ERRORS, Tag(Role.AID, case, grid), drawing.ERRORS, opacity=0.85)


def edge_layer(scan: Scan, case: CaseKey) -> LayerData:
    """The first sequence's edges within each slice, to lay over the others."""
    image, steps = finite(scan.sequences[scan.primary]), scan.grid.spacing or (1.0,) * 3
    smooth = gaussian(image, _EDGE_BLUR, steps[-image.ndim :])
    strength = np.hypot(*np.gradient(smooth, axis=(-2, -1)))
    low, high = map(float, quantiles(strength.reshape(-1)[::37], _STRONG_EDGES))
    style = {"colormap": "red", "contrast_limits": (low, high + 1e-6), "blending": "additive"}
    return image_layer(strength, EDGES, Tag(Role.AID, case, scan.grid), **style)


def hint_layer(hints: Sequence[Hint], case: CaseKey, grid: Grid) -> LayerData:
    points = np.array([point for hint in hints for point in hint.points], float)
    shades = [_hint_color(hint) for hint in hints for _ in hint.points]
    style = {"size": max(2, max(grid.shape) / 90), "border_color": "black", "border_width": 0.15}
    arguments = {"name": HINTS, "metadata": {KEY: Tag(Role.AID, case, grid)}, **style}
    arguments["face_color"] = shades or "white"
    return points.reshape(-1, len(grid.shape)), arguments, "points"


def diameter_layer(lesions: Lesions, case: CaseKey, grid: Grid) -> LayerData:
    ends = np.array([focus.ends for each in lesions for focus in each.foci]).reshape(-1, 2, 3)
    style = {"edge_color": "white", "edge_width": 0.6, "vector_style": "line", "opacity": 1}
    arguments = {"name": DIAMETERS, "metadata": {KEY: Tag(Role.AID, case, grid)}, **style}
    return np.stack([ends[:, 0], ends[:, 1] - ends[:, 0]], axis=1), arguments, "vectors"


def surface_layers(labels: LabelMap, case: CaseKey) -> Iterator[LayerData]:
    """One smooth surface for each tissue, the innermost first so that the others show it."""
    from skimage.measure import marching_cubes

    convention, spacing = labels.convention(), labels.grid.spacing or (1.0,) * 3
    box, margin = bounding_box(labels.labels), 4
    corner, part = np.array([side.start - margin for side in box]), labels.labels[box]
    present = dict.fromkeys(convention.tissues.values())
    for tissue in sorted(present, key=lambda each: -_SURFACE_OPACITY.get(each, 0)):
        mask = convention.where(part, tissue) if convention.meanings else part != 0
        smooth = gaussian(np.pad(mask, margin), _SURFACE_BLUR, np.minimum(spacing, 1).tolist())
        if smooth.max() > _SURFACE_LEVEL:
            vertices, faces, *_ = marching_cubes(smooth, _SURFACE_LEVEL)
            color = [part / 255 for part in colors.rgb(tissue.color)]
            arguments = {
                "name": SURFACES[tissue],
                "metadata": {KEY: Tag(Role.AID, case, labels.grid)},
                "vertex_colors": np.tile(color, (len(vertices), 1)),
                "opacity": _SURFACE_OPACITY.get(tissue, 0.3 if len(present) > 1 else 1),
                "shading": "smooth",
            }
            yield (vertices + corner, faces), arguments, "surface"


def box_mask(box: Box, shape: tuple[int, ...]) -> Array:
    mask = np.zeros(shape, np.uint8)
    mask[box] = 1
    return mask


def _hint_color(hint: Hint) -> str:
    return Tissue(hint.tissue or "tumor").color if hint.tumor else colors.WHITE
