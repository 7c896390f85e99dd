"""The GPU's kernels. Only `specs` is imported unless one must be compiled.

Each module's `build(spec)` returns a `cuda.jit` kernel and the types of its constants. Its last
parameter is the tuple of operands, in which an array is a `DeviceNDArray` and a byte offset:

    kernel[blocks, threads](size, axes, strides, ((out.handle, 0), (x.handle, 0)))

Kernels get all that is not plain Python from `primitives`, so that the tests can run them in
Numba's simulator. Numba widens integer arithmetic to 64 bits; wrapping a result in `index(...)`
lets the compiler narrow it again.
"""
