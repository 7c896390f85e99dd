"""From the engine's functions to object files that need nothing of Numba to load or run."""

from numba import types

from ...cpu._kernels.compiler import RUNTIME_SYMBOL, object_file
from . import dispatch

SIGNATURE = types.int64(types.int64, types.int64, types.int64, types.int64)


def compile_function(name: str, symbol: str) -> bytes:
    function = getattr(dispatch, name)
    function.compile(SIGNATURE)
    mangled = function.overloads[SIGNATURE.args].fndesc.mangled_name
    code = object_file(function.inspect_llvm(SIGNATURE.args), mangled, symbol, len(SIGNATURE.args))
    if needed := RUNTIME_SYMBOL.findall(code):
        raise RuntimeError(f"{name} calls {needed[0].decode()}, which cannot be linked")
    return code
