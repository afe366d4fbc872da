"""From clusters to a tumour."""
