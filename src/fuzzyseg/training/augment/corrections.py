"""A simulated user, who marks the errors in some labels with clicks, scribbles and lassos."""

from collections.abc import Callable

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.imaging import components
from fuzzyseg.core.network.prompts import Mark, nearness, prompt_maps
from fuzzyseg.core.tissues import REGIONS
from fuzzyseg.training.augment.fields import Random, blur, ramp, waves
from fuzzyseg.training.augment.patches import Patch

_EMPHASIS = 2.0  # added for each unit of nearness to a mark


def simulate_prompts(
    patch: Patch, regions: tuple[str, ...], predict: Callable[[Tensor | None], Tensor], rng: Random
) -> Tensor:
    """The prompt maps for a patch, whose truth may be changed to one that only they can tell.

    `regions` run from the widest inwards, and `predict` gives the network's labels for prompts.
    """
    known = np.array([name in patch.masks for name in regions], np.float32)
    truth = torch.stack([patch.masks.get(name, 0 * patch.tumor) for name in regions])
    luck = rng.random()
    if luck < 0.45:
        labels = predict(None)
    elif luck < 0.53:
        labels = _thresholded(truth, patch, rng)
    elif luck < 0.87:
        labels = _altered(truth, patch, rng) if rng.random() < 0.6 else truth
    else:
        labels = 0 * truth
    if labels is truth or rng.random() < 0.3:
        truth = _altered(truth, patch, rng)
        patch.masks |= {n: mask for n, mask in zip(regions, truth, strict=True) if n in patch.masks}

    wanted, marks = _halved(truth) > 0.5, list[Mark]()
    while True:
        present = _halved(labels)
        wrong = ((present > 0.5) != wanted)[known > 0].any(axis=0)
        marks += _marks_on(wrong, wanted, known, rng)
        maps = prompt_maps((2 * present - 1) * known[:, None, None, None], marks)
        prompts = torch.from_numpy(maps).to(truth.device)
        if luck >= 0.45 or rng.random() < 0.7:
            break
        labels = predict(prompts)  # another round, on the errors that the marks did not mend
    if marks:
        near = torch.from_numpy(nearness(np.any([each.where for each in marks], axis=0)))
        near = functional.interpolate(near[None, None].to(truth.device), truth.shape[1:])[0, 0]
        patch.emphasize(1 + _EMPHASIS * near)
    return prompts


def _halved(maps: Tensor) -> Array:
    block = [min(side, 2) for side in maps.shape[1:]]
    return functional.avg_pool3d(maps, block).cpu().numpy()


def _altered(truth: Tensor, patch: Patch, rng: Random) -> Tensor:
    """As another rater might have it: a wider or tighter edge, or another tissue in one place."""
    image = list(patch.images.values())[rng.integers(len(patch.images))]
    soft = blur(truth[0], 4 / patch.step)
    if len(truth) > 1 and set(REGIONS) <= set(patch.masks) and (luck := rng.random()) < 0.6:
        if luck < 0.2 and "t1ce" in patch.images:
            return _with_another_rim(truth, patch, rng)
        return _with_another_core(truth, soft, patch, rng)
    chosen = int((soft.clamp(max=0.3) * torch.rand_like(soft) + 0.01 * image.abs()).argmax())
    if rng.random() < 0.25:  # anywhere, as a lesion that is no glioma may be
        chosen = int((image.abs() * torch.rand_like(image)).argmax())
    seed = np.unravel_index(chosen, image.shape)
    z, y, x = patch.cut.offsets(np.eye(3) * patch.step, np.zeros(3))
    distance = ((z - z[seed]) ** 2 + (y - y[seed]) ** 2 + (x - x[seed]) ** 2).sqrt()
    blob = rng.uniform(6, 25) - distance + 3 * waves(image, 12 / patch.step)
    if rng.random() < 0.4:
        region = rng.integers(min(len(truth), 2))
        moved = blur(truth[region], 3 / patch.step) + rng.uniform(-0.42, 0.42) * ramp(blob / 8)
        inside = ramp(10 * (moved - 0.5))
        changed = [
            inside if n == region else each.maximum(inside) if n < region else each.minimum(inside)
            for n, each in enumerate(truth)
        ]
        return truth.lerp(torch.stack(changed), ramp(blob / 8))
    smooth = blur(image, 1 / patch.step)
    alike = (smooth - smooth[seed]).abs() < rng.uniform(0.3, 1) * (0.3 + smooth.std())
    labels, _ = components((alike & (blob > 0)).cpu().numpy(), diagonal=False)
    joined = torch.from_numpy((labels == labels[seed]) & (labels > 0)).to(truth)
    share = ramp(6 * (blur(joined, 1 / patch.step) - 0.4))
    tissue = torch.arange(len(truth), device=truth.device) < int(rng.integers(len(truth) + 1))
    return truth.lerp(tissue.to(truth)[:, None, None, None], share)


def _thresholded(truth: Tensor, patch: Patch, rng: Random) -> Tensor:
    """As clustering would have it: all that is about as bright as the tumour."""
    image = blur(next(iter(patch.images.values())), rng.uniform(1, 2.5) / patch.step)
    level = (image * truth[0]).sum() / (truth[0].sum() + 1) * rng.uniform(0.35, 1)
    bright = (image > level.clamp(min=0.4)).to(truth)
    return torch.cat([bright[None], truth[1:] * bright])


def _with_another_core(truth: Tensor, soft: Tensor, patch: Patch, rng: Random) -> Tensor:
    """Raters differ most on tumour that does not enhance: all of it is core, or none of it."""
    whole, core, enhancing = truth
    if (core - enhancing).sum() > rng.uniform(0, 0.3) * whole.sum():
        enclosed = ramp(10 * (blur(enhancing, 3 / patch.step) - rng.uniform(0.2, 0.6)))
        return torch.stack([whole, core * enclosed.maximum(enhancing), enhancing])
    depth = soft + 0.06 * waves(soft, 20 / patch.step) - rng.uniform(0.4, 0.9)
    return torch.stack([whole, core.maximum(whole * ramp(20 * depth)), enhancing])


def _with_another_rim(truth: Tensor, patch: Patch, rng: Random) -> Tensor:
    """Raters also differ on how bright a core must be to count as enhancing."""
    whole, core, enhancing = truth
    image = blur(patch.images["t1ce"], 0.7 / patch.step)
    excess = image - (image * enhancing).sum() / (enhancing.sum() + 1)
    if rng.random() < 0.5:
        rim = enhancing.maximum(core * ramp(6 * (excess + rng.uniform(0.4, 1.2))))
    else:
        rim = enhancing * ramp(6 * (excess - rng.uniform(-0.4, 1.2)))
    return torch.stack([whole, core, rim])


def _marks_on(wrong: Mask, wanted: Mask, known: Array, rng: Random) -> list[Mark]:
    """A few marks, most of them at the deepest error that is left."""
    marks, kinds = [], (wanted * known[:, None, None, None]).sum(axis=0)
    depth = np.zeros(wrong.shape)
    for kind in np.unique(kinds[wrong]):
        depth += ndimage.gaussian_filter((own := wrong & (kinds == kind)) * 1.0, 1.2) * own
    for _ in range(rng.choice([1, 1, 2, 3, 5])):
        if not depth.any():
            break
        noisy = depth * rng.uniform(rng.choice([0.3, 0.9]), 1, depth.shape)
        point = tuple(map(int, np.unravel_index(noisy.argmax(), depth.shape)))
        says = (2.0 * np.array([each[point] for each in wanted]) - 1) * known
        if says[0] > 0 and rng.random() < 0.2:
            says[1:] = 0  # "tumour", with no tissue named
        marks += _drawn(point, wrong & (kinds == kinds[point]), wanted, says, rng)
        depth *= nearness(marks[-1].where) < 0.3
    return marks


def _drawn(
    point: tuple[int, ...], error: Mask, wanted: Mask, says: Array, rng: Random
) -> list[Mark]:
    """A click on the error, or in one slice a scribble over it or a lasso round its region."""
    where, luck = np.zeros_like(error), rng.random()
    where[point] = True
    axis = rng.choice(3, p=(0.6, 0.2, 0.2)) if len(error) > 1 else 0
    plane = (slice(None),) * axis + (point[axis],)
    if luck < 0.2:
        rows, columns = np.indices(error[plane].shape) - np.delete(point, axis)[:, None, None]
        angle = rng.uniform(0, np.pi)
        along = rows * np.cos(angle) + columns * np.sin(angle)
        beside = columns * np.cos(angle) - rows * np.sin(angle) - rng.normal(0, 0.04) * along**2
        where[plane] |= error[plane] & (np.abs(beside) < 0.6) & (np.abs(along) < rng.uniform(3, 12))
    elif luck < 0.35 and says.max() > 0:
        region = rng.choice(np.flatnonzero(says > 0))
        parts, _ = ndimage.label(wanted[region][plane])
        inside = ndimage.binary_fill_holes(parts == parts[tuple(np.delete(point, axis))])
        loose = ndimage.binary_dilation(inside, iterations=rng.integers(1, 4))
        where[plane] |= ndimage.binary_erosion(inside)
        rim = np.zeros_like(where)
        rim[plane] = ndimage.binary_dilation(loose) & ~loose & ~wanted[region][plane]
        order = np.arange(len(says))
        return [Mark(rim, -0.5 * (order >= region)), Mark(where, says * (order <= region))]
    return [Mark(where, says)]
