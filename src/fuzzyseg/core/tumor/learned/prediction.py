"""What the two tumour networks make of a brain."""

from dataclasses import dataclass

import numpy as np

from fuzzyseg.core.arrays import Array, Box
from fuzzyseg.core.imaging import bounding_box, components, resize
from fuzzyseg.core.network.brain import StandardBrain
from fuzzyseg.core.network.model import Model
from fuzzyseg.core.network.odds import ABSENT, logit
from fuzzyseg.core.progress import report
from fuzzyseg.core.tissues import REGIONS

_FAINT, _WORTH_OUTLINING = logit(0.1), logit(0.25)  # a candidate's extent, and its surest voxel
_MARGIN, _LEAST_SIDE = 6, 48  # voxels of the outliner
_SURE = 5.0  # log odds; beyond this, neither network can outvote the other by being surer still
FINDER_SHARE = {"WT": 0.25, "TC": 0.1, "ET": 0.1}  # of the vote; the outliner has the rest


@dataclass(frozen=True, eq=False)
class Prediction:
    """Log odds by region, on the voxels of a StandardBrain."""

    odds: dict[str, Array]  # ABSENT far from anything that the finder saw
    looks: list[Array]  # the first region as each look saw it, as masks
    known: Array | None = None  # its highest log odds at this visit or at a neighbouring one


def find(model: Model, brain: StandardBrain) -> dict[str, Array]:
    """The finder's log odds from each of two looks."""
    signature = model.signatures["finder"]
    channels = brain.coarse_channels(signature.step)
    looks = model.run("finder", channels, np.array([brain.has_skull]))
    return dict(zip(signature.gives, looks.swapaxes(0, 1), strict=True))


def predict(
    model: Model,
    brain: StandardBrain,
    found: dict[str, Array],
    regions: tuple[str, ...],
    expected: Array | None = None,
) -> Prediction:
    """Outline `regions` where the finder saw the first, or where the log odds `expected` say."""
    shape, found = brain.mask.shape, {name: looks.mean(axis=0) for name, looks in found.items()}
    odds = {name: np.full(shape, ABSENT, np.float32) for name in regions}
    looks = [np.zeros(shape, bool) for _ in range(3)]
    boxes = _candidate_boxes(found[regions[0]] if expected is None else expected, shape)
    for number, box in enumerate(boxes):
        report("Outlining", 0.3 + 0.6 * number / len(boxes))
        fine = outline(model, brain, box)
        for name in regions:
            coarse = resize(found[name].clip(-_SURE, _SURE), shape, box)
            own = fine.get(name, (coarse, coarse))
            mean = (own[0] + own[1]).clip(-2 * _SURE, 2 * _SURE) / 2
            odds[name][box] = mean + FINDER_SHARE[name] * (coarse - mean)
            if name == regions[0]:
                for mask, look in zip(looks, (coarse, *own), strict=True):
                    mask[box] = look > 0
    return Prediction(odds, looks)


def outline(model: Model, brain: StandardBrain, box: Box) -> dict[str, Array]:
    """The outliner's log odds in a box, from each of two looks."""
    if (signature := model.signatures.get("outliner")) is None:
        return {}
    wider = widened(box, signature.multiple)
    context = np.array([brain.has_skull, *[0] * (len(signature.context) - 1)])
    looks = model.run("outliner", brain.channels(wider), context)
    return dict(zip(REGIONS, looks[:, :, *within(box, wider)].swapaxes(0, 1), strict=True))


def widened(box: Box, multiple: int) -> Box:
    """A box round this one that the outliner takes. It may reach past the image."""
    sides = [part.stop - part.start for part in box]
    spare = [max(-side % multiple, _LEAST_SIDE - side) for side in sides]
    return tuple(
        slice(part.start - more // 2, part.stop + more - more // 2)
        for part, more in zip(box, spare, strict=True)
    )


def scaled(box: Box, old: tuple[int, ...], new: tuple[int, ...]) -> Box:
    """The box that covers the same part of an image, once that has been resized."""
    return tuple(
        slice(part.start * after // before, -(-part.stop * after // before))
        for part, before, after in zip(box, old, new, strict=True)
    )


def within(inner: Box, outer: Box) -> Box:
    """`inner`, counted from the corner of `outer`."""
    return tuple(
        slice(a.start - b.start, a.stop - b.start) for a, b in zip(inner, outer, strict=True)
    )


def _candidate_boxes(odds: Array, shape: tuple[int, ...]) -> list[Box]:
    """Boxes of the finer `shape` round all that may be a lesion. None overlaps another."""
    labels, _ = components(odds > _FAINT)
    scale, corners = np.divide(shape, odds.shape), list[Array]()
    for number in np.unique(labels[odds > _WORTH_OUTLINING]):
        box = bounding_box(labels == number)
        own = np.array([(part.start, part.stop) for part in box]).T * scale
        own = np.rint(own + np.array([[-_MARGIN], [_MARGIN]])).astype(int).clip(0, shape)
        while touching := [n for n, c in enumerate(corners) if _overlap(c, own)]:
            other = corners.pop(touching[0])
            own = np.array([np.minimum(own[0], other[0]), np.maximum(own[1], other[1])])
        corners.append(own)
    return [tuple(map(slice, *each.tolist())) for each in corners]


def _overlap(first: Array, second: Array) -> bool:
    return bool((first[0] < second[1]).all() and (second[0] < first[1]).all())
