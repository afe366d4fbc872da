"""One final mask for each case of a batch, with a table of volumes and status."""

from fuzzyseg.cohort.export.run import export

__all__ = ["export"]
