"""The primitives on arrays, without NumPy's signatures."""
