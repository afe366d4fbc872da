from .api.clustering import Clustering, fcm, fcm_ica, fcm_m1, fcm_m2, fcm_m3, kifcm, kmeans, kmfcm
from .api.cohorts import batch, export, find_cases
from .api.figures import figure
from .api.following import follow
from .api.learning import classify, fit_classifier, train, tune
from .api.saving import save, save_sequences, to_nibabel
from .api.scoring import measure, read_labels, score
from .api.segmenting import auto, brain_mask, cascade, load, segment
from .core.errors import InputError
from .core.kernels import threads
from .core.tumor.hints import Hint
from .io.candidates import Case
from .io.recipes import load_recipe, save_recipe
from .io.sample import phantom
from .methods import METHODS
from .pipeline.labels import LabelMap
from .pipeline.recipe import Recipe
from .pipeline.result import Result
from .pipeline.scan import Scan
from .pipeline.scoring import Scores

__version__: str
__all__ = [
    "METHODS",
    "Case",
    "Clustering",
    "Hint",
    "InputError",
    "LabelMap",
    "Recipe",
    "Result",
    "Scan",
    "Scores",
    "auto",
    "batch",
    "brain_mask",
    "cascade",
    "classify",
    "export",
    "fcm",
    "fcm_ica",
    "fcm_m1",
    "fcm_m2",
    "fcm_m3",
    "figure",
    "find_cases",
    "fit_classifier",
    "follow",
    "kifcm",
    "kmeans",
    "kmfcm",
    "load",
    "load_recipe",
    "measure",
    "phantom",
    "read_labels",
    "save",
    "save_recipe",
    "save_sequences",
    "score",
    "segment",
    "threads",
    "to_nibabel",
    "train",
    "tune",
]
