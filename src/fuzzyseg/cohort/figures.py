"""The report's pictures, as data URIs."""

import base64
import io

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from PIL import Image
from skimage.segmentation import find_boundaries

from fuzzyseg.cohort.summary import ByCase
from fuzzyseg.core.arrays import Mask
from fuzzyseg.core.imaging import quantiles
from fuzzyseg.pipeline.prepare import finite
from fuzzyseg.pipeline.scan import Scan

TRUTH_COLOR, PREDICTION_COLOR = "#56b4e9", "#ff9f1c"
_OVERLAY_SIDE = 420


def box_plot(region: str, methods: dict[str, ByCase]) -> str:
    with rc_context({"text.parse_math": False}):  # a $ in a name is a $
        figure = Figure((4.6, 1.1 + 0.36 * len(methods)), layout="constrained")
        axes = figure.subplots()
        values = [list(by_case.values()) for by_case in methods.values()]
        axes.boxplot(
            values,
            tick_labels=[name[:28] for name in methods],
            orientation="horizontal",
            widths=0.6,
        )
        axes.set(xlim=(-0.02, 1.02), xlabel=f"{region} Dice")
        axes.invert_yaxis()
        axes.grid(axis="x", alpha=0.3)
        content = io.BytesIO()
        figure.savefig(content, format="png", dpi=160)
    return _data_uri(content)


def overlay(scan: Scan, prediction: Mask, truth: Mask) -> str:
    """Both outlines, on the axial slice where either covers most."""
    image, (height, width) = scan.sequences[scan.primary], truth.shape[-2:]
    if image.ndim == 3:
        index = int((prediction | truth).sum(axis=(1, 2)).argmax())
        image, prediction, truth = image[index], prediction[index], truth[index]
    extent = np.multiply((width, height), (scan.grid.spacing or (1, 1))[:-3:-1])
    size = tuple(np.maximum(np.rint(extent * _OVERLAY_SIDE / extent.max()), 1).astype(int).tolist())
    image = finite(image)
    low, high = quantiles(image, (0.001, 0.999))
    grey = ((image - low) * (255 / max(high - low, 1e-12))).clip(0, 255).astype(np.uint8)
    picture = Image.fromarray(grey).resize(size).convert("RGB")
    for mask, color in ((truth, TRUTH_COLOR), (prediction, PREDICTION_COLOR)):
        enlarged = np.asarray(Image.fromarray(mask).resize(size))
        picture.paste(color, mask=Image.fromarray(find_boundaries(enlarged)))
    content = io.BytesIO()
    picture.save(content, "PNG")
    return _data_uri(content)


def _data_uri(png: io.BytesIO) -> str:
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
