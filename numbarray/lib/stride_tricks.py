"""Views whose elements may overlap."""

from .._api.manipulation.stride_tricks import as_strided, sliding_window_view

__all__ = ["as_strided", "sliding_window_view"]
