"""The automatic method with a network: it finds the tumour, and clustering fits it to the scan."""
