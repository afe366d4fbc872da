"""Brain mask, normalisation, denoising and bias field."""
