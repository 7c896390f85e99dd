"""The GPU's kernels. Only `specs` is imported unless one must be compiled.

Each module's `build(spec)` returns a `cuda.jit` kernel and the types of its parameters. Kernels
take addresses rather than arrays, and get all that is not plain Python from `primitives`, so that
the tests can run them in Numba's simulator. Numba widens integer arithmetic to 64 bits; wrapping
a result in `index(...)` lets the compiler narrow it again.
"""
