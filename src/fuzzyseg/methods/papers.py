"""The rows for the three papers' methods, with the pipelines that they published."""

from typing import Any

from fuzzyseg.core.clustering.classic import Fcm, KiFcm, KMeans, KmFcm
from fuzzyseg.core.clustering.fuzzy_metrics import FcmM1, FcmM2, FcmM3
from fuzzyseg.core.clustering.ica import FcmIca
from fuzzyseg.core.preprocessing.steps import Preprocessing
from fuzzyseg.core.tumor.cleanup import NO_CLEANUP, Cleanup
from fuzzyseg.methods.clustered import segment_by_clusters
from fuzzyseg.methods.method import Method, Preset

# The papers cluster the whole image, background included.
_LIGHT_SMOOTHING = Preprocessing(brain_mask=False, normalization="min-max", sigma=0.5)


def _unmasked(**settings: Any) -> Preset:
    return Preset(_LIGHT_SMOOTHING, NO_CLEANUP, settings)


def _fuzzy_metric(**settings: Any) -> Preset:
    return _unmasked(n_clusters=6, max_iter=100, tol=1e-5, start="random", **settings)


_ROWS = (
    Method(
        "kmeans",
        "K-means",
        "Lloyd's algorithm: each voxel belongs to one cluster.",
        KMeans,
        segment_by_clusters,
        _unmasked(n_clusters=3, start="random"),
    ),
    Method(
        "fcm",
        "FCM",
        "Fuzzy c-means: each voxel is shared among the clusters.",
        Fcm,
        segment_by_clusters,
        _unmasked(n_clusters=3, start="random"),
    ),
    Method(
        "kifcm",
        "KIFCM",
        "Kernel intuitionistic FCM: far voxels pull a centre less.",
        KiFcm,
        segment_by_clusters,
        _unmasked(n_clusters=3, start="random", alpha=0.85, sigma=1.0),
    ),
    Method(
        "kmfcm",
        "KMFCM",
        "K-means from far-apart voxels, then FCM.",
        KmFcm,
        segment_by_clusters,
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
        segment_by_clusters,
        _unmasked(n_clusters=3, countries=50),
    ),
    Method(
        "fcm-m1",
        "FCM, metric M1",
        "FCM with the exponential fuzzy metric.",
        FcmM1,
        segment_by_clusters,
        _fuzzy_metric(m=1.642, lam=3.707, t=4153),
    ),
    Method(
        "fcm-m2",
        "FCM, metric M2",
        "FCM with the rational fuzzy metric.",
        FcmM2,
        segment_by_clusters,
        _fuzzy_metric(m=1.441, lam=3.78, t=4.985, a1=2.909, a2=9.737, a3=2.114),
    ),
    Method(
        "fcm-m3",
        "FCM, metric M3",
        "FCM with the intensity-ratio fuzzy metric.",
        FcmM3,
        segment_by_clusters,
        _fuzzy_metric(m=1.158, lam=2.321, t=2475, a1=2.751, a2=3.475),
    ),
)

CLUSTERING_METHODS = {method.name: method for method in _ROWS}
