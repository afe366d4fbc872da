"""How the networks' answer becomes a tumour."""

from fuzzyseg.core.network.settings import ModelSettings
from fuzzyseg.core.settings import setting


class LearnedSettings(ModelSettings):
    certainty: float = setting(
        0.5,
        "Certainty at the edge",
        "How sure the networks must be of a voxel. Lower values enlarge the tumour.",
        low=0.05,
        high=0.95,
        search=(0.25, 0.75),
    )
    least_certainty: float = setting(
        0.75,
        "Least certainty of a lesion",
        "A lesion is kept if the networks are this sure of its surest part. Lower values find "
        "more, and more that is no tumour.",
        low=0.05,
        high=1,
        search=(0.5, 0.98),
    )
    estimate_edema: bool = setting(
        False,
        "Estimate oedema from T1ce",
        "Without FLAIR or T2, estimate the oedema too, and not only the core that T1ce shows.",
        advanced=True,
    )
