"""Elementwise functions, running results and products."""
