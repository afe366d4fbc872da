"""Which tissue the voxels that hints have added belong to."""

import numpy as np

from fuzzyseg.core.arrays import Array, Mask, Spacing
from fuzzyseg.core.conventions import Convention
from fuzzyseg.core.imaging import bounding_box, components, fill_holes, gaussian
from fuzzyseg.core.tissues import TUMOR_TISSUES, Tissue

_NOISE_BLUR = 0.8  # mm
_LEAST_ENHANCING = 100.0  # mm³; anything smaller is more likely a vessel


def relabel(
    labels: Array, whole: Mask, convention: Convention, t1ce: Array | None, spacing: Spacing
) -> Array:
    """`labels` cut or extended to `whole`.

    What is added is oedema, unless it is as bright on T1ce as the tumour's own enhancing part,
    or is enclosed by such tissue.
    """
    was_tumor = convention.mask(labels)
    result = np.where(was_tumor & ~whole, 0, labels).astype(labels.dtype)
    box = bounding_box(whole)
    before, added = labels[box], (whole & ~was_tumor)[box]
    result[box][added] = next(filter(None, map(convention.value, TUMOR_TISSUES)), 1)
    if t1ce is None or not convention.has_tissues or not added.any():
        return result
    rim, edema = (convention.where(before, each) for each in (Tissue.ENHANCING, Tissue.EDEMA))
    if not rim.any() or not edema.any():
        return result
    image = t1ce[box]
    level = (np.median(image[rim]) + np.median(image[edema])) / 2
    parts, sizes = components(added & (gaussian(image, _NOISE_BLUR, spacing) > level))
    enhancing = (sizes * np.prod(spacing) >= _LEAST_ENHANCING)[parts]
    result[box][added & fill_holes(enhancing | rim)] = convention.value(Tissue.CORE)
    result[box][enhancing] = convention.value(Tissue.ENHANCING)
    return result
