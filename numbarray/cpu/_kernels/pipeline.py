"""Numba's front end alone: from a function to LLVM code that is neither optimized nor linked.

`njit` would optimize every helper, and make machine code of it, before its caller is even typed.
A kernel needs that once, when all of its helpers have been linked into it.
"""

import operator
from functools import cache, lru_cache
from collections.abc import Iterator
from typing import Any

import llvmlite.binding as llvm
from numba import types
from numba.core import compiler, lowering, typed_passes, untyped_passes
from numba.core.compiler_machinery import LoweringPass, PassManager, register_pass
from numba.core.registry import CPUDispatcher

from ..._codegen.target import Function

# NumPy's error model drops the test for division by zero, which would stop vectorization.
_OPTIONS = {
    "nopython": True,
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


class _Library:
    """In place of Numba's code library. It only collects a function's modules and its callees."""

    recorded_timings = None

    def __init__(self, codegen: Any, name: str) -> None:
        self.codegen, self.name = codegen, name
        self.modules: list[Any] = []
        self.callees: dict[Any, None] = {}
        self._reload_init: set[Any] = set()

    def create_ir_module(self, name: str) -> Any:
        return self.codegen._create_empty_module(name)

    def add_ir_module(self, module: Any) -> None:
        self.modules.append(llvm.parse_assembly(str(module)))

    def add_linking_library(self, library: Any) -> None:
        self.callees[library] = None


class _Typing:
    """Numba's typing context, which remembers each call's signature instead of searching again."""

    def __init__(self, context: Any) -> None:
        self._context, self._signature = context, lru_cache(4096)(self._search)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def _search(self, function: Any, arguments: tuple[Any, ...]) -> Any:
        return self._context.resolve_function_type(function, arguments, {})

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        if keywords or isinstance(function, types.BoundFunction):
            return self._context.resolve_function_type(function, arguments, keywords)
        return self._signature(function, tuple(arguments))


_typing = cache(_Typing)


class _Lower(lowering.Lower):
    def lower_binop(self, result: Any, expression: Any, operation: Any) -> Any:
        """Numba would type it up to three more times, in case a constant operand has its own code."""
        if operation in (operator.pow, operator.ipow):
            return super().lower_binop(result, expression, operation)
        context, signature = self.context, self.fndesc.calltypes[expression]
        typing = _typing(context.typing_context)
        function = _function_type(context.typing_context, operation)
        exact = typing.resolve_function_type(function, signature.args, {})
        operands = [
            context.cast(self.builder, self.loadvar(x.name), self.typeof(x.name), wanted)
            for x, wanted in zip((expression.lhs, expression.rhs), signature.args, strict=True)
        ]
        value = context.get_function(function, exact)(self.builder, operands)
        return context.cast(self.builder, value, signature.return_type, result)


_function_type = cache(lambda typing, operation: typing.resolve_value_type(operation))


@register_pass(mutates_CFG=False, analysis_only=False)
class _Lowering(typed_passes.BaseNativeLowering):
    _name, lowering_class = "numbarray_lowering", _Lower


@register_pass(mutates_CFG=False, analysis_only=True)
class _Offer(LoweringPass):
    """Let other functions call this one. Numba knows a callee by its entry point, which it lacks."""

    _name = "numbarray_offer"

    def __init__(self) -> None:
        LoweringPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        state.cr = state.cr._replace(entry_point=state.library)
        state.targetctx.insert_user_function(state.library, state.cr.fndesc, [state.library])
        return False


class _Pipeline(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        state = self.state
        state.flags.no_compile, state.typingctx = True, _typing(state.typingctx)
        state.library = _Library(state.targetctx.codegen(), state.func_id.func_qualname)
        passes = PassManager("nopython")
        for each in PASSES:
            passes.add_pass(each)
        passes.finalize()
        return [passes]


PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.RewriteSemanticConstants,
    untyped_passes.DeadBranchPrune,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.IRLegalization,
    _Lowering,
    typed_passes.NoPythonBackend,
    _Offer,
)


class _Dispatcher(CPUDispatcher):
    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Numba would compile it again for each constant that it is given."""
        return super().get_call_template(tuple(map(types.unliteral, arguments)), keywords)

    def add_overload(self, result: Any) -> None:
        """Python never calls it, so it is left out of the table that serves Python."""
        self.overloads[tuple(result.signature.args)] = result


def kernel(function: Function) -> Any:
    return _Dispatcher(function, targetoptions=dict(_OPTIONS), pipeline_class=_Pipeline)


def inlined(function: Function) -> Any:
    options = _OPTIONS | {"forceinline": True}
    return _Dispatcher(function, targetoptions=options, pipeline_class=_Pipeline)


def _modules(library: Any, seen: set[Any]) -> Iterator[Any]:
    if library in seen:
        return
    seen.add(library)
    if isinstance(library, _Library):
        yield from library.modules
        for callee in library.callees:
            yield from _modules(callee, seen)
    else:  # One of Numba's own functions, which has its callees in it.
        yield library._get_module_for_linking()


def linked(function: Any, arity: int) -> tuple[str, Any]:
    """The name of a function of so many int64 values, and a module with all that it calls."""
    signature = types.int64(*[types.int64] * arity)
    function.compile(signature)
    result = function.overloads[signature.args]
    first, *others = _modules(result.library, set())
    module = first.clone()
    for other in others:
        module.link_in(other, preserve=True)
    return result.fndesc.mangled_name, module
