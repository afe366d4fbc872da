"""Hints and splitting on one scan's own grid."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.conventions import Convention
from fuzzyseg.core.imaging import bounding_box, joined, paste
from fuzzyseg.core.preprocessing.prepared import Prepared
from fuzzyseg.core.tissues import REGIONS, Tissue
from fuzzyseg.core.tumor.correction import Corrector
from fuzzyseg.core.tumor.hints import Canvas, Hint, Prompt, Splitter
from fuzzyseg.core.tumor.lasso import Lasso, lasso_of
from fuzzyseg.core.tumor.learned.prompting import prompted
from fuzzyseg.pipeline.prepare import finite, working_axes
from fuzzyseg.pipeline.scan import Scan

_MOSTLY = 0.9


class Mender:
    """Keeps nothing of the labels, so one serves every result of a scan.

    The `splitter` and the `canvas` are fetched when first needed. With no canvas, rules act.
    """

    def __init__(
        self,
        scan: Scan,
        prepared: Prepared,
        splitter: Callable[[], Splitter],
        canvas: Callable[[], Canvas | None],
    ) -> None:
        self._scan, self._prepared, self._shape = scan, prepared, prepared.shape
        self._shows_core = len(self._shape) == 3 and "t1ce" in scan.sequences
        self._splitter, self._canvas = cache(splitter), cache(canvas)

    def prepare(self, learned: bool) -> None:
        """Do the one-off work ahead, so that the first hint is as quick as any."""
        if learned and (canvas := self._canvas()):
            middle = np.array([canvas.allowed.shape]) // 2
            blank = Prompt(middle, middle[:0], {canvas.plain: -1})
            prompted(canvas, np.zeros(canvas.allowed.shape, np.uint8), [canvas.plain], [blank])
        else:
            self._rules  # noqa: B018
            if self._shows_core:
                self._splitter()

    def apply(
        self,
        labels: Array,
        convention: Convention,
        hints: Sequence[Hint],
        learned: bool,
        painted: Array | None = None,
    ) -> tuple[Array, Convention]:
        """Apply the last of `hints`. The others hold against it, as do the `painted` flat indices.

        An outline is split into tissues first, if the hint names one.
        """
        tissue = hints[-1].tissue and Tissue(hints[-1].tissue)
        if tissue is Tissue.CAVITY:
            target = convention.holding(Tissue.CAVITY, self._scan.convention)
            labels, convention = convention.translate(labels, target), target
        elif convention.keeps_plain(tissue, self._shows_core):
            hints = [*hints[:-1], replace(hints[-1], tissue=None)]
        elif tissue and not convention.can_hold(tissue):
            labels, convention = self.split(labels, convention)
        old = labels.reshape(self._shape)
        *earlier, (hint, lasso) = marked = [self._fitted(each, labels.shape) for each in hints]
        hints = [each for each, _ in earlier]
        # Round a lesion that is already there, a lasso asks for whatever is missing of it.
        completes = lasso and hint.tumor and not hint.tissue and _is_on_tumor(hint, old, convention)
        start = np.zeros_like(old) if completes else old
        new = self._through_network(start, convention, marked) if learned else None
        if new is None:
            new = self._rules.apply(start, convention, hint, hints)
        if completes:
            new = np.where(old, old, new)
        if new is not old:
            if lasso:
                np.copyto(new[lasso.plane], old[lasso.plane], where=~lasso.inside)
            held = [_undone(each, old, new, convention) for each in hints]
            held += [] if painted is None else [_strokes_beside(hint, old, painted)]
            for voxels in (np.setdiff1d(each, _flat(hint, old)) for each in held):
                new.put(voxels, old.take(voxels))
        return new.reshape(labels.shape), convention

    def split(self, labels: Array, convention: Convention) -> tuple[Array, Convention]:
        """The whole tumour in three tissues. What the labels say of enhancement is kept."""
        target = convention.holding(Tissue.EDEMA, self._scan.convention)
        whole = convention.mask(labels)
        regions = self._regions_inside(whole.reshape(self._shape))
        regions = {name: mask.reshape(labels.shape) for name, mask in regions.items()}
        if target != convention:
            regions |= convention.masks(labels)
        split = target.encode({name: regions[name] for name in REGIONS if name in regions})
        return np.where(whole, split, convention.translate(labels, target)), target

    def _regions_inside(self, whole: Mask) -> dict[str, Mask]:
        """Without T1ce, an outline has none inside it."""
        if not (self._shows_core and whole.any()):
            return {"WT": whole}
        box, split = self._splitter()
        inner = {name: paste(mask, box, whole.shape) for name, mask in split(whole[box]).items()}
        return {"WT": whole} | inner

    @cached_property
    def _rules(self) -> Corrector:
        scan, prepared = self._scan, self._prepared
        images = {
            name: finite(np.ascontiguousarray(scan.sequences[name])).reshape(prepared.shape)
            for name in {*prepared.images, *({"t1ce"} & set(scan.sequences))}
        }
        own, brain = (
            {name: images[name] for name in prepared.images},
            paste(prepared.brain, prepared.box, prepared.shape),
        )
        return Corrector(own, images.get("t1ce"), brain, prepared.spacing, self._regions_inside)

    def _fitted(self, hint: Hint, shape: tuple[int, ...]) -> tuple[Hint, Lasso | None]:
        """A hint with the voxels that it marks, in the axes that the methods work in."""
        hint.check_within(shape)
        voxels = np.array(hint.points, np.intp).reshape(-1, len(shape))[:, working_axes(shape)]
        lasso = lasso_of(voxels, self._shape, self._prepared.spacing) if hint.lasso else None
        if lasso and not hint.tumor:  # all that it holds must go
            inside = np.zeros(self._shape, bool)
            inside[lasso.plane] = lasso.inside
            voxels, lasso = np.argwhere(inside), lasso._replace(rim=voxels[:0])
        elif lasso:
            voxels = lasso.middle
        return replace(hint, points=tuple(map(tuple, voxels.tolist()))), lasso

    def _through_network(
        self, labels: Array, convention: Convention, marked: list[tuple[Hint, Lasso | None]]
    ) -> Array | None:
        """None where it cannot help: with cavities, outside the brain, or on tissue unseen."""
        (hint, lasso), voxels = marked[-1], np.array(marked[-1][0].points).reshape(-1, labels.ndim)
        is_cavity = convention.where(labels[tuple(voxels.T)], Tissue.CAVITY).any()
        if (
            hint.tissue == "cavity"
            or is_cavity
            or not voxels.size
            or not (canvas := self._canvas())
        ):
            return None
        own = convention.regions
        regions = (canvas.plain,) if own == ("WT",) else tuple(r for r in own if r in canvas.told)
        renamed = lasso and _is_on_tumor(hint, labels, convention)
        prompts = [
            Prompt.of(each, own_lasso, regions, bool(renamed and each is hint)).within(canvas.box)
            for each, own_lasso in marked
            if each.points
        ]
        if (
            not regions
            or (hint.tissue and len(regions) < len(own))
            or not canvas.holds(prompts[-1])
        ):
            return None
        part = labels[canvas.box]
        levels: Array = np.zeros(part.shape, np.uint8)
        for name in own[: len(regions)]:
            levels += convention.mask(part, name)
        least, most = prompts[-1].levels(regions)
        under = levels[tuple(prompts[-1].voxels.T)]
        if not lasso and least <= under.min() and under.max() <= most:
            return labels
        box, new = prompted(canvas, levels, regions, prompts)
        encoded = convention.encode({name: new > at for at, name in enumerate(own[: len(regions)])})
        labels = labels.copy()
        changed = (new != levels[box]) & ~convention.where(part[box], Tissue.CAVITY)
        np.copyto(labels[canvas.box][box], encoded, where=changed)
        return labels


def _flat(hint: Hint, labels: Array) -> Array:
    """The flat indices of a hint's voxels."""
    voxels = np.array(hint.points, np.intp).reshape(-1, labels.ndim)
    return np.asarray(np.ravel_multi_index(tuple(voxels.T), labels.shape))


def _is_on_tumor(hint: Hint, labels: Array, convention: Convention) -> bool:
    return bool(convention.mask(labels.take(_flat(hint, labels))).mean() > _MOSTLY)


def _undone(earlier: Hint, old: Array, new: Array, convention: Convention) -> Array:
    """The flat indices at which the old labels said what a hint did, and the new ones do not."""
    voxels = _flat(earlier, old)
    undone = np.zeros(len(voxels), bool)
    for region in {"WT", *convention.regions}:
        if (says := earlier.says(region)) is not None:
            was, now = (convention.mask(each.take(voxels), region) for each in (old, new))
            undone |= (was == says) & (now != says)
    return np.asarray(voxels[undone])


def _strokes_beside(hint: Hint, labels: Array, painted: Array) -> Array:
    """The flat indices that were painted, less any patch of one label that the hint lands on."""
    if not (hit := np.intersect1d(_flat(hint, labels), painted)).size:
        return painted
    strokes, seeds = np.zeros((2, *labels.shape), bool)
    strokes.put(painted, True)
    seeds.put(hit, True)
    box = bounding_box(strokes)
    strokes[box] &= ~joined(strokes[box] & np.isin(labels[box], labels.take(hit)), seeds[box])
    return np.flatnonzero(strokes)
