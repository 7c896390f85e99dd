"""Lowering the plans of sparse matrices."""

from typing import Any

LOWERINGS: dict[str, Any] = {}
