"""A compilation target, and the binding of shared scalar functions to it."""

import dis
from collections.abc import Callable, Mapping
from types import CellType, FunctionType
from typing import Any, TypeAlias

Function: TypeAlias = Callable[..., Any]


class Target:
    """Compiles the functions of `_scalar`, which know nothing of Numba, for one processor.

    `jit` decorates a function that is called from kernels. `replacements` maps each primitive to
    its implementation. `specialists` maps an operation's name and a dtype's name to a scalar
    function that suits this target better than the table's. `intrinsic` is Numba's decorator of
    that name, if the target has one. `loader` gives a function that loads a dtype from an address
    and a byte offset.
    """

    def __init__(
        self,
        jit: Callable[[Function], Function],
        replacements: Mapping[Function, Any],
        specialists: Mapping[tuple[str, str], Function] | None = None,
        intrinsic: Any = None,
        loader: Any = None,
    ) -> None:
        self.jit, self.intrinsic, self.loader = jit, intrinsic, loader
        self.specialists = specialists or {}
        self._bound = dict(replacements)

    def bind(self, function: Any) -> Any:
        """Return what to call, in compiled code, in place of `function`."""
        if not callable(function):
            return function
        if function not in self._bound:
            if not isinstance(function, FunctionType):
                return function  # An operator or a NumPy scalar type, which Numba knows.
            self._bound[function] = self.jit(self._with_bound_helpers(function))
        return self._bound[function]

    def _with_bound_helpers(self, function: FunctionType) -> FunctionType:
        names = dict(function.__globals__)
        read = {
            step.argval for step in dis.get_instructions(function) if step.opname == "LOAD_GLOBAL"
        }
        for name in read & names.keys():
            names[name] = self.bind(names[name])
        cells = [CellType(self.bind(cell.cell_contents)) for cell in function.__closure__ or ()]
        return FunctionType(function.__code__, names, function.__name__, None, tuple(cells))
