"""Small pictures for the report and for choosing a series. They need no matplotlib."""

import io

from PIL.Image import Image

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.colors import TRUTH_COLOR
from fuzzyseg.core.conventions import BINARY, Convention
from fuzzyseg.figures.drawing import most_telling, render, tissue_legend
from fuzzyseg.pipeline.grid import Grid

_SIDE = 224  # pixels; a thousand of these fit in a page of 10 MB
_QUALITY = 72


def thumbnail(
    image: Array,
    grid: Grid,
    labels: Array | None = None,
    convention: Convention = BINARY,
    truth: Mask | None = None,
) -> bytes:
    """A JPEG of the slice with most tumour, which is axial unless the scan is a thin slab."""
    masks = [each != 0 for each in (truth, labels) if each is not None]
    extents = [
        side * step for side, step in zip(grid.shape, grid.spacing or grid.shape, strict=True)
    ]
    axis = extents.index(min(extents)) if min(extents) < max(extents) / 4 else 0
    cut = most_telling(grid, axis, [masks[0] | masks[-1]] if masks else []).framing(image)
    fill = None if labels is None else (labels, tissue_legend(convention))
    return jpeg(render(cut, image, _SIDE, fill, [] if truth is None else [(truth, TRUTH_COLOR)]))


def jpeg(picture: Image) -> bytes:
    content = io.BytesIO()
    picture.save(content, "JPEG", quality=_QUALITY, optimize=True)
    return content.getvalue()
