"""The fast path's native half, which Numba compiles. It uses only CPython's documented C API."""
