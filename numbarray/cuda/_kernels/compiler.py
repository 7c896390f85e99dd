"""From a spec to a cubin."""

from . import elementwise, gather, numba_cuda, reduce, rows, scan, sort, specs, tiled
from .matmul import ampere, hopper, portable, small

BUILDERS = {
    specs.ElementwiseSpec: elementwise.build,
    specs.TiledSpec: tiled.build,
    specs.ReduceSpec: reduce.build,
    specs.RowSpec: rows.build,
    specs.IndexSpec: gather.build,
    specs.ContestSpec: gather.build_contest,
    specs.ScanSpec: scan.build,
    specs.LineScanSpec: scan.build_lines,
    specs.NonzeroSpec: scan.build_nonzero,
    specs.RankSpec: sort.build_ranks,
    specs.DigitCountSpec: sort.build_counts,
    specs.DigitSortSpec: sort.build_pass,
    specs.SearchSpec: sort.build_search,
    specs.SmallMatmulSpec: small.build,
    specs.MatmulSpec: portable.build,
    specs.AmpereMatmulSpec: ampere.build,
    specs.HopperMatmulSpec: hopper.build,
}


def _target(spec: specs.Spec, capability: tuple[int, int]) -> numba_cuda.Architecture:
    """Instructions that later cards lack need a target of their own, such as sm_90a."""
    return (*capability, "a") if isinstance(spec, specs.HopperMatmulSpec) else capability


def compile_to_ptx(spec: specs.Spec, capability: tuple[int, int]) -> tuple[str, str]:
    kernel, parameters = BUILDERS[type(spec)](spec)  # type: ignore[operator]
    bounds = spec.threads, spec.resident_blocks
    name, ptx = numba_cuda.to_ptx(kernel, parameters, _target(spec, capability), bounds)
    if isinstance(spec, specs.HopperMatmulSpec):
        ptx = numba_cuda.with_tensor_maps(ptx, spec.scalar_bytes)
    if capability >= specs.EARLY_START:
        ptx = numba_cuda.with_wait_at_start(ptx)
    return name, ptx


def compile_kernel(spec: specs.Spec, capability: tuple[int, int]) -> tuple[str, bytes]:
    """The kernel's entry name and its cubin."""
    name, ptx = compile_to_ptx(spec, capability)
    return name, numba_cuda.to_cubin(ptx, _target(spec, capability))
