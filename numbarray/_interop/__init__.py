"""NumPy's protocols, pickling, printing, and adapters for Dask, einops and Numba."""
