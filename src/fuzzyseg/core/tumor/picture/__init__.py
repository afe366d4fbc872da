"""The automatic method for one slice of unknown sequence: standardise, locate, delineate."""

from fuzzyseg.core.tumor.picture.run import find_mass
from fuzzyseg.core.tumor.picture.settings import PictureSettings

__all__ = ["PictureSettings", "find_mass"]
