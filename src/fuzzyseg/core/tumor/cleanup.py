"""Morphological clean-up of a thresholded mask."""

from fuzzyseg.core.arrays import Mask, Spacing
from fuzzyseg.core.imaging import bounding_box, components, dilate, erode, fill_holes, paste
from fuzzyseg.core.settings import Settings, setting


class Cleanup(Settings):
    erosion: float = setting(
        2.0, "Erosion", "Shrink first, to cut off thin bright cortex.", low=0, high=20, unit="mm"
    )
    min_component: float = setting(
        30.0,
        "Smallest part",
        "Drop parts smaller than this share of the largest. 100 keeps only the largest.",
        low=0,
        high=100,
        unit="%",
    )
    dilation: float = setting(
        3.0,
        "Dilation",
        "Grow what is left. More than the erosion adds the faint margin that thresholds miss.",
        low=0,
        high=20,
        unit="mm",
    )
    fill_holes: bool = setting(True, "Fill holes", "Add what the mask encloses, such as necrosis.")

    def apply(self, mask: Mask, brain: Mask, spacing: Spacing) -> Mask:
        """Erode, drop small parts, dilate within `brain`, fill holes."""
        if self.erosion:
            mask = erode(mask, self.erosion, spacing)
        if self.min_component and mask.any():
            box = bounding_box(mask)
            labels, sizes = components(mask[box])
            kept = sizes >= sizes.max() * self.min_component / 100
            mask = paste(kept[labels], box, mask.shape)
        if self.dilation:
            mask = dilate(mask, self.dilation, spacing) & brain
        return fill_holes(mask) if self.fill_holes else mask


NO_CLEANUP = Cleanup(erosion=0, min_component=0, dilation=0, fill_holes=False)
