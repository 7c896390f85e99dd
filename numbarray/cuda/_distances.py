"""Lowering distances between rows."""

from typing import Any

LOWERINGS: dict[str, Any] = {}
