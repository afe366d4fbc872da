"""The `auto` method. Volumes and pictures each have a training-free finder and a network."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np

from fuzzyseg.core.arrays import Mask
from fuzzyseg.core.clustering import Clusterer, ClusterSettings
from fuzzyseg.core.imaging import bounding_box, paste, resize
from fuzzyseg.core.network.heads import picture_odds
from fuzzyseg.core.network.model import Model
from fuzzyseg.core.network.settings import NO_MODEL, ModelSettings
from fuzzyseg.core.preprocessing.steps import Preprocessing
from fuzzyseg.core.progress import quietly, report
from fuzzyseg.core.settings import Settings, setting
from fuzzyseg.core.tumor.cascade import CascadeSettings, find_tumor
from fuzzyseg.core.tumor.cascade.subdivide import Parts, subdivide
from fuzzyseg.core.tumor.cascade.survey import Survey, by_role, survey
from fuzzyseg.core.tumor.cleanup import NO_CLEANUP
from fuzzyseg.core.tumor.finding import Finding
from fuzzyseg.core.tumor.hints import Guide
from fuzzyseg.core.tumor.layout import Layout
from fuzzyseg.core.tumor.learned.picture import fit_to_picture
from fuzzyseg.core.tumor.learned.prediction import Prediction, predict
from fuzzyseg.core.tumor.learned.settings import JoinedSettings, LearnedSettings
from fuzzyseg.core.tumor.learned.tissues import split_tumor
from fuzzyseg.core.tumor.learned.volume import fit_to_volume
from fuzzyseg.core.tumor.picture import PictureSettings, find_mass
from fuzzyseg.methods.method import Method, Preset, Task
from fuzzyseg.methods.papers import CLUSTERING_METHODS

_TOO_THIN = "The slab is too thin for the network, so the training-free method was used."
_ROUND_OUTLINE = 10.0  # mm of tissue that an outline is split with
_SEEN = 0.3  # of an outline; if the network sees less of it as tumour, it has no say in the split


class AutoSettings(PictureSettings, JoinedSettings, ModelSettings):
    """One flat list, since that is how recipes and `--set` name them."""

    clustering: Literal[tuple(CLUSTERING_METHODS)] = setting(  # type: ignore[valid-type]
        "fcm", "Clustering step", "The method that separates tumour from its surroundings."
    )

    def clusterer(self, seed: int) -> Clusterer:
        settings = CLUSTERING_METHODS[self.clustering].settings()
        assert isinstance(settings, ClusterSettings)
        return settings.clusterer(seed)

    def part(self, kind: type[Settings]) -> tuple[object, ...]:
        """The values that decide one stage, whose answer is kept while they stay the same."""
        return tuple(getattr(self, name) for name in (*kind.model_fields, "clustering"))


def _unused_settings(settings: AutoSettings, ndim: int) -> set[str]:
    unused = set((PictureSettings if ndim == 3 else CascadeSettings).model_fields)
    if settings.model == NO_MODEL:
        return unused | set(LearnedSettings.model_fields)
    return unused | ({"bulk_extent"} if ndim == 3 else {"estimate_edema", "cascade_weight"})


def _segment(task: Task) -> Finding:
    find = _in_volume if task.prepared.brain.ndim == 3 else _in_picture
    return task.cache.get("finding", (task.prepared, task.settings, task.seed), lambda: find(task))


def _in_picture(task: Task) -> Finding:
    prepared, settings = task.prepared, task.settings
    model, cluster = settings.load_model(), settings.clusterer(task.seed)
    image, brain, spacing = next(iter(prepared.images.values())), prepared.brain, prepared.spacing
    found = find_mass(image, brain, spacing, settings, cluster)
    if model is None:
        return found
    odds = task.cache.get(
        "network", (prepared, model), lambda: picture_odds(model, image, spacing)[0]
    )
    return fit_to_picture(image, brain, spacing, odds, found.tumor, settings, cluster)


def _in_volume(task: Task) -> Finding:
    settings = task.settings
    model, cluster = settings.load_model(), settings.clusterer(task.seed)
    layout = _layout(task)
    images, brain, spacing = layout.images, layout.brain, layout.spacing
    if not layout.has_both_sides:
        settings = settings.replace(symmetry=0)
    if model is None or layout.is_slab:
        found = layout.restored(find_tumor(images, brain, spacing, settings, cluster))
        return replace(found, notes=(*found.notes, _TOO_THIN)) if model else found

    cascade, prediction = _first_look(task, layout, settings, model)
    assert prediction is not None
    return layout.restored(
        fit_to_volume(images, brain, spacing, prediction, cascade, settings, cluster)
    )


def _layout(task: Task) -> Layout:
    key = (task.prepared, task.settings.model != NO_MODEL)
    return task.cache.get("layout", key, lambda: Layout(*key))


def _first_look(
    task: Task, layout: Layout, settings: AutoSettings, model: Model | None
) -> tuple[Survey, Prediction | None]:
    images, brain, spacing = layout.images, layout.brain, layout.spacing
    report("Taking a first look", 0.1)
    cluster = quietly()(settings.clusterer(task.seed))
    cascade = task.cache.get(
        "survey",
        (layout, settings.part(CascadeSettings), task.seed),
        lambda: survey(by_role(images), brain, spacing, settings, cluster),
    )
    if model is None:
        return cascade, None
    report("Running the network", 0.25)
    return cascade, task.cache.get(
        "network",
        (task.prepared, model, settings.bias_degree, settings.symmetry),  # those decide the shading
        lambda: predict(model, images, brain, spacing, cascade.baseline),
    )


def _guide(task: Task) -> Guide:
    settings = task.settings
    layout = _layout(task)
    model = None if layout.is_slab else settings.load_model()
    cascade, prediction = _first_look(task, layout, settings, model)

    def split(outline: Mask) -> dict[str, Mask]:
        whole = layout.laid_out(outline)
        box = bounding_box(whole, [math.ceil(_ROUND_OUTLINE / step) for step in layout.spacing])
        view = cascade.baseline.apply(by_role(layout.images), layout.brain, layout.spacing, box)
        cluster, part = quietly()(settings.clusterer(task.seed)), whole[box] & view.brain
        parts = Parts(None, None)
        if "t1ce" in view.images and part.any():
            odds = prediction and [resize(each, whole.shape, box) for each in prediction.odds]
            if odds and np.mean(odds[0][part] > 0) > _SEEN:
                parts = split_tumor(view, part, odds[1], odds[2], settings, cluster)
            else:
                parts = subdivide(view, part, settings, cluster)
        return {n: layout.back(paste(part & m, box, whole.shape)) for n, m in parts.regions.items()}

    return Guide(
        np.stack([layout.back(each) for each in prediction.odds]) if prediction else None, split
    )


AUTO = Method(
    "auto",
    "Automatic",
    "A small network finds the tumour and its tissues, and clustering fits them to the scan.",
    AutoSettings,
    _segment,
    default=Preset(Preprocessing(normalization="none", smoothing="none"), NO_CLEANUP),
    has_clusters=False,
    knows_sequences=True,
    unused_settings=_unused_settings,
    guide=_guide,
)
