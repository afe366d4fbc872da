"""How scans and labels look as napari layers. These functions run on any thread."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pint
from napari.utils.colormaps import CyclicLabelColormap

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.conventions import Convention
from fuzzyseg.core.imaging import quantiles
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.scan import SEQUENCE_TITLES, UNKNOWN_SEQUENCE, Scan
from fuzzyseg.plugin.tags import KEY, Case, Role, Tag, checksum, placement, remember_grid

LayerData = tuple[Any, dict[str, Any], str]
TRUTH_NAME = "ground truth"

# From the Okabe–Ito palette, which colour-blind readers can tell apart.
ORANGE, SKY, GREEN, YELLOW = "#e69f00", "#56b4e9", "#009e73", "#f0e442"
BLUE, RED, PINK = "#0072b2", "#d55e00", "#cc79a7"
_LEAST_COLORS = 32  # so that a label of the user's own does not look like a tissue


def case_of(scan: Scan) -> Case:
    """Files of one patient that are opened one by one get the same key."""
    source = scan.sources.get(scan.primary)
    if source is None:
        return Case(f"{scan.case_id}:{scan.checksum}", scan.case_id, scan.convention)
    place = source if scan.primary == UNKNOWN_SEQUENCE else source.parent / scan.case_id
    return Case(str(place), scan.case_id, scan.convention)


def scan_layers(scan: Scan, truth: LabelMap | None) -> list[LayerData]:
    """The best sequence for tumours is on top of the others, and the only one showing."""
    case, layers = case_of(scan), []
    for sequence in reversed(SEQUENCE_TITLES):
        if sequence in scan.sequences:
            source = scan.sources.get(sequence)
            tag = Tag(Role.SEQUENCE, case, scan.grid, source, sequence, tuple(scan.sequences))
            remember_grid(tag)
            name = scan.case_id if sequence == UNKNOWN_SEQUENCE else SEQUENCE_TITLES[sequence]
            image = scan.sequences[sequence]
            layers.append(image_layer(image, name, tag, visible=sequence == scan.primary))
    if truth is not None:
        layers.append(file_labels_layer(truth, TRUTH_NAME, Role.TRUTH, case))
    return layers


def image_layer(image: Array, name: str, tag: Tag, **style: Any) -> LayerData:
    pint.Unit("mm")  # the first use loads pint's tables, which should not hold up the GUI thread
    arguments = {"name": name, "metadata": {KEY: tag}, "rgb": False, **placement(tag.grid)}
    if "contrast_limits" not in style:
        arguments["contrast_limits"] = _contrast_limits(image)
    return image, arguments | style, "image"


def labels_layer(
    labels: Array, name: str, tag: Tag, legend: Mapping[int, tuple[str, str]], **style: Any
) -> LayerData:
    """`legend` gives each value's name, shown on hover, and its colour."""
    data = np.array(labels)  # painting must not reach the pipeline's own copy
    tag.made = tag.safe = checksum(data)
    arguments = {"name": name, "metadata": {KEY: tag}, "opacity": 0.55, **placement(tag.grid)}
    if legend:
        colors = {value: color for value, (_, color) in legend.items()}
        tissues = ["background", *(tissue for tissue, _ in legend.values())]
        # napari's DirectLabelColormap compiles a kernel on the GUI thread, for over a second.
        cycle = (colors.get(value, PINK) for value in range(1, max(*legend, _LEAST_COLORS) + 1))
        arguments["colormap"] = CyclicLabelColormap(colors=["transparent", *cycle])
        arguments["features"] = {"index": [0, *legend], "tissue": tissues}
    return data, arguments | style, "labels"


def file_labels_layer(labels: LabelMap, name: str, role: Role, case: Case | None) -> LayerData:
    tag = Tag(role, case, labels.grid, labels.grid.source, candidates=labels.candidates)
    legend = tissue_legend(labels.candidates[0], role) if len(labels.candidates) == 1 else {}
    return labels_layer(labels.labels, name, tag, legend, opacity=1 if role is Role.TRUTH else 0.55)


def tissue_legend(convention: Convention, role: Role) -> dict[int, tuple[str, str]]:
    """Ground truth is in cool colours and everything else in warm ones."""
    palette = (SKY, BLUE, GREEN) if role is Role.TRUTH else (ORANGE, RED, YELLOW)
    values = (convention.edema or 1, convention.necrosis, convention.enhancing)
    colors = dict(zip(values, palette, strict=True))
    return {value: (name, colors.get(value, PINK)) for value, name in convention.tissues.items()}


def set_visible(layer: Any, visible: bool) -> None:
    """napari redraws its whole scene on each assignment, even of the same value."""
    if layer.visible != visible:
        layer.visible = visible


def _contrast_limits(image: Array) -> tuple[float, float]:
    step = max(image.size // 200_000, 1) | 1
    sample = image.reshape(-1)[::step]
    sample = sample[np.isfinite(sample)]
    low, high = quantiles(sample, (0.001, 0.9995)) if sample.size else (0.0, 1.0)
    return float(low), float(high if high > low else max(sample.max(initial=low), low + 1))
