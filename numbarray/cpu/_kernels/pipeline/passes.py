"""The passes of Numba's compiler that take one of our functions to LLVM code."""

from typing import Any

from numba.core import compiler, lowering, typed_passes
from numba.core.compiler_machinery import PassManager, register_pass

from ...._codegen.front_end import QuickOperators, needed_passes, remembering
from .library import Library

# It finds where variables die, which matters only to reference counts, and our kernels have none.
_LIFETIME_PASS = "IRLegalization"


class _Lower(QuickOperators, lowering.Lower):
    pass


@register_pass(mutates_CFG=False, analysis_only=False)
class _Lowering(typed_passes.BaseNativeLowering):
    _name, lowering_class = "numbarray_lowering", _Lower


class FrontEnd(compiler.Compiler):
    def define_pipelines(self) -> list[Any]:
        state, (usual,), passes = self.state, super().define_pipelines(), PassManager("nopython")
        state.flags.no_compile, state.typingctx = True, remembering(state.typingctx)
        state.library = Library(state.targetctx.codegen())
        needed = [x for x in needed_passes(usual.passes) if x.__name__ != _LIFETIME_PASS]
        for each in (*needed, _Lowering, typed_passes.NoPythonBackend):
            passes.add_pass(each)
        passes.finalize()
        return [passes]
