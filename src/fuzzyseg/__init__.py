"""Brain tumour segmentation in MRI by fuzzy clustering."""
