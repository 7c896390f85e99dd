"""Keeping numba-cuda's own deprecations from users who turn warnings into errors."""

import warnings


def before_importing_numba_cuda() -> None:
    # Under NumPy 2.5 its import warns. `catch_warnings` would not be safe beside other threads.
    warnings.filterwarnings("ignore", category=DeprecationWarning, module=r"numba(\.|_)cuda\b")
