"""Cutting turned and zoomed patches out of the examples."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.tissues import REGIONS
from fuzzyseg.training.augment.fields import Random
from fuzzyseg.training.device import DEVICE
from fuzzyseg.training.example import Stack


@dataclass(frozen=True)
class Cut:
    """Which patch to take. `frame` turns a step in the patch into one in the stack."""

    stack: Stack
    center: Array
    frame: Array
    shape: tuple[int, ...]
    push: Callable[["Cut"], Tensor] | None = None  # mm by which each voxel has moved to the left

    def offsets(self, frame: Array, origin: Array) -> list[Tensor]:
        """Three volumes: `frame` times each voxel's place from the centre, plus `origin`."""
        z, y, x = (torch.arange(n, device=DEVICE) - (n - 1) / 2 for n in self.shape)
        return [
            (a * z[:, None, None] + b * y[:, None] + start) + c * x
            for (a, b, c), start in zip(frame.tolist(), origin.tolist(), strict=True)
        ]

    def position(self) -> list[Tensor]:
        """Millimetres from the brain's middle, towards inferior, posterior and left."""
        step = self.stack.step
        return self.offsets(self.frame * step, (self.center - self.stack.middle) * step)


@dataclass
class Patch:
    """A mask runs from 0 to 1, and a region that is not labelled has none."""

    images: dict[str, Tensor]
    masks: dict[str, Tensor]
    cut: Cut
    step: float  # mm
    emphasis: Tensor | None = None  # how much each voxel counts, if not all alike

    @property
    def brain(self) -> Tensor:
        return self.masks["brain"]

    @property
    def tumor(self) -> Tensor:
        """The widest region that is labelled."""
        return next(self.masks[name] for name in REGIONS if name in self.masks)

    def emphasize(self, factor: Tensor) -> None:
        self.emphasis = factor if self.emphasis is None else self.emphasis * factor


def cut_patch(cut: Cut, step: float, sequences: Iterable[str], masks: Iterable[str]) -> Patch:
    """Take these sequences, and those of these masks that the stack has."""
    stack, sequences = cut.stack, list(sequences)
    masks = [name for name in (*masks, "ignore") if name in stack.mask_names]
    filled = [name for name in masks if name in stack.places]
    is_plain = np.array_equal(np.abs(cut.frame).sum(0), [1] * 3) and not (cut.frame % 1).any()
    reach = np.abs(cut.frame) @ np.subtract(cut.shape, 1) / 2
    first = np.floor(cut.center - reach).astype(int)
    after = first + np.rint(2 * reach).astype(int) + (1 if is_plain else 3)
    sides = np.array(stack.mask_bits.shape)
    start = first.clip(0, sides - 1)
    stop = after.clip(start + 1, sides)
    box = tuple(map(slice, start, stop))
    parts = [stack.images[name][box] for name in sequences]
    parts += [stack.mask(name, box).view(np.uint8) for name in filled]
    voxels, (low, high) = torch.from_numpy(np.stack(parts)).to(DEVICE).float(), stack.limits
    voxels[: len(sequences)].mul_((high - low) / 255).add_(low)  # first, so that margins are 0
    if is_plain:
        margins = np.stack([start - first, after - stop], 1)[::-1].ravel().tolist()
        values = _reordered(functional.pad(voxels, margins), cut.frame)
    else:
        scale = 2 / (stop - start)
        places = cut.offsets(cut.frame * scale[:, None], (cut.center - start + 0.5) * scale - 1)
        if cut.push:
            places[2] = places[2] - cut.push(cut) * (scale[2] / stack.step)
        grid = torch.stack(places[::-1], -1)[None]
        values = functional.grid_sample(voxels[None], grid, align_corners=False)[0]
    images = values[: len(sequences)]
    labels = dict.fromkeys(masks, torch.zeros_like(values[0]))
    labels |= dict(zip(filled, values[len(sequences) :], strict=True))
    ignored = labels.pop("ignore", None)
    emphasis = None if ignored is None else 1 - ignored
    return Patch(dict(zip(sequences, images, strict=True)), labels, cut, step, emphasis)


def _reordered(voxels: Tensor, frame: Array) -> Tensor:
    """Swap and flip axes. No interpolation is needed, so the patch is as sharp as the scan."""
    flipped = [axis + 1 for axis in range(3) if frame[:, axis].sum() < 0]
    return voxels.permute(0, *(np.abs(frame).argmax(axis=0) + 1)).flip(flipped).contiguous()


def mirrored(rng: Random, any_order: float) -> Array:
    """Left and right swap half the time, and `any_order` of the time every axis may."""
    if rng.random() < any_order:
        return np.eye(3)[rng.permutation(3)] * rng.choice([-1, 1], 3)
    return np.diag([1.0, 1.0, rng.choice([-1, 1])])


def turned(rng: Random, radians: float | Sequence[float], zoom: float) -> Array:
    """A random turn and zoom, and a slight stretch."""
    turn = Rotation.from_rotvec(rng.normal(0, radians, 3)).as_matrix()
    return turn * np.exp(rng.uniform(-zoom, zoom) + rng.normal(0, 0.05, 3))


def somewhere_in(stack: Stack, names: Iterable[str], rng: Random) -> Array:
    """A voxel of the first of these masks that is not empty."""
    voxels = next(stack.places[name] for name in names if name in stack.places)
    return voxels[rng.integers(len(voxels))].astype(float)
