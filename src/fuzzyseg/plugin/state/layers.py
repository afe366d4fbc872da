"""How scans and labels look as napari layers. These functions run on any thread."""

from typing import Any

import numpy as np
import pint
from napari.utils.colormaps import CyclicLabelColormap

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.colors import PINK, TRUTH_COLOR
from fuzzyseg.core.conventions import Convention
from fuzzyseg.core.imaging import quantiles
from fuzzyseg.core.sequences import SEQUENCE_TITLES, UNKNOWN_SEQUENCE
from fuzzyseg.editing.document import Document, State
from fuzzyseg.figures import drawing
from fuzzyseg.figures.drawing import Legend
from fuzzyseg.io.candidates import Case
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.scan import Scan
from fuzzyseg.plugin.state.geometry import placement
from fuzzyseg.plugin.state.tags import KEY, CaseKey, Role, Tag

LayerData = tuple[Any, dict[str, Any], str]
TRUTH_NAME = "ground truth"
OPACITY = 0.5
_LEAST_COLORS = 32  # so that a label of the user's own does not look like a tissue


def case_of(scan: Scan) -> CaseKey:
    """Files of one patient that are opened one by one get the same key."""
    source = scan.sources.get(scan.primary)
    if source is None:
        return CaseKey(f"{scan.case_id}:{scan.checksum}", scan.case_id, scan.convention)
    if source.frames:  # a folder can hold several studies
        place = source.files[0]
    else:
        place = (
            source.path if scan.primary == UNKNOWN_SEQUENCE else source.path.parent / scan.case_id
        )
    return CaseKey(str(place), scan.case_id, scan.convention)


def scan_layers(scan: Scan, truth: LabelMap | None, found: Case | None = None) -> list[LayerData]:
    """The best sequence for tumours is on top of the others, and the only one showing."""
    case, layers = case_of(scan), []
    for sequence in reversed(SEQUENCE_TITLES):
        if sequence in scan.sequences:
            path = source.path if (source := scan.sources.get(sequence)) else None
            tag = Tag(Role.SEQUENCE, case, scan.grid, path, sequence, scan, found)
            name = scan.case_id if sequence == UNKNOWN_SEQUENCE else SEQUENCE_TITLES[sequence]
            image = scan.sequences[sequence]
            layers.append(image_layer(image, name, tag, visible=sequence == scan.primary))
    if truth is not None:
        layers.append(document_layer(truth, TRUTH_NAME, Role.TRUTH, case, origin=scan))
    return layers


def image_layer(image: Array, name: str, tag: Tag, **style: Any) -> LayerData:
    pint.Unit("mm")  # the first use loads pint's tables, which should not hold up the GUI thread
    arguments = {"name": name, "metadata": {KEY: tag}, "rgb": False, **placement(tag.grid)}
    if "contrast_limits" not in style:
        arguments["contrast_limits"] = _contrast_limits(image)
    return image, arguments | style, "image"


def labels_layer(labels: Array, name: str, tag: Tag, legend: Legend, **style: Any) -> LayerData:
    arguments = {"name": name, "metadata": {KEY: tag}, "opacity": OPACITY, **placement(tag.grid)}
    return labels, arguments | appearance(legend) | style, "labels"


def document_layer(
    labels: LabelMap,
    name: str,
    role: Role,
    case: CaseKey | None,
    state: State | None = None,
    is_safe: bool = True,
    **facts: Any,
) -> LayerData:
    """Labels that the user may edit. `facts` go into the layer's tag."""
    document = Document(labels, (case or CaseKey("", "")).convention, state, is_safe)
    outlined = role in (Role.TRUTH, Role.BRAIN)
    tag = Tag(role, case, labels.grid, labels.path, document=document, outlined=outlined, **facts)
    legend = tissue_legend(document.convention, role)
    return labels_layer(document.labels, name, tag, legend, opacity=1 if outlined else OPACITY)


def tissue_legend(convention: Convention | None, role: Role) -> Legend:
    if role is Role.BRAIN:
        return {1: ("brain", PINK)}
    if convention is None:
        return dict.fromkeys(range(1, 5), ("unknown", TRUTH_COLOR)) if role is Role.TRUTH else {}
    if role is Role.TRUTH and len(convention.tissues) == 1:  # or it would look like the result
        return {value: (tissue.title, TRUTH_COLOR) for value, tissue in convention.tissues.items()}
    return drawing.tissue_legend(convention)


def appearance(legend: Legend) -> dict[str, Any]:
    """Each label's colour, and its name for when the mouse is over it."""
    if not legend:
        return {}
    colors = {value: color for value, (_, color) in legend.items()}
    tissues = ["background", *(tissue for tissue, _ in legend.values())]
    # napari's DirectLabelColormap compiles a kernel on the GUI thread, for over a second.
    cycle = (colors.get(value, PINK) for value in range(1, max(*legend, _LEAST_COLORS) + 1))
    return {
        "colormap": CyclicLabelColormap(colors=["transparent", *cycle]),
        "features": {"index": [0, *legend], "tissue": tissues},
    }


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
