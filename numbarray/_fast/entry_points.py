"""The functions that the fast path serves, and when it takes them over."""

import os
import warnings
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

from .._core.array import NDArray
from .._runtime.compiling import run_compiler, wait_for_compiler
from .parameters import Parameters

if TYPE_CHECKING:
    from .._runtime.compile_workers import BackgroundCompile
    from .native import Engine

Function = TypeVar("Function", bound=Callable[..., Any])

# A short script is spared the engine, which takes as long to load as so many calls do.
CALLS_BEFORE_LOADING = 1000
_VARIABLE = "NUMBARRAY_FAST_PATH"


def _read_switch() -> str:
    text = os.environ.get(_VARIABLE, "").strip() or "1"
    if text not in ("0", "1", "eager"):
        raise ValueError(f"{_VARIABLE} must be 0, 1 or eager, got {text!r}")
    return text


_switch = _read_switch()
_calls_left = 1 if _switch == "eager" else CALLS_BEFORE_LOADING
_is_settled = _switch == "0"  # Whether the engine is loaded, or never will be.
# Each wrapper, with its function and a way to give it its entry point.
_wrappers: dict[Callable[..., Any], tuple[Parameters, Callable[[Any], None]]] = {}
_listeners: list[tuple[Callable[..., Any], Callable[[Any], None]]] = []
_background: "BackgroundCompile | None" = None
engine: "Engine | None" = None


def fast(
    operands: Collection[str] = (), extents: Collection[str] = ()
) -> Callable[[Function], Function]:
    """Let the fast path learn routines from a function, and serve its calls with them.

    In a dry run the function gets stand-ins for its arrays, and for the numbers that it is given
    as `operands` (scalars and indices, which change from call to call) and as `extents`. Other
    numbers, such as axes, are left as they are, and each value of them gets its own routines.
    """

    def decorate(function: Function) -> Function:
        if _switch == "0":
            return function
        entry: Any = None

        @wraps(function)
        def wrapper(*arguments: Any, **options: Any) -> Any:
            global _calls_left
            if entry is not None:
                return entry(*arguments, **options) if options else entry(*arguments)
            _calls_left -= 1
            if _calls_left <= 0 and not _is_settled and _is_ready():
                load()
            return (entry or function)(*arguments, **options)

        def connect(native: Any) -> None:
            nonlocal entry
            entry = native

        _wrappers[wrapper] = Parameters(function, operands, extents), connect
        if engine is not None:  # The function's module was imported late.
            connect(engine.entry_point(_wrappers[wrapper][0], wrapper))
        return cast(Function, wrapper)

    return decorate


def rewrap(function: Function, decorate: Callable[[Any], Any]) -> Function:
    """A decorated twin of a function. If that is an entry point, only its misses are decorated."""
    if function not in _wrappers:
        return cast(Function, decorate(function))
    plain, operands, extents = _wrappers[function][0]
    return cast(Function, wraps(function)(fast(operands, extents)(decorate(plain))))


def when_loaded(wrapper: Callable[..., Any], listen: Callable[[Any], None]) -> None:
    """Have `listen` given a wrapper's entry point, which is quicker to call, if it gets one."""
    if wrapper in _wrappers:
        _listeners.append((wrapper, listen))


def _is_ready() -> bool:
    """Not while another process compiles the engine, since Python can serve the calls meanwhile."""
    global _calls_left
    if _background is None and _switch != "eager":
        run_compiler(_start_compiling)
    _calls_left = CALLS_BEFORE_LOADING
    return _background is None or _background.wait(timeout=0)


def _start_compiling() -> None:
    global _background
    with suppress(Exception):  # `load` meets the same error, and reports it.
        from .._runtime.compile_workers import BackgroundCompile
        from .native import compile_jobs

        _background = _background or BackgroundCompile(compile_jobs())


def load() -> bool:
    """Load the engine now, compiling it if the cache lacks it. Return whether it is in use."""
    if _background and not _is_settled:
        wait_for_compiler(_background.wait)
    if not _is_settled and (failure := run_compiler(_install)):
        warnings.warn(
            f"numbarray cannot use its compiled fast path, so small calls are slower: {failure}",
            RuntimeWarning,
            stacklevel=3,
        )
    return engine is not None


def _install() -> str | None:
    global _is_settled, engine
    if _is_settled:
        return None
    _is_settled = True
    try:
        from .native import Engine  # It imports llvmlite.

        loaded = Engine(is_eager=_switch == "eager")
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    entries: dict[Any, Any] = {}
    for wrapper, (parameters, connect) in _wrappers.items():
        connect(entries.setdefault(wrapper, loaded.entry_point(parameters, wrapper)))
    for wrapper, listen in _listeners:
        listen(entries[wrapper])
    # Methods are reached without their wrappers.
    for name, member in list(vars(NDArray).items()):
        if isinstance(member, property) and member.fget in entries:
            getter = entries[member.fget]
            setattr(NDArray, name, property(getter, member.fset, None, member.__doc__))
        elif callable(member) and member in entries:
            setattr(NDArray, name, entries[member])
    loaded.take_over_freeing()
    engine = loaded
    return None
