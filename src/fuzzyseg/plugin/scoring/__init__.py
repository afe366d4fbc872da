"""Comparing results with ground truth and with each other."""
