"""What each network takes and gives. Training and segmenting both follow this.

A network takes `images` and, if it names any, `context` maps at half their resolution. It gives
one map of log odds for each name in `gives`. `inputs.py` and `brain.py` make the images.
"""

from collections.abc import Collection
from typing import NamedTuple

from fuzzyseg.core.sequences import SEQUENCES
from fuzzyseg.core.tissues import REGIONS

PARTS = (
    *("frontal", "parietal", "temporal", "occipital", "insula", "deep nuclei"),
    *("cerebellum", "brainstem", "ventricles", "corpus callosum", "fluid"),
)
HEAD_IN_PICTURE = 208.0  # mm that a picture's head is taken to measure along its longer side


class Signature(NamedTuple):
    ndim: int
    step: float  # mm between voxels; for a picture, in a head of usual size
    multiple: int  # every side of the images must be a multiple of this
    images: tuple[str, ...]
    context: tuple[str, ...]
    gives: tuple[str, ...]


def _prompts(regions: Collection[str]) -> tuple[str, ...]:
    """The present labels, and the user's marks; see `prompts.py`."""
    return tuple(f"{region} {kind}" for kind in ("labels", "marks") for region in regions)


NETWORKS = {
    # "enhances" is a side task of training: the whole of each tumour that enhances anywhere.
    "finder": Signature(3, 3.0, 8, SEQUENCES, ("skull",), (*REGIONS, "enhances")),
    "outliner": Signature(3, 1.0, 16, SEQUENCES, ("skull", *_prompts(REGIONS)), tuple(REGIONS)),
    "anatomy": Signature(3, 3.0, 8, ("head",), (), ("brain", "left", *PARTS)),
    # It gives one number for each sequence, from a few axial slices of the brain.
    "sequence": Signature(3, 1.0, 1, ("brain",), (), SEQUENCES),
    "picture": Signature(2, 1.3, 32, ("head",), _prompts(["mass"]), ("mass", "brain")),
}


def shows_only_core(sequences: Collection[str]) -> bool:
    """Whether the sequences show the enhancing mass, but none shows the edge of its oedema."""
    return "t1ce" in sequences and not {"flair", "t2"} & set(sequences)
