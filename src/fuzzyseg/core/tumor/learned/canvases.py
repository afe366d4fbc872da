"""The outliner and the picture network, each set up to take hints on one scan."""

import numpy as np

from fuzzyseg.core.arrays import Array, Box
from fuzzyseg.core.network.brain import StandardBrain
from fuzzyseg.core.network.heads import picture_input
from fuzzyseg.core.network.model import Model
from fuzzyseg.core.network.signature import shows_only_core
from fuzzyseg.core.preprocessing.layout import Layout
from fuzzyseg.core.preprocessing.prepared import Prepared
from fuzzyseg.core.tissues import REGIONS
from fuzzyseg.core.tumor.hints import Canvas


def volume_canvas(model: Model, prepared: Prepared, layout: Layout, brain: StandardBrain) -> Canvas:
    axes, signature = layout.axes, model.signatures["outliner"]

    def run(box: Box, prompts: Array) -> Array:
        prompts = prompts.transpose(0, *np.add(axes, 1))
        context = np.concatenate([np.full_like(prompts[:1], brain.has_skull), prompts])
        looks = model.run("outliner", brain.channels(tuple(box[axis] for axis in axes)), context)
        return looks.mean(axis=0).transpose(0, *np.argsort(axes) + 1)

    shape = tuple(brain.mask.shape[at] for at in np.argsort(axes))
    told = tuple(REGIONS) if "t1ce" in brain.images else ("WT",)
    plain = "TC" if shows_only_core(brain.images) else "WT"
    return Canvas(
        prepared.box, prepared.brain, shape, signature.multiple, tuple(REGIONS), told, plain, run
    )


def picture_canvas(model: Model, prepared: Prepared) -> Canvas:
    head, image = picture_input(model, next(iter(prepared.images.values())), prepared.spacing)

    def run(box: Box, prompts: Array) -> Array:
        margins = [
            (-part.start, part.stop - side) for part, side in zip(box, image.shape, strict=True)
        ]
        return model.run("picture", np.pad(image, margins)[np.newaxis], prompts).mean(axis=0)[:1]

    anywhere, multiple = np.ones_like(prepared.brain[head]), model.signatures["picture"].multiple
    return Canvas(head, anywhere, image.shape, multiple, ("WT",), ("WT",), "WT", run)
