"""`fuse`."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, Protocol, TypeVar

from .._core import recording
from .._core.fusion_report import FusionReport
from .._core.payoff import where_it_pays
from .._core.stepwise import stepwise

__all__ = ["fuse"]

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result", covariant=True)


class Fused(Protocol[Parameters, Result]):
    def __call__(self, *arguments: Parameters.args, **options: Parameters.kwargs) -> Result: ...

    def explain(self, *arguments: Parameters.args, **options: Parameters.kwargs) -> str: ...


def fuse(function: Callable[Parameters, Result]) -> Fused[Parameters, Result]:
    """Make a function's array operations run as a few kernels, without temporaries.

    The body runs on every call, and gives what it would without this decorator. Its elementwise
    operations and reductions are recorded, and computed together when a value is needed.
    The new function's `explain` takes the same arguments, and describes the kernels.
    """
    if not callable(function):
        raise TypeError(f"fuse takes a function, got {type(function).__name__}")

    # A plain function, so that it is cheap to call, and binds and pickles as the original does.
    fused = functools.wraps(function)(stepwise(function) or where_it_pays(function))

    def explain(*arguments: Any, **options: Any) -> str:
        """Call the function, and return a text on its kernels and why each one ends."""
        if recording.is_on():
            raise RuntimeError("explain cannot be called inside a fused function")
        report = FusionReport()
        recording.recorder(function, report)(*arguments, **options)
        return report.text(fused.__name__)

    fused.explain = explain  # type: ignore[attr-defined]
    return fused  # type: ignore[return-value]
