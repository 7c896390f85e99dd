"""From a spec to an object file that needs nothing of Numba to load or run."""

import re
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from ..._ir.expression import has_user_operation
from . import (
    batch,
    call,
    copy,
    dense_rows,
    distances,
    dot,
    elementwise,
    fold,
    gather,
    ir_edits,
    matmul,
    matmul_walk,
    mirror,
    narrow_product,
    packing,
    pipeline,
    processor,
    random_order,
    reduce,
    reduce_walk,
    replay,
    rows,
    scan,
    search,
    sparse,
    specs,
    thread_pool,
    walk,
    weighted_rows,
    window_walk,
    windows,
)

BUILDERS = {
    specs.CallSpec: call.build,
    specs.ShareSpec: thread_pool.build_share,
    specs.ServeSpec: thread_pool.build_serve,
    specs.ReplaySpec: replay.build,
    specs.WalkSpec: walk.build,
    specs.ReduceWalkSpec: reduce_walk.build,
    specs.MatmulWalkSpec: matmul_walk.build,
    specs.ElementwiseSpec: elementwise.build,
    specs.LongMathSpec: elementwise.build,
    specs.RowSpec: rows.build,
    specs.TransposeSpec: copy.build,
    specs.ReduceSpec: reduce.build,
    specs.DenseRowsSpec: dense_rows.build,
    specs.IndexSpec: gather.build,
    specs.BatchSpec: batch.build,
    specs.WindowWalkSpec: window_walk.build,
    specs.WindowStageSpec: windows.build_stage,
    specs.WindowFoldSpec: windows.build_fold,
    specs.WindowEmitSpec: windows.build_emit,
    **sparse.BUILDERS,
    **distances.BUILDERS,
    specs.ScanSpec: scan.build,
    specs.FoldSpec: fold.build,
    specs.RandomOrderSpec: random_order.build,
    specs.NonzeroSpec: scan.build_nonzero,
    specs.SearchSpec: search.build,
    specs.WeightedRowsSpec: weighted_rows.build,
    specs.DotSpec: dot.build,
    specs.TileSpec: matmul.build,
    specs.PackSpec: packing.build,
    specs.MirrorSpec: mirror.build,
    specs.NarrowProductSpec: narrow_product.build,
}
_machine = cache(processor.target_machine)
# Numba's and LLVM's own run-time libraries. Only a process that has imported Numba has them, and
# in any other, loading a kernel that calls one would abort. Mach-O puts an underscore before each.
RUNTIME_SYMBOL = re.compile(rb"\0_?(numba_\w+|NRT_\w+|__[a-z]+(?:[hsdt][fi])+[23]?)(?=\0)")

# Numba's calling convention returns a status, and passes the result and any exception by pointer.
C_ENTRY = """
declare i32 @"{kernel}"(ptr, ptr, {parameters})
define i64 @{symbol}({parameters}) {{
  %result = alloca i64
  %exception = alloca ptr
  call i32 @"{kernel}"(ptr %result, ptr %exception, {parameters})
  %value = load i64, ptr %result
  ret i64 %value
}}
"""


def optimized_ir(function: Any, symbol: str, arity: int) -> str:
    """A module whose only export is `function`, as the C function `symbol`."""
    name, module = pipeline.linked(function, arity)
    parameters = ", ".join(f"i64 %x{number}" for number in range(arity))
    entry = llvm.parse_assembly(C_ENTRY.format(symbol=symbol, kernel=name, parameters=parameters))
    entry.triple, entry.data_layout = module.triple, module.data_layout
    module.link_in(entry)
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != symbol:
            value.linkage = "internal"
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization, options.slp_vectorization = True, False
    builder = llvm.create_pass_builder(_machine(), options)
    builder.getModulePassManager().run(module, builder)
    return str(module)


def compile_kernel(spec: specs.Spec, symbol: str) -> bytes:
    text = optimized_ir(BUILDERS[type(spec)](spec), symbol, 3)
    text = ir_edits.with_wide_vectors(text)
    if isinstance(spec, (specs.ReduceSpec, specs.FoldSpec)):
        text = ir_edits.with_plain_stores(text)
    is_users = has_user_operation(spec)
    if is_users:
        text = ir_edits.with_safe_remainders(text)
    code = object_file(text)
    for needed in map(bytes.decode, RUNTIME_SYMBOL.findall(code)):
        # A process that calls a user's function has always imported Numba, to learn its type.
        if not (is_users and llvm.address_of_symbol(needed)):
            raise RuntimeError(f"the kernel for {spec} calls {needed}, which cannot be linked")
    return code


def object_file(text: str) -> bytes:
    return _machine().emit_object(llvm.parse_assembly(text))
