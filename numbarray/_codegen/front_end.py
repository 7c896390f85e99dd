"""Short cuts through Numba's front end, which both targets take for our own functions."""

import importlib
import importlib.util
import operator
import sys
from functools import cache, lru_cache
from typing import Any

from numba import types

# The passes before lowering that they need. The others serve features of Python that they never
# use, and each walks the whole function. A user's function gets them all.
_NEEDED = (
    *("TranslateByteCode", "CUDATranslateBytecode", "FixupArgs"),
    *("DeadBranchPrune", "GenericRewrites", "ReconstructSSA", "NopythonTypeInference"),
    *("PreLowerStripPhis", "IRLegalization"),
)


def _find_scipy() -> None:
    if importlib.util.find_spec("scipy") is None:
        raise ImportError("SciPy is not installed")


def import_array_math(package: str) -> None:
    """Import a module that every first compile needs, of `numba.np` or `numba.cuda.np`.

    To learn whether there is a BLAS it would import `scipy.linalg`, which takes as long as
    compiling two kernels. Finding SciPy answers that too.
    """
    if f"{package}.arraymath" in sys.modules:
        return
    linalg: Any = importlib.import_module(f"{package}.linalg")
    usual, linalg.ensure_blas = linalg.ensure_blas, _find_scipy
    try:
        array_math: Any = importlib.import_module(f"{package}.arraymath")
        array_math.ensure_blas = usual
    finally:
        linalg.ensure_blas = usual


def is_ours(function: Any) -> bool:
    return str(function.__globals__.get("__name__")).startswith("numbarray.")


def needed_passes(passes: Any) -> list[Any]:
    """From a pass manager's list, each needed pass once."""
    return list(dict.fromkeys(kind for kind, _ in passes if kind.__name__ in _NEEDED))


class _Typing:
    def __init__(self, context: Any) -> None:
        self._context, self._signature = context, lru_cache(4096)(self._search)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def _search(self, function: Any, arguments: tuple[Any, ...]) -> Any:
        return self._context.resolve_function_type(function, arguments, {})

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        if keywords or type(function) not in (types.Function, types.NumberClass):
            return self._context.resolve_function_type(function, arguments, keywords)
        return self._signature(function, tuple(arguments))


@cache
def remembering(context: Any) -> Any:
    """A typing context that searches only once for a built-in function's signature."""
    return _Typing(context)


class QuickOperators:
    """For a class of Numba's that lowers a function."""

    def lower_binop(self: Any, result: Any, expression: Any, operation: Any) -> Any:
        """Numba types each again, up to four times, but only a power gains from a constant."""
        if operation in (operator.pow, operator.ipow):
            return super().lower_binop(result, expression, operation)  # type: ignore[misc]
        context, signature = self.context, self.fndesc.calltypes[expression]
        typing = remembering(context.typing_context)
        function = typing.resolve_value_type(operation)
        exact = typing.resolve_function_type(function, signature.args, {})
        operands = [
            context.cast(self.builder, self.loadvar(x.name), self.typeof(x.name), wanted)
            for x, wanted in zip((expression.lhs, expression.rhs), signature.args, strict=True)
        ]
        value = context.get_function(function, exact)(self.builder, operands)
        return context.cast(self.builder, value, signature.return_type, result)


class WithoutLiterals:
    """For a dispatcher, which would compile its function again for each constant argument."""

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        plain = tuple(map(types.unliteral, arguments))
        return super().get_call_template(plain, keywords)  # type: ignore[misc]
