"""What the panels of a comparison, or of one method's stages, show."""

from collections.abc import Sequence

import numpy as np

from fuzzyseg.core import colors
from fuzzyseg.core.arrays import Array
from fuzzyseg.core.conventions import BINARY, Convention
from fuzzyseg.core.errors import ConventionInDoubt
from fuzzyseg.core.evaluation.overlap import error_map
from fuzzyseg.core.imaging import bounding_box, paste
from fuzzyseg.core.words import FITTED
from fuzzyseg.figures.drawing import ERRORS, tissue_legend
from fuzzyseg.figures.sheet import Panel
from fuzzyseg.methods import METHODS
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.pipeline.run import Pipeline
from fuzzyseg.pipeline.scoring import Pair

_LONGEST_TITLE = 32  # letters


def comparison(
    scan_panel: Panel, truth: LabelMap | None, results: Sequence[LabelMap], errors: bool
) -> list[Panel]:
    """The scan, the truth, and each result with its Dice over the whole image."""
    image, panels = scan_panel.image, [scan_panel]
    if truth:
        panels.append(Panel("Ground truth", image, (truth.labels, tissue_legend(_shown(truth)))))
    for result in results:
        title = _title(result.name)
        if truth is None:
            panels.append(Panel(title, image, (result.labels, tissue_legend(_shown(result)))))
            continue
        pair = Pair(result, truth)
        dice = pair.dice()
        title += f"\nDice {'/'.join(dice) + ' ' if len(dice) > 1 else ''}"
        title += "/".join(f"{each:.2f}" for each in dice.values())
        predicted, true = pair.masks(pair.regions[0])
        note = f"{result.name}: Dice of the whole image. {pair.basis}"
        if errors:
            panels.append(Panel(title, image, (error_map(predicted, true), ERRORS), note=note))
        else:
            fill = (result.labels, tissue_legend(pair.predicted))
            outline = (true, "ground truth", colors.TRUTH_COLOR)
            panels.append(Panel(title, image, fill, [outline], note))
    return panels


def stages(scan_panel: Panel, pipeline: Pipeline, recipe: Recipe) -> list[Panel]:
    """Draw each step from the scan to the outline and its box, as the papers do."""
    image, steps, result = scan_panel.image, recipe.preprocessing, pipeline.run(recipe)
    panels = [scan_panel]

    def after(**changes: object) -> Array:
        prepared = pipeline.prepared(recipe.replace(preprocessing=steps.replace(**changes)))
        return prepared.uncrop(next(iter(prepared.images.values())) * prepared.brain)

    if steps.noise_variance:
        panels.append(Panel("Noisy", after(smoothing="none")))
    panels.append(Panel("Brain" if steps.smoothing == "none" else "Filtered", after()))
    if result.cluster_map:
        panels.append(Panel("Clusters", result.cluster_map()))
    else:
        panels.append(Panel("Membership", result.membership()))
    whole = result.convention.mask(result.labels)
    box = bounding_box(whole)
    filled = paste(np.ones_like(whole[box]), box, whole.shape)
    return [
        *panels,
        Panel("Mask", whole.view(np.uint8), (result.labels, tissue_legend(result.convention))),
        Panel("Outline", image, outlines=[(whole, "outline", colors.RED)]),
        Panel("Box", image, outlines=[(filled, "bounding box", colors.YELLOW)]),
    ]


def _title(name: str) -> str:
    """In words, and short enough for a panel. That a result was fitted is never cut off."""
    ending = FITTED * name.endswith(FITTED)
    name, room = name.removesuffix(FITTED), _LONGEST_TITLE - len(ending)
    name = METHODS[name].title if name in METHODS else name
    return (name if len(name) <= room else name[: room - 1] + "…") + ending


def _shown(labels: LabelMap) -> Convention:
    """Where the tissues are in doubt, all the labels are shown as one."""
    try:
        return labels.convention()
    except ConventionInDoubt:
        return BINARY
