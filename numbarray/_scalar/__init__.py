"""What each operation does to one element, written once for every backend.

These are plain Python functions that Numba compiles (see `_codegen.target`). Two rules follow:

- Import helpers by name, not by module, so that they can be rebound to the compiled ones.
- Numba widens `float32 * 2.0` to float64 and turns `uint64 + 1` into a float, so wrap constants
  in `like`. The caller narrows the result to its dtype.
"""
