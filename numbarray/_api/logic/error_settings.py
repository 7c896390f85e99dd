"""NumPy's settings for floating-point errors. They are kept, but no kernel reports such errors."""

from contextlib import ContextDecorator
from contextvars import ContextVar, Token
from typing import Any, Self

import numpy as np

__all__ = ["errstate", "geterr", "geterrcall", "seterr", "seterrcall"]

_DEFAULTS = {"divide": "warn", "over": "warn", "under": "ignore", "invalid": "warn", "call": None}
_settings: ContextVar[dict[str, Any]] = ContextVar("error_settings", default=_DEFAULTS)


def _changed(**settings: Any) -> dict[str, Any]:
    with np.errstate(**_settings.get()), np.errstate(**settings):  # Refuses what NumPy would.
        return {**np.geterr(), "call": np.geterrcall()}


def geterr() -> dict[str, str]:
    """What `seterr` has set."""
    return {name: mode for name, mode in _settings.get().items() if name != "call"}


def seterr(
    all: str | None = None,
    divide: str | None = None,
    over: str | None = None,
    under: str | None = None,
    invalid: str | None = None,
) -> dict[str, str]:
    """Keep these settings, and return the earlier ones. NumPy's own are left alone."""
    before = geterr()
    _settings.set(_changed(all=all, divide=divide, over=over, under=under, invalid=invalid))
    return before


def geterrcall() -> Any:
    """What `seterrcall` has set."""
    return _settings.get()["call"]


def seterrcall(func: Any) -> Any:
    """Keep a handler, which is never called, and return the earlier one."""
    before = geterrcall()
    _settings.set(_changed(call=func))
    return before


class errstate(ContextDecorator):
    """`seterr` inside a `with` block. There are no floating-point warnings here to change."""

    def __init__(self, **settings: Any) -> None:
        _changed(**settings)
        self._given = settings
        self._tokens: list[Token[dict[str, Any]]] = []

    def _recreate_cm(self) -> Self:
        return type(self)(**self._given)  # Threads may share a decorated function.

    def __enter__(self) -> None:
        self._tokens.append(_settings.set(_changed(**self._given)))

    def __exit__(self, *exception: object) -> None:
        _settings.reset(self._tokens.pop())
