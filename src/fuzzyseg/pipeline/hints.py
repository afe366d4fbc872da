"""Hints and splitting on one scan's own grid."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.conventions import Convention
from fuzzyseg.core.imaging import paste
from fuzzyseg.core.preprocessing.prepared import Prepared
from fuzzyseg.core.tissues import REGIONS, Tissue
from fuzzyseg.core.tumor.correction import Corrector
from fuzzyseg.core.tumor.hints import Guide, Hint
from fuzzyseg.pipeline.prepare import finite, working_axes
from fuzzyseg.pipeline.scan import Scan


class Mender:
    """Keeps nothing of the labels, so one serves every result of a scan."""

    def __init__(self, scan: Scan, prepared: Prepared, guide: Callable[[], Guide]) -> None:
        self._convention, self._shape = scan.convention, prepared.shape
        names = {*prepared.images, *({"t1ce"} & set(scan.sequences))}
        images = {
            name: finite(np.ascontiguousarray(scan.sequences[name])).reshape(prepared.shape)
            for name in names
        }
        brain = paste(prepared.brain, prepared.box, prepared.shape)
        self._corrector = Corrector(
            {name: images[name] for name in prepared.images},
            images.get("t1ce"),
            brain,
            prepared.spacing,
            guide if brain.ndim == 3 else None,
        )

    def prepare_for_tissues(self) -> None:
        self._corrector.prepare_for_tissues()

    def apply(
        self, labels: Array, convention: Convention, hint: Hint, earlier: Sequence[Hint]
    ) -> tuple[Array, Convention]:
        """An outline is split into tissues first, if the hint names one."""
        if hint.tissue == Tissue.CAVITY.value:
            target = convention.holding(Tissue.CAVITY, self._convention)
            labels, convention = convention.translate(labels, target), target
        elif hint.tissue and not convention.can_hold(Tissue(hint.tissue)):
            labels, convention = self.split(labels, convention)
        *held, own = (_fitted(each, labels.shape) for each in (*earlier, hint))
        mended = self._corrector.apply(labels.reshape(self._shape), convention, own, held)
        return mended.reshape(labels.shape), convention

    def split(self, labels: Array, convention: Convention) -> tuple[Array, Convention]:
        """The whole tumour in three tissues. What the labels say of enhancement is kept."""
        target = convention.holding(Tissue.EDEMA, self._convention)
        whole = convention.mask(labels)
        regions = self._corrector.split(whole.reshape(self._shape))
        regions = {name: mask.reshape(labels.shape) for name, mask in regions.items()}
        if target != convention:
            regions |= convention.masks(labels)
        split = target.encode({name: regions[name] for name in REGIONS if name in regions})
        return np.where(whole, split, convention.translate(labels, target)), target


def _fitted(hint: Hint, shape: tuple[int, ...]) -> Hint:
    """The hint, checked against the scan, in the axes that the methods work in."""
    hint.check_within(shape)
    axes = working_axes(shape)
    return replace(hint, points=tuple(tuple(point[axis] for axis in axes) for point in hint.points))
