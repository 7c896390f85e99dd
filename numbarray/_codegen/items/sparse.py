"""Item functions."""

from typing import Any

BUILDERS: dict[str, Any] = {}
