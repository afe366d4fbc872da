"""Hints through a network, which sees the present labels and the marks in a box round the last."""

from collections.abc import Sequence

import numpy as np

from fuzzyseg.core.arrays import Array, Box, Mask
from fuzzyseg.core.imaging import block_sums, components, dilate, distance_to, joined, resize
from fuzzyseg.core.network.prompts import Mark, prompt_maps
from fuzzyseg.core.tumor.hints import Canvas, Prompt
from fuzzyseg.core.tumor.learned.prediction import scaled, widened, within

_REACHES = (32, 56)  # voxels of the network round a prompt; the second if the first is too tight
_OBEYED = 1.5  # log odds that the marked voxels are given at least
_PUSH_WIDTH = 8.0  # voxels over which that fades
_CUT_OFF = 30  # voxels of a change at the box's edge, beyond which it is computed again
_CRUMB = 0.15  # of what was removed
_RIM = 0.5  # how firmly the outside of a lasso is marked


def prompted(
    canvas: Canvas, levels: Array, regions: Sequence[str], prompts: Sequence[Prompt]
) -> tuple[Box, Array]:
    """A box round the last prompt, and the new levels in it.

    A voxel's level is the number of `regions` that it lies in. All is on the canvas's scan voxels.
    """
    for reach in _REACHES:
        box = _box_round(canvas, prompts[-1], reach)
        own = scaled(box, canvas.shape, levels.shape)
        odds = _odds(canvas, levels, regions, prompts, box, own)
        new = _accepted(levels[own], odds, canvas.allowed[own], prompts[-1].within(own), regions)
        if not _is_cut_off(new != levels[own], own, levels.shape):
            break
    return own, new


def _box_round(canvas: Canvas, prompt: Prompt, reach: int) -> Box:
    """On the network's voxels. It is moved inside the image, and not cut, where it can be."""
    if len(canvas.shape) == 2:
        return tuple(slice(0, side) for side in canvas.shape)
    places = _on_network(canvas, np.vstack([prompt.voxels, prompt.rim]))
    low, high = places.min(axis=0), places.max(axis=0)
    sides = np.minimum(np.maximum(high - low + reach, 2 * reach), canvas.shape)
    start = ((low + high + 1 - sides) // 2).clip(0, canvas.shape - sides)
    return tuple(map(slice, start.tolist(), (start + sides).tolist()))


def _odds(
    canvas: Canvas,
    levels: Array,
    regions: Sequence[str],
    prompts: Sequence[Prompt],
    box: Box,
    own: Box,
) -> Array:
    """The log odds of each region on the scan's voxels, with the last prompt made to hold."""
    wider, outputs = widened(box, canvas.multiple), [canvas.regions.index(each) for each in regions]
    inner, sides = within(box, wider), tuple(part.stop - part.start for part in wider)
    halves, corner = tuple(side // 2 for side in sides), [part.start for part in wider]
    labels = np.zeros((len(canvas.regions), *halves), np.float32)
    for level, output in enumerate(outputs):
        inside = np.zeros(sides, np.float32)
        inside[inner] = (
            resize((levels > level).view(np.uint8), canvas.shape, box)
            if levels.shape != canvas.shape
            else levels[box] > level
        )
        labels[output] = block_sums(inside, (2,) * len(sides)) * (2 / 2 ** len(sides)) - 1
    marks = []
    for prompt in prompts:
        says = np.zeros(len(canvas.regions), np.float32)
        says[outputs] = [prompt.says[name] for name in regions]
        innermost = np.flatnonzero(says > 0).max(initial=0)
        outside = (
            -_RIM
            * (np.arange(len(says)) >= innermost)
            * labels.any(axis=tuple(range(1, labels.ndim)))
        )
        for voxels, meaning in ((prompt.voxels, says), (prompt.rim, outside)):
            if (where := _marked((_on_network(canvas, voxels) - corner) // 2, halves)).any():
                marks.append(Mark(where, meaning))
    odds = canvas.run(wider, prompt_maps(labels, marks))[outputs][:, *inner]
    last = _marked(
        _on_network(canvas, prompts[-1].voxels) - [part.start for part in box], odds.shape[1:]
    )
    for each, name in zip(odds, regions, strict=True):
        sign = prompts[-1].says[name]
        if sign and (lacking := _OBEYED - np.median(sign * each[last])) > 0:
            away = distance_to(last, 3 * _PUSH_WIDTH, (1,) * last.ndim)
            each += sign * lacking * np.exp(-np.square(away.clip(max=99) / _PUSH_WIDTH))
    if levels.shape == canvas.shape:
        return odds
    whole = np.full(canvas.shape, np.nan, np.float32)
    placed = []
    for each in odds:
        whole[box] = each
        placed.append(resize(whole, levels.shape, own))
    return np.stack(placed)


def _accepted(
    old: Array, odds: Array, allowed: Mask, prompt: Prompt, regions: Sequence[str]
) -> Array:
    """Of the network's new answer, only what goes the prompt's way and is joined to it."""
    inside = odds > 0
    for at in range(len(regions) - 2, 0, -1):
        inside[at] |= inside[at + 1]
    new = np.where(np.isnan(odds[0]), old, (inside & inside[0]).sum(axis=0, dtype=np.uint8))
    least, most = prompt.levels(regions)
    if old.any():  # mending a lesion, it brings in no tissue that is neither named nor there
        new = new.clip(max=max(most, old.max()))
    seeds = _marked(prompt.voxels, old.shape)
    new[seeds] = new[seeds].clip(least, most)
    helps = ((old < least) & (new > old) & (allowed | seeds)) | ((old > most) & (new < old))
    if least and old[seeds].all():  # it only renames a tissue, so the outline stays
        helps &= (old > 0) & (new > 0)
    new = np.where(joined(helps | seeds, seeds) & helps, new, old)
    if not most:
        new[_crumbs(new > 0, new != old)] = 0
    return new


def _crumbs(left: Mask, removed: Mask) -> Mask:
    """The pieces that a removal has cut off, if they are small beside it."""
    parts, sizes = components(left, diagonal=False)
    is_crumb = np.bincount(parts[dilate(removed, 1, (1,) * left.ndim)], minlength=len(sizes)) > 0
    is_crumb &= sizes < _CRUMB * np.count_nonzero(removed)
    for axis in range(left.ndim):  # a piece that leaves the box is larger than it looks
        is_crumb[parts.take([0, -1], axis)] = False
    return is_crumb[parts] & left


def _is_cut_off(change: Mask, box: Box, shape: tuple[int, ...]) -> bool:
    count = 0
    for axis, (part, side) in enumerate(zip(box, shape, strict=True)):
        faces = np.moveaxis(change, axis, 0)
        count += np.count_nonzero(faces[:2]) * (part.start > 0) + np.count_nonzero(faces[-2:]) * (
            part.stop < side
        )
    return count > _CUT_OFF


def _on_network(canvas: Canvas, voxels: Array) -> Array:
    return ((voxels + 0.5) * np.divide(canvas.shape, canvas.allowed.shape)).astype(int)


def _marked(voxels: Array, shape: tuple[int, ...]) -> Mask:
    mask = np.zeros(shape, bool)
    mask[tuple(voxels[((voxels >= 0) & (voxels < shape)).all(axis=1)].T)] = True
    return mask
