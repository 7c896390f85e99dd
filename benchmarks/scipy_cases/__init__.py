"""`numbarray.scipy` beside SciPy or `cupyx.scipy`: `python -m benchmarks.scipy_cases`."""
