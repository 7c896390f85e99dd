"""`jit`."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, overload

from .._core.trace import traces
from .._jit import allocating  # noqa: F401 (see its docstring)
from .._jit.errors import ReplayWarning
from .fusion import Fused, Parameters, Result

__all__ = ["ReplayWarning", "jit"]


@overload
def jit(
    function: Callable[Parameters, Result], *, strict: bool = False
) -> Fused[Parameters, Result]: ...
@overload
def jit(
    *, strict: bool = False
) -> Callable[[Callable[Parameters, Result]], Fused[Parameters, Result]]: ...
def jit(function: Any = None, *, strict: bool = False) -> Any:
    """Trace a function once for each signature, and replay its kernels without running Python.

    `print`, clocks and NumPy's own generators run only while it is traced. Writes to arrays happen,
    and globals are watched. A function that cannot be replayed, as when it branches on an array's
    values, runs as under `fuse` with one `ReplayWarning`, or with `strict` raises a RuntimeError.
    The new function's `explain` takes the same arguments, and describes the trace.
    """
    if function is None:
        return functools.partial(jit, strict=strict)
    if not callable(function):
        raise TypeError(f"jit takes a function, got {type(function).__name__}")
    tests = inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction
    if any(is_suspended(function) for is_suspended in tests):
        raise TypeError(
            "jit cannot take a generator or an async function, whose body runs after the call "
            "has returned: decorate the function that it calls for each step"
        )
    # A program that never uses it is spared the import.
    from .._jit.function import Compiled
    from .._jit.writer import MISS

    compiled = Compiled(function, strict)

    # A plain function, so that it is cheap to call, and binds and pickles as the original does.
    @functools.wraps(function)
    def replaying(*arguments: Any, **options: Any) -> Any:
        if traces or (result := compiled.latest(arguments, options)) is MISS:
            return compiled.call(arguments, options)
        return result

    replaying.explain = compiled.explain  # type: ignore[attr-defined]
    return replaying
