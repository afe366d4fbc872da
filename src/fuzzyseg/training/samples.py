"""One random sample for each network: which case, which patch of it, and which changes."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.network.signature import NETWORKS
from fuzzyseg.core.sequences import SEQUENCES
from fuzzyseg.core.tissues import REGIONS
from fuzzyseg.training.augment import heads, lesions, scanners
from fuzzyseg.training.augment.corrections import simulate_prompts
from fuzzyseg.training.augment.fields import Random, blur, thickened
from fuzzyseg.training.augment.lesions import TUMOR_MASKS
from fuzzyseg.training.augment.patches import Cut, Patch, cut_patch, mirrored, somewhere_in, turned
from fuzzyseg.training.device import quick_precision
from fuzzyseg.training.example import Example, Stack, gaps_of

_WHOLE_BRAIN, _WHOLE_HEAD = (48, 64, 56), (56, 64, 56)
_SMALL_BOX = (48, 48, 48)
# Hints are answered in a small box, but telling core from oedema needs the whole lesion in view.
_BOXES = ((48, 64, 64), (64, 80, 80), (80, 64, 80), (64, 64, 48), (80, 80, 64))
_SLICES, _PICTURE_SIDE = (3, 128, 128), 160
_PLANES = ((0, 1, 2), (1, 0, 2), (2, 0, 1))  # the order of axes for axial, coronal and sagittal
_PHANTOMS_SHARE = 0.12  # of the volumes drawn, however few the real ones are
_WORTH = {"flair": 1.5, "t2": 0.4, "t1ce": 1.2, "t1": 0.4}  # what each teaches about tumours


@dataclass(frozen=True)
class Sample:
    inputs: tuple[Tensor, ...]  # the images, and any context
    truth: dict[str, Tensor]  # for those of the network's outputs that are labelled
    emphasis: Tensor | None = None


@dataclass(frozen=True)
class Trainee:
    """The network, and how far its training has come."""

    network: nn.Module
    step: int
    is_early: bool  # while it is, small patches teach enough

    @torch.no_grad()
    def labels(self, images: Tensor, context: Tensor) -> Tensor:
        with quick_precision():
            return (self.network(images[None], context[None])[0] > 0).float()


class Pool:
    """Examples to draw from. A group of n volumes is drawn as often as √n would be."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.examples, sizes = examples, Counter(each.group for each in examples)
        # Pictures come in thousands, so their few small groups need more help.
        self._weights = [
            each.weight / sizes[each.group] ** (0.63 if each.is_picture else 0.5)
            for each in examples
        ]

    def draw(self, rng: Random, worth: Callable[[Example], float]) -> Example:
        weights = self.weights(worth)
        return self.examples[rng.choice(len(weights), p=weights / weights.sum())]

    def weights(self, worth: Callable[[Example], float]) -> Array:
        return np.multiply(self._weights, [worth(each) for each in self.examples])

    def donor(self, rng: Random, patch: Patch, enhancing: bool = False) -> Example | None:
        """A volume with a tumour, and with the sequences and regions that the patch has."""
        needed = {"WT"} | (set(REGIONS) & set(patch.masks) if "t1ce" in patch.images else set())

        def fits(each: Example) -> bool:
            return (
                not each.is_picture
                and ("ET" if enhancing else "WT") in each.head.places
                and set(patch.images) <= set(each.sequences)
                and needed <= set(each.head.mask_names)
            )

        return self.draw(rng, fits) if any(map(fits, self.examples)) else None


def with_phantoms(examples: Sequence[Example], phantoms: Sequence[Example]) -> list[Example]:
    """Add the phantoms, with a weight that lets them teach but not crowd the cases out."""
    real, made = (
        Pool(e).weights(partial(_worth, tumor_free=1)).sum() for e in (examples, phantoms)
    )
    weight = float(real / made) * _PHANTOMS_SHARE / (1 - _PHANTOMS_SHARE) or 1.0
    return [*examples, *(replace(each, weight=weight) for each in phantoms)]


def finder_sample(pool: Pool, rng: Random, _trainee: Trainee) -> Sample:
    host = pool.draw(rng, partial(_worth, tumor_free=1))
    step = NETWORKS["finder"].step
    frame = turned(rng, (0.08, 0.08, 0.15), 0.12) @ mirrored(rng, 0) * step / host.coarse.step
    if rng.random() < 0.08:  # a bare array may be upside down, or face backwards
        frame = frame * rng.choice([-1, 1], 3)
    center = host.coarse.middle + rng.normal(0, (2.5, 2, 0.7))
    cut = Cut(host.coarse, center, frame, _WHOLE_BRAIN)
    if not host.has_tumor and rng.random() < 0.4:  # as it is, since changes hide its look-alikes
        patch = _plain_patch(host, cut, step, rng)
        return _tumor_sample(patch, *_as_inputs(patch, patch.images, host.has_skull))
    patch = _brain_patch(host, cut, step, rng)
    if is_healed := host.has_tumor and "WT" in patch.masks and rng.random() < 0.1:
        lesions.heal(patch)
    for _ in range(rng.choice(3, p=(0.45, 0.55, 0) if is_healed else (0.62, 0.32, 0.06))):
        depth = (patch.brain - patch.tumor) * torch.rand_like(patch.brain)
        place = np.array(np.unravel_index(int(depth.argmax()), _WHOLE_BRAIN))
        _add_lesion(patch, pool, place + (np.divide(_WHOLE_BRAIN, 2) - place) * 0.15, rng)
    images, skull = _finished_brain(patch, host, rng)
    return _tumor_sample(patch, images, skull)


def outliner_sample(pool: Pool, rng: Random, trainee: Trainee) -> Sample:
    host = pool.draw(rng, partial(_worth, tumor_free=0.3))
    stack, shape = host.fine, _SMALL_BOX if trainee.is_early else _BOXES[trainee.step % len(_BOXES)]
    wanted = rng.choice(["TC", "WT", "brain"], p=(0.42, 0.44, 0.14))
    center = somewhere_in(stack, [wanted, *REGIONS, "brain"], rng) + rng.normal(0, 8, 3)
    center += (stack.middle - center) * (0.1 if host.has_tumor else 0.4)
    frame = mirrored(rng, 0.4)
    frame = turned(rng, 0.3, 0.25) @ frame if rng.random() < 0.5 else frame
    patch = _brain_patch(host, Cut(stack, center, frame, shape), stack.step, rng)
    if (wanted == "brain" or not host.has_tumor) and rng.random() < 0.6:
        _add_lesion(patch, pool, np.divide(shape, 2) + rng.uniform(-10, 10, 3), rng)
    if (is_prompted := rng.random() < 0.36) and rng.random() < 0.25:
        lesions.add_stranger(patch, np.divide(shape, 2) + rng.uniform(-16, 16, 3), rng)
    images, skull = _finished_brain(patch, host, rng)
    blank = skull.new_zeros((2 * len(REGIONS), *skull.shape[1:]))

    def context(prompts: Tensor | None) -> Tensor:
        return torch.cat([skull, blank if prompts is None else prompts])

    prompts = None
    if is_prompted:
        regions = tuple(REGIONS)
        prompts = simulate_prompts(
            patch, regions, lambda p: trainee.labels(images, context(p)), rng
        )
    return _tumor_sample(patch, images, context(prompts))


def anatomy_sample(pool: Pool, rng: Random, _trainee: Trainee) -> Sample:
    def worth(each: Example) -> float:
        return 0 if each.is_picture else 4 if "left" in each.head.mask_names else 1

    host = pool.draw(rng, worth)
    step, gives = NETWORKS["anatomy"].step, NETWORKS["anatomy"].gives
    frame = turned(rng, (0.1, 0.1, 0.2), 0.15) @ mirrored(rng, 0) * step / host.head.step
    if rng.random() < 0.1:
        frame = frame * rng.choice([-1, 1], 3)
    center = host.head.middle + rng.normal((12, 0, 0), (20, 10, 5)) / host.head.step
    push = heads.mass_effect(rng) if "left" in host.head.mask_names and rng.random() < 0.6 else None
    cut = Cut(host.head, center, frame, _WHOLE_HEAD, push)
    patch, image = _head_patch(pool, host, cut, step, gives, rng)
    if "left" in patch.masks and frame[2, 2] < 0:
        patch.masks["left"] = (patch.brain - patch.masks["left"]).clamp(min=0)
    seen = scanners.slab(patch, rng.uniform(45, 170), rng) if rng.random() < 0.25 else 1
    truth = {name: patch.masks[name] * seen for name in gives if name in patch.masks}
    emphasis = 1 + 4 * patch.tumor  # never cut a tumour
    if (left := patch.masks.get("left")) is not None:  # the midline's shift is measured
        emphasis += 16 * blur(left, 1) * blur(patch.brain - left, 1).clamp(min=0)
    return Sample(((image * seen)[None],), truth, emphasis)


def sequence_sample(pool: Pool, rng: Random, _trainee: Trainee) -> Sample:
    name = str(rng.choice(SEQUENCES, p=(0.17, 0.13, 0.35, 0.35)))
    host = pool.draw(rng, lambda each: (name in each.sequences) * len(each.sequences) ** 0.5)
    frame = turned(rng, (0.15, 0.05, 0.05), 0.15) @ mirrored(rng, 0) * (rng.uniform(12, 22), 1, 1)
    cut = Cut(host.fine, host.fine.middle + rng.normal(0, (12, 12, 4)), frame, _SLICES)
    patch = cut_patch(cut, host.fine.step, [name], ["brain"])
    size = rng.choice([1, rng.uniform(1, 2.5)])
    image = patch.images[name] * np.exp(rng.normal(0, 0.15))
    image = image + max(rng.uniform(-0.3, 0.4), 0) * torch.randn_like(image)
    image = thickened(image, (1, size, size)) * (patch.brain > 0.5)
    truth = {each: image.new_full((1, 1, 1), each == name) for each in SEQUENCES}
    return Sample((image[None],), truth)


def picture_sample(pool: Pool, rng: Random, trainee: Trainee) -> Sample:
    wants_picture = rng.random() < 0.76
    host = pool.draw(rng, lambda each: (each.is_picture == wants_picture) + 1e-9)
    stack, step = host.head, NETWORKS["picture"].step
    frame = _slice_frame(rng, host.is_picture) * step / stack.step
    center = stack.middle
    if not host.is_picture:  # slide the plane to a tumour, or to anywhere
        normal, center = frame[:, 0], center + np.array([12, 0, 0]) / stack.step
        wanted = ["TC", "WT", "brain"] if rng.random() < 0.6 else ["brain"]
        offset = somewhere_in(stack, wanted, rng) - center
        center = center + normal * (offset @ normal) / (normal @ normal)
    center = center + frame[:, 1:] @ rng.normal(0, 4, 2)
    cut = Cut(stack, center, frame, (1, _PICTURE_SIDE, _PICTURE_SIDE))
    patch, image = _head_patch(pool, host, cut, step, ["brain"], rng)
    image = scanners.exported(image, rng)
    blank = image.new_zeros((2, _PICTURE_SIDE // 2, _PICTURE_SIDE // 2))

    def predict(prompts: Tensor | None) -> Tensor:
        return trainee.labels(image, blank if prompts is None else prompts[:, 0])[:1, None]

    patch.images, prompts = {"head": image}, blank
    if rng.random() < 0.14:
        prompts = simulate_prompts(patch, ("WT",), predict, rng)[:, 0]
    truth = {"mass": patch.tumor[0]} | ({"brain": patch.brain[0]} if "brain" in patch.masks else {})
    return Sample((image, prompts), truth, None if patch.emphasis is None else patch.emphasis[0])


SAMPLERS = {
    "finder": finder_sample,
    "outliner": outliner_sample,
    "anatomy": anatomy_sample,
    "sequence": sequence_sample,
    "picture": picture_sample,
}


def _worth(example: Example, tumor_free: float) -> float:
    if example.is_picture:
        return 0
    return sum(_WORTH[name] for name in example.sequences) * (example.has_tumor or tumor_free)


def _some_sequences(own: tuple[str, ...], rng: Random) -> list[str]:
    """All, all but the first, the first alone, T1ce alone, or any subset."""
    subset = [name for name in own if rng.random() < 0.5]
    choices = (own, own[1:], own[:1], [name for name in own if name == "t1ce"], subset)
    return list(choices[rng.choice(5, p=(0.52, 0.15, 0.1, 0.06, 0.17))] or own)


def _plain_patch(host: Example, cut: Cut, step: float, rng: Random) -> Patch:
    """Some of the host's sequences, and the regions that they can tell."""
    sequences = _some_sequences(host.sequences, rng)
    wanted = ["brain", *TUMOR_MASKS]
    if "t1ce" not in sequences and "WT" in cut.stack.mask_names:
        wanted = ["brain", "WT"]  # nothing else can be told
    wanted += [name for name in map(gaps_of, sequences) if name in cut.stack.places]
    return cut_patch(cut, step, sequences, wanted)


def _brain_patch(host: Example, cut: Cut, step: float, rng: Random) -> Patch:
    """A plain patch, with its tumour changed."""
    patch = _plain_patch(host, cut, step, rng)
    if host.has_tumor and rng.random() < 0.25:
        lesions.vary_contrast(patch, rng)
    if (
        {"t1", "t1ce"} <= set(patch.images)
        and {"TC", "ET"} <= set(patch.masks)
        and (luck := rng.random()) < 0.25
    ):
        lesions.vary_enhancement(patch, rng, removed=luck < 0.07)
    if rng.random() < (0.12 if host.has_tumor else 0.3):
        lesions.add_white_matter_disease(patch, rng)
    if rng.random() < 0.1:
        place = np.divide(cut.shape, 2) + rng.normal(0, 18, 3) / step
        lesions.add_fluid(patch, place, rng)
    return patch


def _add_lesion(patch: Patch, pool: Pool, place: Array, rng: Random) -> None:
    """Only a lesion that enhances can be told for a tumour while it is small."""
    is_small = "t1ce" in patch.images and rng.random() < 0.75
    if is_small and rng.random() < 0.35:
        lesions.add_nodule(patch, place, rng)
    elif donor := pool.donor(rng, patch, enhancing=is_small):
        stack = donor.fine if patch.step < 2 else donor.coarse
        wanted = np.exp(rng.uniform(*np.log((0.3, 6) if is_small else (6, 60))))  # mL
        region = "TC" if is_small and rng.random() < 0.7 and "TC" in donor.head.places else "WT"
        lesions.graft(patch, stack, place, _shrinking(donor.head, region, wanted), rng)


def _shrinking(stack: Stack, region: str, milliliters: float) -> float:
    """How many times smaller a region must be made to have this volume; never under 1."""
    own = np.count_nonzero(stack.mask(region)) * stack.step**3 / 1000
    return max(own / milliliters, 1) ** (1 / 3)


def _finished_brain(patch: Patch, host: Example, rng: Random) -> tuple[Tensor, Tensor]:
    """The images as the tumour networks take them, and the map that says if there was a skull."""
    has_skull = host.has_skull or rng.random() < 0.1
    if has_skull and (not host.has_skull or rng.random() < 0.6):
        scanners.loosen_brain_mask(patch, host.has_skull, rng)
    scanners.rescan_brain(patch, rng)
    others = [name for name in patch.images if name != "flair"]
    if others and "flair" in patch.images and "WT" in patch.masks and rng.random() < 0.08:
        scanners.displace(patch, str(rng.choice(others)), rng)
    if rng.random() < 0.05:
        seen = scanners.slab(patch, rng.uniform(20, 120), rng)
        patch.masks = {name: mask * seen for name, mask in patch.masks.items()}
    images = dict(patch.images)
    if len(images) > 1 and rng.random() < 0.12:
        name = "t1ce" if "t1ce" in images and rng.random() < 0.4 else rng.choice(list(images))
        images[name] = images[name] * scanners.slab(patch, rng.uniform(30, 110), rng)
    return _as_inputs(patch, images, has_skull)


def _as_inputs(patch: Patch, images: dict[str, Tensor], has_skull: bool) -> tuple[Tensor, Tensor]:
    for name in images:
        if (gaps := patch.masks.get(gaps_of(name))) is not None:
            images = images | {name: images[name] * (1 - gaps)}
    stacked = torch.stack([images.get(name, 0 * patch.brain) for name in SEQUENCES]) * patch.brain
    return stacked, stacked.new_full((1, *(side // 2 for side in patch.cut.shape)), has_skull)


def _tumor_sample(patch: Patch, images: Tensor, context: Tensor) -> Sample:
    truth = {name: patch.masks[name] for name in TUMOR_MASKS if name in patch.masks}
    return Sample((images, context), truth, patch.emphasis)


def _slice_frame(rng: Random, is_picture: bool) -> Array:
    """Any of the three planes of a volume, or the only one of a picture."""
    frame = turned(rng, (0.15, 0, 0), 0.15) @ mirrored(rng, 0)
    if rng.random() < 0.05:
        frame = frame @ np.linalg.matrix_power([[1, 0, 0], [0, 0, -1], [0, 1, 0]], rng.integers(4))
    if is_picture:
        return frame
    return turned(rng, 0.1, 0) @ np.eye(3)[:, _PLANES[rng.choice(3, p=(0.6, 0.2, 0.2))]] @ frame


def _head_patch(
    pool: Pool, host: Example, cut: Cut, step: float, masks: Sequence[str], rng: Random
) -> tuple[Patch, Tensor]:
    """One sequence with what lies round the brain. Its "WT" is the tumour as that one shows it."""
    name = str(rng.choice(host.sequences))
    patch = cut_patch(cut, step, [name], [*masks, *REGIONS])
    if host.is_picture:
        return patch, scanners.rescan_head(patch.images[name], step, rng, strength=0.6)
    if host.has_skull and rng.random() < 0.6:
        name, image = heads.as_another_sequence(patch, name, rng)
        patch.images = {name: image}
    if "WT" in patch.masks and rng.random() < 0.3 and (donor := pool.donor(rng, patch)):
        place = np.unravel_index(
            int((patch.brain * torch.rand_like(patch.brain)).argmax()), cut.shape
        )
        lesions.graft(patch, donor.head, np.array(place), rng.uniform(1, 1.8), rng)
    enhancing = patch.masks.pop("ET", None)
    core = patch.masks.pop("TC", enhancing)
    if core is not None and (name in ("t1", "t1ce") or "WT" not in patch.masks):
        patch.masks["WT"] = core
    image, luck = patch.images[name], rng.random()
    if luck < 0.02:
        image = heads.not_a_head(patch, rng)
        patch.masks = {each: 0 * mask for each, mask in patch.masks.items()}
    elif luck < (0.3 if "left" in patch.masks else 0.08):  # stripped
        image = image * patch.brain
    elif not host.has_skull:
        if luck < 0.11:  # test objects have a brain with no pattern at all
            patch.images[name] = image + (1 - image) * (1 - patch.tumor)
        image = heads.with_generated_head(patch, name, rng)
    return patch, scanners.rescan_head(image, step, rng)
