"""Mending a segmentation with clicks and scribbles."""

from fuzzyseg.core.tumor.correction.corrector import Corrector
from fuzzyseg.core.tumor.correction.tissues import relabel

__all__ = ["Corrector", "relabel"]
