"""SciPy's spellings of the Fourier transforms."""

from collections.abc import Callable
from typing import Any, SupportsIndex

from ... import fft as numpys_spelling
from ..._core.array import NDArray
from ._arguments import lengths_and_axes, opposite, signal

Transform = Callable[..., NDArray]


def _hfftn(x: NDArray, lengths: list[int], axes: list[int], norm: str | None) -> NDArray:
    return numpys_spelling.irfftn(x.conj(), lengths, axes, opposite(norm))


def _ihfftn(x: NDArray, lengths: list[int], axes: list[int], norm: str | None) -> NDArray:
    return numpys_spelling.rfftn(x, lengths, axes, opposite(norm)).conj()


def _named(function: Any, name: str, summary: str) -> Transform:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{summary}\n\n`overwrite_x` and `workers` change nothing."
    return function


def _over_one_axis(name: str) -> Transform:
    inner = getattr(numpys_spelling, name)

    def transform(
        x: Any,
        n: SupportsIndex | None = None,
        axis: SupportsIndex = -1,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: Any = None,
    ) -> NDArray:
        return inner(signal(x, workers, plan), n, axis, norm)

    return _named(transform, name, inner.__doc__)


def _over_axes(name: str) -> Transform:
    kind, usual_axes = name[:-1], (-2, -1) if name.endswith("2") else None
    inner = {"hfft": _hfftn, "ihfft": _ihfftn}.get(kind) or getattr(numpys_spelling, f"{kind}n")

    def transform(
        x: Any,
        s: Any = None,
        axes: Any = usual_axes,
        norm: str | None = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: Any = None,
    ) -> NDArray:
        array = signal(x, workers, plan)
        lengths, chosen = lengths_and_axes(array, s, axes)
        if not chosen and kind not in ("fft", "ifft"):
            raise ValueError(f"{name} needs at least one axis")
        if s is None and kind in ("irfft", "hfft") and lengths[-1] > 1:
            lengths[-1] = 2 * lengths[-1] - 2
        return inner(array, lengths, chosen, norm)

    return _named(transform, name, f"As `{kind}`, of the lengths `s` along `axes`.")


fft, ifft, rfft, irfft = map(_over_one_axis, ("fft", "ifft", "rfft", "irfft"))
fft2, ifft2, rfft2, irfft2 = map(_over_axes, ("fft2", "ifft2", "rfft2", "irfft2"))
fftn, ifftn, rfftn, irfftn = map(_over_axes, ("fftn", "ifftn", "rfftn", "irfftn"))
hfft, ihfft = map(_over_one_axis, ("hfft", "ihfft"))
hfft2, ihfft2, hfftn, ihfftn = map(_over_axes, ("hfft2", "ihfft2", "hfftn", "ihfftn"))
