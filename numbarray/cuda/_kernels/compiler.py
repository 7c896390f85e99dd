"""From a spec to a cubin."""

from typing import Any

from numba import types

from . import (
    batch,
    distances,
    elementwise,
    gather,
    numba_cuda,
    reduce,
    rows,
    scan,
    select,
    sort,
    sparse,
    specs,
    tiled,
    window_specs,
    windows,
)
from .front_end import short_cuts
from .matmul import ampere, hopper, portable, small, thin
from .pointers import operand_types

BUILDERS = {
    specs.ElementwiseSpec: elementwise.build,
    specs.TiledSpec: tiled.build,
    specs.ReduceSpec: reduce.build,
    specs.RowSpec: rows.build,
    specs.IndexSpec: gather.build,
    specs.DuplicateSpec: gather.build_duplicates,
    specs.ScanSpec: scan.build,
    specs.LineScanSpec: scan.build_lines,
    specs.NonzeroSpec: scan.build_nonzero,
    specs.RankSpec: sort.build_ranks,
    specs.DigitCountSpec: sort.build_counts,
    specs.DigitSortSpec: sort.build_pass,
    specs.SearchSpec: sort.build_search,
    specs.SelectCountSpec: select.build_counts,
    specs.SelectDigitSpec: select.build_digit,
    specs.SideCountSpec: select.build_sides,
    specs.PartitionSpec: select.build_partition,
    specs.BatchSpec: batch.build,
    window_specs.WindowSpec: windows.build,
    **sparse.BUILDERS,
    **distances.BUILDERS,
    specs.SmallMatmulSpec: small.build,
    specs.ThinMatmulSpec: thin.build,
    specs.MatmulSpec: portable.build,
    specs.AmpereMatmulSpec: ampere.build,
    specs.HopperMatmulSpec: hopper.build,
}


def _target(spec: specs.Spec, capability: tuple[int, int]) -> numba_cuda.Architecture:
    """Instructions that later cards lack need a target of their own, such as sm_90a."""
    return (*capability, "a") if isinstance(spec, specs.HopperMatmulSpec) else capability


def build(spec: specs.Spec, passing: specs.Passing = "handle") -> tuple[Any, tuple[Any, ...]]:
    """The `cuda.jit` kernel, and the types of all its parameters."""
    kernel, constants = BUILDERS[type(spec)](spec)
    if isinstance(spec, specs.HopperMatmulSpec):  # One last word stands for both tensor maps.
        return kernel, (*constants, operand_types(spec.roles[:-2], passing), types.int64)
    return kernel, (*constants, operand_types(spec.roles, passing))


def compile_to_ptx(
    spec: specs.Spec, capability: tuple[int, int], passing: specs.Passing = "handle"
) -> tuple[str, str]:
    kernel, parameters = build(spec, passing)
    bounds = spec.threads, spec.resident_blocks
    with short_cuts():
        name, ptx = numba_cuda.to_ptx(kernel, parameters, _target(spec, capability), bounds)
    if isinstance(spec, specs.HopperMatmulSpec):
        ptx = numba_cuda.with_tensor_maps(ptx, 2 * specs.TENSOR_MAP_BYTES)
    if capability >= specs.DEPENDENT_LAUNCH:
        ptx = numba_cuda.with_wait_at_start(ptx)
    return name, ptx


def compile_kernel(
    spec: specs.Spec, capability: tuple[int, int], passing: specs.Passing = "handle"
) -> tuple[str, bytes]:
    """The kernel's entry name and its cubin."""
    name, ptx = compile_to_ptx(spec, capability, passing)
    return name, numba_cuda.to_cubin(ptx, _target(spec, capability))
