"""Fitting a method's settings to ground truth."""
