"""The one table of methods. Widgets, menus, commands and recipes all read it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from fuzzyseg.core.clustering import Clusterer, ClusterSettings
from fuzzyseg.core.clustering.classic import Fcm, KiFcm, KMeans, KmFcm
from fuzzyseg.core.clustering.fuzzy_metrics import FcmM1, FcmM2, FcmM3
from fuzzyseg.core.clustering.ica import FcmIca
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.preprocessing.steps import Preprocessing
from fuzzyseg.core.settings import Settings, setting
from fuzzyseg.core.tumor.cascade import CascadeSettings
from fuzzyseg.core.tumor.cleanup import NO_CLEANUP, Cleanup
from fuzzyseg.core.tumor.picture import PictureSettings


@dataclass(frozen=True)
class Preset:
    """A whole pipeline: the steps round a method, and the settings that differ from its own."""

    preprocessing: Preprocessing = field(default_factory=Preprocessing)
    cleanup: Cleanup = field(default_factory=Cleanup)
    settings: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    summary: str
    settings: type[Settings]
    published: Preset | None = None
    default: Preset = field(default_factory=Preset)


# The papers cluster the whole image, background included.
_LIGHT_SMOOTHING = Preprocessing(brain_mask=False, normalization="min-max", sigma=0.5)


def _unmasked(**settings: Any) -> Preset:
    return Preset(_LIGHT_SMOOTHING, NO_CLEANUP, settings)


def _fuzzy_metric(**settings: Any) -> Preset:
    return _unmasked(n_clusters=6, max_iter=100, tol=1e-5, start="random", **settings)


_CLUSTERING = (
    Method(
        "kmeans",
        "K-means",
        "Lloyd's algorithm: each voxel belongs to one cluster.",
        KMeans,
        _unmasked(n_clusters=3, start="random"),
    ),
    Method(
        "fcm",
        "FCM",
        "Fuzzy c-means: each voxel is shared among the clusters.",
        Fcm,
        _unmasked(n_clusters=3, start="random"),
    ),
    Method(
        "kifcm",
        "KIFCM",
        "Kernel intuitionistic FCM: far voxels pull a centre less.",
        KiFcm,
        _unmasked(n_clusters=3, start="random", alpha=0.85, sigma=1.0),
    ),
    Method(
        "kmfcm",
        "KMFCM",
        "K-means from far-apart voxels, then FCM.",
        KmFcm,
        Preset(
            _LIGHT_SMOOTHING.replace(smoothing="adaptive"),
            Cleanup(min_component=0, fill_holes=False),
            {"n_clusters": 5},
        ),
    ),
    Method(
        "fcm-ica",
        "FCM with ICA",
        "FCM from the centres that an imperialist competitive search finds.",
        FcmIca,
        _unmasked(n_clusters=3, countries=50),
    ),
    Method(
        "fcm-m1",
        "FCM, metric M1",
        "FCM with the exponential fuzzy metric.",
        FcmM1,
        _fuzzy_metric(m=1.642, lam=3.707, t=4153),
    ),
    Method(
        "fcm-m2",
        "FCM, metric M2",
        "FCM with the rational fuzzy metric.",
        FcmM2,
        _fuzzy_metric(m=1.441, lam=3.78, t=4.985, a1=2.909, a2=9.737, a3=2.114),
    ),
    Method(
        "fcm-m3",
        "FCM, metric M3",
        "FCM with the intensity-ratio fuzzy metric.",
        FcmM3,
        _fuzzy_metric(m=1.158, lam=2.321, t=2475, a1=2.751, a2=3.475),
    ),
)


class Auto(PictureSettings, CascadeSettings):
    clustering: Literal[tuple(method.name for method in _CLUSTERING)] = setting(  # type: ignore[valid-type]
        "fcm", "Clustering step", "The method that separates tumour from its surroundings."
    )

    def clusterer(self, seed: int) -> Clusterer:
        settings = METHODS[self.clustering].settings()
        assert isinstance(settings, ClusterSettings)
        return settings.clusterer(seed)

    @staticmethod
    def unused_for(ndim: int) -> set[str]:
        """Volumes and pictures are segmented by different stages, each with its own settings."""
        return set((PictureSettings if ndim == 3 else CascadeSettings).model_fields)


_AUTO = Method(
    "auto",
    "Automatic",
    "Locates the tumour, outlines it and splits it into its tissues.",
    Auto,
    default=Preset(Preprocessing(normalization="none", smoothing="none"), NO_CLEANUP),
)

METHODS = {method.name: method for method in (_AUTO, *_CLUSTERING)}
DEFAULT_METHOD = _AUTO.name


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"There is no method '{name}'; choose from {', '.join(METHODS)}.")
    return METHODS[name]
