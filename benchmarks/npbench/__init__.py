"""Runs the programs of an NPBench checkout with their import of NumPy swapped."""
