"""A brush that paints a ball, and only the voxels within a range of intensity."""

import numpy as np

from fuzzyseg.core.arrays import Array, Spacing
from fuzzyseg.core.imaging import dilate, quantiles
from fuzzyseg.core.settings import Settings, setting


class BallBrush(Settings):
    radius: float = setting(
        5.0, "Radius", "It reaches the slices above and below too.", low=0.5, high=50, unit="mm"
    )
    follow_stroke: bool = setting(
        True, "Range from the stroke", "Paint what is about as bright as the stroke's own voxels."
    )
    tolerance: float = setting(
        12.0,
        "Tolerance",
        "How far from their median, as a share of the image's whole range.",
        low=0,
        high=100,
        unit="%",
    )
    lowest: float = setting(0.0, "Lowest", "In the image's own units.", low=-1e6, high=1e6)
    highest: float = setting(1e6, "Highest", "In the image's own units.", low=-1e6, high=1e6)
    protect: bool = setting(
        False,
        "Protect other tissues",
        "Paint only where there is no label, and erase only the tissue on which the stroke begins.",
    )

    def inactive(self) -> set[str]:
        return {"lowest", "highest"} if self.follow_stroke else {"tolerance"}

    def painted(
        self, labels: Array, image: Array, stroke: Array, label: int, spacing: Spacing
    ) -> Array:
        """A copy of the labels, after a stroke through these (n, axes) voxels."""
        reach = np.ceil(self.radius / np.array(spacing)).astype(int)
        corner = (stroke.min(axis=0) - reach).clip(0)
        box = tuple(map(slice, corner.tolist(), (stroke.max(axis=0) + reach + 1).tolist()))
        touched = np.zeros(labels[box].shape, bool)
        touched[tuple((stroke - corner).T)] = True
        low, high = self._range(image, image[box][touched])
        area = dilate(touched, self.radius, spacing) & (image[box] >= low) & (image[box] <= high)
        if self.protect:
            area &= labels[box] == (0 if label else labels[tuple(stroke[0])])
        labels = labels.copy()
        labels[box][area] = label
        return labels

    def _range(self, image: Array, under: Array) -> tuple[float, float]:
        if not self.follow_stroke:
            return self.lowest, self.highest
        sample = image.reshape(-1)[:: (image.size // 100_000) | 1]
        darkest, brightest = map(float, quantiles(sample[np.isfinite(sample)], (0.001, 0.9995)))
        middle, width = float(np.median(under)), self.tolerance / 100 * (brightest - darkest)
        return middle - width, middle + width
