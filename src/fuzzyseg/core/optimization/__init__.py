"""Minimisers for any cost function. They know nothing of images."""
