"""Brain tumour segmentation in MRI by fuzzy clustering.

Names load on first use, so that importing the package, and `fuzzyseg --help`, cost nothing.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "Hint": "core.tumor.finding",
    "InputError": "core.errors",
    "Recipe": "pipeline.recipe",
    "Result": "pipeline.result",
    "Scan": "pipeline.scan",
    "auto": "api.workflow",
    "brain_mask": "api.workflow",
    "load": "api.workflow",
    "load_recipe": "io.recipes",
    "phantom": "io.sample",
    "save": "api.workflow",
    "save_recipe": "io.recipes",
    "score": "api.workflow",
    "segment": "api.workflow",
    "threads": "core.kernels",
}


def _clustering_methods() -> dict[str, str]:
    methods = import_module("fuzzyseg.methods.papers").CLUSTERING_METHODS
    return {name.replace("-", "_"): name for name in methods}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        value = getattr(import_module(f"fuzzyseg.{_HOMES[name]}"), name)
    elif name == "__version__":
        value = import_module("importlib.metadata").version("fuzzyseg")
    elif name == "__all__":
        value = __dir__()
    elif not name.startswith("_") and name in (methods := _clustering_methods()):
        value = import_module("fuzzyseg.api.clustering").clustering_function(methods[name])
    else:
        raise AttributeError(f"module 'fuzzyseg' has no attribute '{name}'")
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_clustering_methods()])
