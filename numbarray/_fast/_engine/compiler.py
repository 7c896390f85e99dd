"""From the engine's functions to object files that need nothing of Numba to load or run."""

from ...cpu._kernels.compiler import RUNTIME_SYMBOL, object_file, optimized_ir
from . import dispatch


def compile_function(name: str, symbol: str) -> bytes:
    code = object_file(optimized_ir(getattr(dispatch, name), symbol, 4))
    if needed := RUNTIME_SYMBOL.findall(code):
        raise RuntimeError(f"{name} calls {needed[0].decode()}, which cannot be linked")
    return code
