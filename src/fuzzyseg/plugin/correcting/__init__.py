"""Mending and measuring labels, with the mouse and the keys."""
