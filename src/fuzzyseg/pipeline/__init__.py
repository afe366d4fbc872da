"""A scan, a recipe, and the one way to run a recipe on a scan."""
