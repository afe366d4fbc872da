"""The `cascade` method, which finds a tumour by rules and clustering, with nothing learned."""

import math
from typing import Literal

from fuzzyseg.core.arrays import Mask
from fuzzyseg.core.clustering import Clusterer, ClusterSettings
from fuzzyseg.core.imaging import bounding_box, paste
from fuzzyseg.core.preprocessing.layout import Layout
from fuzzyseg.core.progress import quietly
from fuzzyseg.core.settings import setting
from fuzzyseg.core.tumor.cascade import CascadeSettings, find_tumor
from fuzzyseg.core.tumor.cascade.subdivide import subdivide
from fuzzyseg.core.tumor.cascade.survey import by_role, survey
from fuzzyseg.core.tumor.finding import Finding
from fuzzyseg.core.tumor.hints import Splitter
from fuzzyseg.core.tumor.picture import PictureSettings, find_mass
from fuzzyseg.methods.method import UNTOUCHED, Method, Task
from fuzzyseg.methods.papers import CLUSTERING_METHODS

_ROUND_OUTLINE = 10.0  # mm of tissue that an outline is split with


class TrainingFreeSettings(PictureSettings, CascadeSettings):
    """Those for volumes and for pictures in one list, since that is how recipes name them."""

    clustering: Literal[tuple(CLUSTERING_METHODS)] = setting(  # type: ignore[valid-type]
        "fcm", "Clustering step", "The method that separates tumour from its surroundings."
    )

    def clusterer(self, seed: int) -> Clusterer:
        settings = CLUSTERING_METHODS[self.clustering].settings()
        assert isinstance(settings, ClusterSettings)
        return settings.clusterer(seed)


def _segment(task: Task) -> Finding:
    prepared, cluster = task.prepared, task.settings.clusterer(task.seed)

    def find() -> Finding:
        if prepared.brain.ndim == 2:
            image = next(iter(prepared.images.values()))
            return find_mass(image, prepared.brain, prepared.spacing, task.settings, cluster)
        layout, settings = _laid_out(task)
        found = find_tumor(layout.images, layout.brain, layout.spacing, settings, cluster)
        return found.turned_back(layout)

    return task.cache.get("finding", (prepared, task.settings, task.seed), find)


def _laid_out(task: Task) -> tuple[Layout, TrainingFreeSettings]:
    layout = task.cache.get("layout", task.prepared, lambda: Layout(task.prepared))
    return layout, task.settings if layout.has_both_sides else task.settings.replace(symmetry=0)


def _splitter(task: Task) -> Splitter:
    layout, settings = _laid_out(task)
    images, cluster = by_role(layout.images), quietly()(settings.clusterer(task.seed))
    baseline = survey(images, layout.brain, layout.spacing, settings, cluster).baseline

    def split(outline: Mask) -> dict[str, Mask]:
        whole = layout.laid_out(outline)
        box = bounding_box(whole, [math.ceil(_ROUND_OUTLINE / step) for step in layout.spacing])
        view = baseline.apply(images, layout.brain, layout.spacing, box)
        part = whole[box] & view.brain
        inner = subdivide(view, part, settings, cluster).regions if part.any() else {}
        return layout.back_each({n: paste(part & m, box, whole.shape) for n, m in inner.items()})

    return task.prepared.box, split


CASCADE = Method(
    "cascade",
    "Cascade",
    "Rules and fuzzy clustering find the tumour and its tissues, with no training.",
    TrainingFreeSettings,
    _segment,
    default=UNTOUCHED,
    has_clusters=False,
    knows_sequences=True,
    unused_settings=lambda _, ndim: set(
        (PictureSettings if ndim == 3 else CascadeSettings).model_fields
    ),
    splitter=_splitter,
)
