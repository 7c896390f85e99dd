"""Random programs, run by numbarray and by NumPy and compared after every line.

    python -m tests.fuzzing --device cpu --operations 100000 --jobs 16 --seed 1

`themes` decides what each program is made of, and `operands` finds arrays for the lines that
`arranging`, `indexing`, `elementwise` and `folding` write. `program` runs and compares them,
within the `bounds` of rounding and but for the documented `differences`.
"""
