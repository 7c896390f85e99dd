"""Numba's front end alone, for our own functions.

`njit` would optimize every helper, and make machine code of it, before its caller is even typed.
A kernel needs that once, when all of its helpers have been linked into it.
"""

from typing import Any

from numba import njit, types
from numba.core.compiler_lock import global_compiler_lock

from ...._codegen.front_end import import_array_math, is_ours
from ...._codegen.target import Function
from .dispatcher import Dispatcher
from .passes import FrontEnd

# NumPy's error model drops the test for division by zero, which would stop vectorization.
_OPTIONS = {
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def kernel(function: Function, **options: Any) -> Any:
    if not is_ours(function):
        return njit(**_OPTIONS, **options)(function)
    options |= _OPTIONS | {"nopython": True}
    return Dispatcher(function, targetoptions=options, pipeline_class=FrontEnd)


def inlined(function: Function) -> Any:
    return kernel(function, forceinline=True)


@global_compiler_lock
def linked(function: Dispatcher, arity: int) -> tuple[str, Any]:
    """The name of a function of so many int64 values, and a module with all that it calls."""
    import_array_math("numba.np")
    result = function.compile((types.int64,) * arity, types.int64)
    return result.fndesc.mangled_name, result.library.linked()
