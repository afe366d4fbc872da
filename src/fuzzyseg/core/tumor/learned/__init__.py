"""The learned method: one network finds the lesions, and another outlines each at 1 mm."""
