"""The compiled fast path. `docs/architecture.md` explains how it works."""

from .entry_points import fast

__all__ = ["fast"]
