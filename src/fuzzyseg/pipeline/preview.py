"""A quick look at what a clustering recipe will give on one slice."""

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.errors import InputError
from fuzzyseg.methods.clustered import select, tumor_clusters
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.pipeline.run import Pipeline


def preview_slice(pipeline: Pipeline, recipe: Recipe, axis: int, index: int) -> Array:
    """The 0/1 mask of one slice, or of the whole image if that is flat.

    The clusters are those of the whole volume (of a sample of it on several channels), so the
    preview shows the threshold that Run will use. Its clean-up sees this slice only.
    """
    if not recipe.row.has_clusters:
        raise InputError("Only the clustering methods have a slice preview.")
    task = pipeline.task(recipe)
    prepared = task.prepared
    if prepared.brain.ndim == 2:
        labels = pipeline.run(recipe).labels
        return labels if labels.ndim == 2 else labels.take(index, axis)

    others = [each for each in range(3) if each != axis]
    plane = np.zeros([prepared.shape[each] for each in others], np.uint8)
    within = index - prepared.box[axis].start
    if not 0 <= within < prepared.brain.shape[axis]:
        return plane
    samples = task.samples()
    if not samples.weights.size:
        samples = samples.coarse
    partition = task.settings.fit(samples, recipe.seed)

    at = (slice(None),) * axis + (within,)
    brain, where = prepared.brain[at], np.zeros_like(prepared.brain)
    where[at] = brain
    clusters = np.zeros(brain.shape, np.uint8)
    clusters[brain] = partition.assign(prepared.features(recipe.position_weight, where))
    chosen = select(clusters, tumor_clusters(task, partition))
    spacing = tuple(prepared.spacing[each] for each in others)
    plane[tuple(prepared.box[each] for each in others)] = recipe.cleanup.apply(
        chosen, brain, spacing
    )
    return plane
