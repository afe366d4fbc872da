"""The one table of tissues, and the regions that are sets of them."""

from enum import Enum
from typing import NamedTuple

from fuzzyseg.core import colors


class Tissue(Enum):
    """What a label can mean. Each value is the word for it in a mapping of the user's own."""

    title: str
    short_title: str
    color: str

    EDEMA = "edema", "oedema", "Oedema", colors.SKY
    CORE = "core", "necrotic or non-enhancing core", "Core", colors.RED
    ENHANCING = "enhancing", "enhancing tumour", "Enhancing", colors.YELLOW
    NON_ENHANCING = "unenhanced", "oedema or non-enhancing core", "Not enhancing", colors.SKY
    TUMOR = "tumor", "tumour", "Tumour", colors.ORANGE
    CAVITY = "cavity", "resection cavity", "Cavity", colors.PINK
    OTHER = "other", "not tumour", "Not tumour", colors.BLUE
    IGNORE = "ignore", "ignored", "Ignored", colors.BLUE

    def __new__(cls, word: str, *looks: str) -> "Tissue":
        tissue = object.__new__(cls)
        tissue._value_ = word
        tissue.title, tissue.short_title, tissue.color = looks
        return tissue


class Region(NamedTuple):
    title: str
    tissues: tuple[Tissue, ...]  # from the outside in; the first is in no smaller region


_CORE = (Tissue.CORE, Tissue.ENHANCING)
REGIONS = {
    "WT": Region("Whole tumour", (Tissue.EDEMA, Tissue.NON_ENHANCING, Tissue.TUMOR, *_CORE)),
    "TC": Region("Core", _CORE),
    "ET": Region("Enhancing", (Tissue.ENHANCING,)),
}
"""Each lies inside the one before it."""

TUMOR_TISSUES = REGIONS["WT"].tissues
