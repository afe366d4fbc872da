"""How the network's answer becomes a tumour."""

from fuzzyseg.core.settings import Settings, setting
from fuzzyseg.core.tumor.cascade.settings import CascadeSettings


class LearnedSettings(Settings):
    certainty: float = setting(
        0.5,
        "Certainty at the edge",
        "How sure the network must be of a voxel in a plain tumour. Lower values enlarge it.",
        low=0.05,
        high=0.95,
        search=(0.25, 0.75),
    )
    least_certainty: float = setting(
        0.7,
        "Certainty of a lesion",
        "The result is empty unless the network is this sure of some part of a lesion, or the "
        "training-free method finds it too.",
        low=0.5,
        high=1,
        search=(0.6, 0.9),
    )
    clustering_weight: float = setting(
        2.0,
        "Weight of the clustering",
        "How far the scan's own clusters move the network's edges. 0 leaves them as they are.",
        low=0,
        high=5,
        search=(0, 4),
    )
    cascade_weight: float = setting(
        1.5,
        "Weight of the second opinion",
        "How far the training-free method's outline counts, where it finds the same lesion.",
        low=0,
        high=5,
        advanced=True,
        search=(0, 2.5),
    )
    estimate_edema: bool = setting(
        False,
        "Oedema from T1ce",
        "Without FLAIR or T2, estimate the oedema too, and not only the core that T1ce shows.",
        advanced=True,
    )


class JoinedSettings(CascadeSettings, LearnedSettings):
    """All that a volume's stages need."""
