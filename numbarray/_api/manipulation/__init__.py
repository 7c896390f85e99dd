"""Changing shapes, and joining, splitting and rearranging arrays."""
