"""Distances between rows."""

from typing import Any

BUILDERS: dict[Any, Any] = {}
