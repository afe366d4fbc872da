"""Fitting a recipe to ground truth, on one scan or cross-validated on many."""
