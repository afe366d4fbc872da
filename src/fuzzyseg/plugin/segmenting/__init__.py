"""Choosing a method and running it."""
