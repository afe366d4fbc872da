"""Comparing a patient's visits."""
