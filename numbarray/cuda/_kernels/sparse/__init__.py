"""The kernels of sparse matrices."""

from typing import Any

BUILDERS: dict[Any, Any] = {}
