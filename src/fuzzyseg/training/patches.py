"""Cutting turned, zoomed and warped patches out of the examples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.network.signature import SLOTS, TUMOR_STEP
from fuzzyseg.training.example import IMAGE_LEVELS, LABEL_LEVELS, Example
from fuzzyseg.training.randomness import chance, waves

_PLANES = ((0, 1, 2), (1, 0, 2), (2, 0, 1))  # the order of axes for axial, coronal and sagittal
_MOST_CENTERS = 2000


class Source:
    """An example on the training device, with the places where patches may be centred."""

    def __init__(self, example: Example, device: torch.device) -> None:
        self.example = example
        self.voxels = torch.from_numpy(example.voxels).to(device)
        self.in_brain = _some_voxels(example.brain)
        self.middle = self.in_brain.mean(axis=0)
        self.in_tumor = _some_voxels(example.regions.max(axis=0))
        self.in_core = _some_voxels(example.regions[1])
        self.enhances = bool(example.regions[2].any() or not example.known[0])


def _some_voxels(label: Array) -> Array:
    voxels = np.argwhere(label >= LABEL_LEVELS / 2)
    return voxels[:: len(voxels) // _MOST_CENTERS + 1].copy()


@dataclass(frozen=True)
class Cut:
    """Which patch to take. `frame` turns a step in the patch into one in the example."""

    source: Source
    center: Array
    frame: Array


@dataclass
class Patches:
    """Each is (samples, channels, depth, height, width), with sides of 1 where nothing varies."""

    images: Tensor  # one channel for each slot
    regions: Tensor
    brain: Tensor
    known: Tensor  # 1 for each region that is labelled
    position: Tensor  # mm from the brain's middle, to inferior, posterior and left


def volume_frame(rng: np.random.Generator, step: float) -> Array:
    """Mostly upright, but at times in any order of axes, as a bare array may be."""
    if rng.random() < 0.15:
        order = np.eye(3)[rng.permutation(3)] * rng.choice([-1, 1], 3)
    else:
        order = np.diag([1, 1, rng.choice([-1, 1])])
    turn = Rotation.from_rotvec(rng.normal(0, 0.2, 3) * (rng.random() < 0.8)).as_matrix()
    return turn @ order * step * np.exp(rng.uniform(-0.2, 0.2) + rng.normal(0, 0.06, 3))


def slice_frame(rng: np.random.Generator, source: Source) -> Array:
    """Any of the three planes of a volume, or the only one of a picture."""
    angle = rng.normal(0, 0.2) + (rng.random() < 0.1) * rng.integers(4) * np.pi / 2
    frame = Rotation.from_rotvec([angle, 0, 0]).as_matrix() * [0, 1, rng.choice([-1, 1])]
    frame *= np.exp(rng.uniform(-0.2, 0.2) + rng.normal(0, 0.06, 3))
    if source.example.is_picture:
        return frame
    plane = np.eye(3)[:, _PLANES[rng.choice(3, p=(0.5, 0.2, 0.3))]]
    return Rotation.from_rotvec(rng.normal(0, 0.1, 3)).as_matrix() @ plane @ frame * 0.8


def cut_patches(cuts: Sequence[Cut], shape: tuple[int, ...]) -> Patches:
    device = cuts[0].source.voxels.device

    def stacked(values: Sequence[object]) -> Tensor:
        return torch.from_numpy(np.array(values, np.float32)).to(device, non_blocking=True)

    def per_sample(values: Sequence[object]) -> Tensor:
        return stacked(values)[..., None, None, None]

    axes = [torch.arange(side, device=device) - (side - 1) / 2 for side in shape]
    steps = torch.stack(torch.meshgrid(*axes, indexing="ij")).expand(len(cuts), -1, -1, -1, -1)
    steps = steps + 1.3 * chance(steps, 0.6) * waves(steps, 18, 3)
    places = torch.einsum("bij,bjzyx->bizyx", stacked([cut.frame for cut in cuts]), steps)
    places = places + per_sample([cut.center for cut in cuts])
    sides = per_sample([cut.source.voxels.shape[1:] for cut in cuts])
    grids = ((2 * places + 1) / sides - 1).flip(1).movedim(1, -1)

    values = places.new_zeros((len(cuts), len(SLOTS) + 4, *shape))
    for patch, cut, grid in zip(values, cuts, grids, strict=True):
        voxels, sequences = cut.source.voxels[None].float(), cut.source.example.sequences
        sampled = functional.grid_sample(voxels, grid[None], align_corners=False)[0]
        for name, image in zip(sequences, sampled, strict=False):
            patch[SLOTS.index(name)] = image
        patch[-4:] = sampled[-4:]
    return Patches(
        values[:, :-4] / IMAGE_LEVELS,
        values[:, -4:-1] / LABEL_LEVELS,
        values[:, -1:] / LABEL_LEVELS,
        per_sample([cut.source.example.known for cut in cuts]),
        (places - per_sample([cut.source.middle for cut in cuts])) * TUMOR_STEP,
    )
