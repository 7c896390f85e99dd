"""NumPy's functions that have no counterpart here, under this package's name."""

from typing import Any


def module_attribute(name: str) -> Any:
    raise AttributeError(f"module 'numbarray' has no attribute {name!r}")
