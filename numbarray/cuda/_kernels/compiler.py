"""From a spec to a cubin."""

from . import elementwise, matmul, numba_cuda, reduce, specs, tiled

BUILDERS = {
    specs.ElementwiseSpec: elementwise.build,
    specs.TiledSpec: tiled.build,
    specs.ReduceSpec: reduce.build,
    specs.MatmulSpec: matmul.build,
}


def compile_to_ptx(spec: specs.Spec, capability: tuple[int, int]) -> tuple[str, str]:
    kernel, parameters = BUILDERS[type(spec)](spec)  # type: ignore[operator]
    return numba_cuda.to_ptx(kernel, parameters, capability, (specs.THREADS, spec.resident_blocks))


def compile_kernel(spec: specs.Spec, capability: tuple[int, int]) -> tuple[str, bytes]:
    """The kernel's entry name and its cubin."""
    name, ptx = compile_to_ptx(spec, capability)
    return name, numba_cuda.to_cubin(ptx, capability)
