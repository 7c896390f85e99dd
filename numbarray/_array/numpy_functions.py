"""NumPy's functions on our arrays."""

from __future__ import annotations

from typing import Any


def apply_function(function: Any, types: Any, arguments: Any, options: Any) -> Any:
    return function._implementation(*arguments, **options)
