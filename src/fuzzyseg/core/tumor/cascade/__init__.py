"""The automatic method for volumes: standardise, locate, delineate, refine, subdivide, review."""

from fuzzyseg.core.tumor.cascade.run import find_tumor
from fuzzyseg.core.tumor.cascade.settings import CascadeSettings

__all__ = ["CascadeSettings", "find_tumor"]
