"""numba-cuda's compiler, with the short cuts of `_codegen/front_end.py`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba import cuda
from numba.core.compiler_lock import global_compiler_lock
from numba.cuda import compiler, lowering
from numba.cuda.core.compiler_machinery import PassManager, register_pass
from numba.cuda.dispatcher import CUDADispatcher

from ..._codegen import front_end
from ..._codegen.target import Function


class _Lower(front_end.QuickOperators, lowering.CUDALower):
    pass


@register_pass(mutates_CFG=False, analysis_only=False)
class _Lowering(compiler.CUDANativeLowering):
    _name, lowering_class = "numbarray_lowering", _Lower


class _Compiler(compiler.CUDACompiler):
    def define_pipelines(self) -> list[Any]:
        (usual,), passes = super().define_pipelines(), PassManager("cuda")
        if not front_end.is_ours(self.state.func_id.func):
            return [usual]
        self.state.typingctx = front_end.remembering(self.state.typingctx)
        last = compiler.CreateLibrary, _Lowering, compiler.CUDABackend
        for each in (*front_end.needed_passes(usual.passes), *last):
            passes.add_pass(each)
        passes.finalize()
        return [passes]


@contextmanager
def short_cuts() -> Iterator[None]:
    """A device function cannot be given a compiler, so ours stands in for the usual one."""
    with global_compiler_lock:
        front_end.import_array_math("numba.cuda.np")
        usual, compiler.CUDACompiler = compiler.CUDACompiler, _Compiler
        try:
            yield
        finally:
            compiler.CUDACompiler = usual


class _Dispatcher(front_end.WithoutLiterals, CUDADispatcher):
    pass


def device(function: Function) -> Any:
    """Decorate a function that kernels call."""
    usual = cuda.jit(function, device=True, forceinline=True)
    if not front_end.is_ours(function):
        return usual
    return _Dispatcher(function, targetoptions=usual.targetoptions)
