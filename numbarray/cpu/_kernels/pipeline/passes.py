"""The passes of Numba's compiler that our own functions need, and no others."""

import operator
from functools import cache, lru_cache
from typing import Any

from numba import types
from numba.core import compiler, lowering, typed_passes, untyped_passes
from numba.core.compiler_machinery import PassManager, register_pass

from .library import Library


class _Typing:
    """Numba's typing context, which here remembers a call's signature and does not search again."""

    def __init__(self, context: Any) -> None:
        self._context, self._signature = context, lru_cache(4096)(self._search)
        self.operator_type = cache(context.resolve_value_type)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def _search(self, function: Any, arguments: tuple[Any, ...]) -> Any:
        return self._context.resolve_function_type(function, arguments, {})

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        # A dispatcher's type outlives it, so remembering one could serve a later dispatcher.
        if keywords or isinstance(function, (types.BoundFunction, types.Dispatcher)):
            return self._context.resolve_function_type(function, arguments, keywords)
        return self._signature(function, tuple(arguments))


_typing = cache(_Typing)


class _Lower(lowering.Lower):
    def lower_binop(self, result: Any, expression: Any, operation: Any) -> Any:
        """Numba types each again, up to four times, but only a power gains from a constant."""
        if operation in (operator.pow, operator.ipow):
            return super().lower_binop(result, expression, operation)
        context, signature = self.context, self.fndesc.calltypes[expression]
        typing = _typing(context.typing_context)
        function = typing.operator_type(operation)
        exact = typing.resolve_function_type(function, signature.args, {})
        operands = [
            context.cast(self.builder, self.loadvar(x.name), self.typeof(x.name), wanted)
            for x, wanted in zip((expression.lhs, expression.rhs), signature.args, strict=True)
        ]
        value = context.get_function(function, exact)(self.builder, operands)
        return context.cast(self.builder, value, signature.return_type, result)


@register_pass(mutates_CFG=False, analysis_only=False)
class _Lowering(typed_passes.BaseNativeLowering):
    _name, lowering_class = "numbarray_lowering", _Lower


_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.DeadBranchPrune,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.IRLegalization,
    _Lowering,
    typed_passes.NoPythonBackend,
)


class FrontEnd(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        state, passes = self.state, PassManager("nopython")
        state.flags.no_compile, state.typingctx = True, _typing(state.typingctx)
        state.library = Library(state.targetctx.codegen())
        for each in _PASSES:
            passes.add_pass(each)
        passes.finalize()
        return [passes]
