"""Applying a hint by rules: whole tumour, core and enhancing part are mended in turn."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from fuzzyseg.core.arrays import Array, Box, Mask, Spacing
from fuzzyseg.core.conventions import Convention
from fuzzyseg.core.imaging import bounding_box, joined
from fuzzyseg.core.tissues import REGIONS, Tissue
from fuzzyseg.core.tumor.correction.blocks import Blocks
from fuzzyseg.core.tumor.correction.cavity import pool_at
from fuzzyseg.core.tumor.correction.enhancement import moved_enhancement
from fuzzyseg.core.tumor.correction.outline import Pin, Window, moved_outline
from fuzzyseg.core.tumor.correction.spread import ADDING, ADDING_EDEMA, REACH, REMOVING, Temper
from fuzzyseg.core.tumor.correction.tissues import relabel
from fuzzyseg.core.tumor.hints import Hint

_NEW_LESION = 0.5  # of the tumour; a hint that adds more has no tissues nearby to go by


class Corrector:
    """Corrects labels of one scan, in 2-D or 3-D. `split` gives the regions in an outline."""

    def __init__(
        self,
        sequences: Mapping[str, Array],
        t1ce: Array | None,
        brain: Mask,
        spacing: Spacing,
        split: Callable[[Mask], dict[str, Mask]],
    ) -> None:
        self._brain, self._spacing, self._t1ce = brain, spacing, t1ce
        self._blocks = Blocks.of([sequences[name] for name in sorted(sequences)], brain, spacing)
        self._split = split

    def apply(
        self, labels: Array, convention: Convention, hint: Hint, earlier: Sequence[Hint] = ()
    ) -> Array:
        """New labels. A hint that names a tissue needs a convention that can hold it."""
        hint.check_within(labels.shape)
        points = np.array(hint.points, np.intp).reshape(-1, labels.ndim)
        cavity = convention.value(Tissue.CAVITY)
        if cavity and points.size and not hint.says("WT"):
            labels = self._with_cavity_mended(labels, cavity, points, hint, earlier)
        under = labels[tuple(points.T)]
        regions = tuple(REGIONS) if hint.tissue else ("WT",)
        wrong = np.any([convention.mask(under, r) != hint.says(r) for r in regions], axis=0)
        if not wrong.any():
            return labels
        if hint.tissue and under.all():
            renamed = self._with_part_renamed(labels, convention, hint, points, earlier)
            if renamed is not None:
                return renamed
        cells = self._blocks.around(points[wrong], REACH)
        box, labels = self._blocks.voxels(cells), labels.copy()

        def pins(region: str) -> list[Pin]:
            said = ((each.says(region), each) for each in (*earlier, hint))
            return [(says, _local(each, box, labels)) for says, each in said if says is not None]

        before, (*held, own) = convention.mask(labels[box]), pins("WT")
        window = Window(self._blocks.within(cells), self._brain[box], self._spacing, _temper(hint))
        whole = moved_outline(window, before, own, held)
        if whole is not before:
            self._relabel(labels, box, whole, convention, hint)
        if hint.tissue:
            self._mend_tissues(labels[box], cells, convention, pins("TC"), pins("ET"), hint)
        return labels

    def _with_cavity_mended(
        self, labels: Array, cavity: int, points: Array, hint: Hint, earlier: Sequence[Hint]
    ) -> Array:
        """A cavity grows at the cost of any tumour there. "Not tumour" on one removes it."""
        cells = self._blocks.around(points, REACH)
        box, labels, adds = self._blocks.voxels(cells), labels.copy(), hint.tissue == "cavity"
        part, own = labels[box], _local(hint, box, labels)
        hinted = np.zeros(part.shape, bool)
        hinted[tuple(own.T)] = True
        if adds:
            pool = pool_at(self._blocks.within(cells), own, part.shape) & self._brain[box]
            change = joined(pool | hinted, hinted)
        else:
            change = joined(part == cavity, hinted)
        for each in earlier:
            if (each.tissue == "cavity") != adds:
                change[tuple(_local(each, box, labels).T)] = False
        part[change | hinted & ((part == cavity) != adds)] = cavity * adds
        return labels

    def _with_part_renamed(
        self,
        labels: Array,
        convention: Convention,
        hint: Hint,
        points: Array,
        earlier: Sequence[Hint],
    ) -> Array | None:
        """Where the method agrees with the hint, all of the misnamed part takes the tissue at once.

        None if it does not agree, or if an earlier hint has already shaped that part.
        """
        whole, where = convention.mask(labels), tuple(points.T)
        box = bounding_box(whole)
        hinted = np.zeros_like(whole)
        hinted[where] = True
        misnamed = np.isin(labels[box], labels[where])
        shaped = (_local(each, box, labels) for each in earlier if each.tissue)
        if self._t1ce is None or any(misnamed[tuple(each.T)].any() for each in shaped):
            return None
        suggested = convention.encode(self._split(whole))
        if any((convention.mask(suggested[where], r) != hint.says(r)).any() for r in ("TC", "ET")):
            return None
        value, renamed = suggested[where][0], labels.copy()
        renamed[box][joined(misnamed & (suggested[box] == value), hinted[box])] = value
        return renamed

    def _relabel(
        self, labels: Array, box: Box, whole: Mask, convention: Convention, hint: Hint
    ) -> None:
        added = whole & ~convention.mask(labels[box])
        t1ce = None if self._t1ce is None else self._t1ce[box]
        # Beside oedema, what is bright on T1ce is more often a vessel than tumour.
        judged_by = None if hint.tissue == "edema" else t1ce
        labels[box] = relabel(labels[box], whole, convention, judged_by, self._spacing)
        is_new = np.count_nonzero(added) > _NEW_LESION * np.count_nonzero(whole)
        if is_new and convention.has_tissues and t1ce is not None:
            labels[box][added] = convention.encode(self._split(convention.mask(labels)))[box][added]

    def _mend_tissues(
        self,
        labels: Array,
        cells: Box,
        convention: Convention,
        core_pins: list[Pin],
        enhancing_pins: list[Pin],
        hint: Hint,
    ) -> None:
        """In place, on the voxels of `cells`."""
        whole, core, enhancing = (convention.mask(labels, each) for each in REGIONS)
        blocks = self._blocks.within(cells)
        blocks = replace(blocks, brain=blocks.shrink(whole) > 0)  # the core stays in the tumour
        window = Window(blocks, whole, self._spacing, ADDING if hint.says("TC") else REMOVING)
        new_core = moved_outline(window, core, core_pins[-1], core_pins[:-1]) & whole
        t1ce = None if self._t1ce is None else self._t1ce[self._blocks.voxels(cells)]
        new_enhancing = moved_enhancement(
            t1ce, whole, core, new_core, enhancing, enhancing_pins, self._spacing
        )
        changed = (new_core != core) | (new_enhancing != enhancing)
        regions = {"WT": whole, "TC": new_core, "ET": new_enhancing}
        labels[changed] = convention.encode(regions)[changed]


def _temper(hint: Hint) -> Temper:
    return ADDING_EDEMA if hint.tissue == "edema" else ADDING if hint.tumor else REMOVING


def _local(hint: Hint, box: Box, labels: Array) -> Array:
    """Those of a hint's voxels that lie in a box, counted from its corner."""
    points = np.array(hint.points, np.intp).reshape(-1, labels.ndim) - [part.start for part in box]
    return points[((points >= 0) & (points < labels[box].shape)).all(axis=1)]
