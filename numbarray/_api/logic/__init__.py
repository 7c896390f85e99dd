"""Comparing arrays."""
