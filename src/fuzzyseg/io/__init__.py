"""NIfTI files, pictures, case discovery and recipe files."""
