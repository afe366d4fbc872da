"""Running a version 1 model file, whose one graph holds all its networks.

Its tumour network, at 2 mm, serves as the finder, and there is no outliner. The brain mask and
the kind of sequence come from the shipped model, since fine-tuning never changed those.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.network import signature
from fuzzyseg.core.network.graph import Graph
from fuzzyseg.core.network.signature import Signature
from fuzzyseg.core.sequences import SEQUENCES
from fuzzyseg.core.tissues import REGIONS

OWN_NETWORKS = {
    "finder": Signature(3, 2.0, 8, SEQUENCES, (), tuple(REGIONS)),
    "picture": Signature(2, 1.625, 16, ("head",), (), ("mass", "brain")),
}
NETWORKS = OWN_NETWORKS | {name: signature.NETWORKS[name] for name in ("anatomy", "sequence")}

_BLANK = {"tumor": (1, 6, 8, 8, 8), "brain": (1, 1, 8, 8, 8), "picture": (1, 1, 16, 16)}
_DEVIATION = 0.13  # in relative intensities


def run(graph: Graph, network: str, feeds: Sequence[Mapping[str, Array]]) -> list[Array]:
    """onnxruntime wants every input of the graph, so the other networks get a tiny blank."""
    blank = {name: np.zeros(shape, np.float32) for name, shape in _BLANK.items()}
    if network == "picture":
        return graph.run("picture_maps", [blank | {"picture": each["images"]} for each in feeds])
    return graph.run("regions", [blank | {"tumor": _relative(each["images"])} for each in feeds])


def _relative(images: Array) -> Array:
    """From standardised intensities to relative ones, with a blank unnamed slot and the brain."""
    deviations = images * (np.abs(images) + np.sqrt(images**2 + 4)) / 2  # undoes `squeezed`
    brain = images.any(axis=1, keepdims=True)
    sequences = (1 + _DEVIATION * deviations).clip(0, 4) * (images != 0)
    return np.concatenate([sequences, np.zeros_like(brain), brain], 1, dtype=np.float32)
