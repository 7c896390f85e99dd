"""The CPU's kernels. Only `specs` and `processor` are imported unless one must be compiled.

Every kernel is an `njit` function of three int64 values that allocates nothing and cannot raise.
Small *loop kernels*, like the inner loops of NumPy's ufuncs, hold an operation's arithmetic over a
two-dimensional block. The *walkers* are the outer loops, compiled once: they step through any
number of axes and call a loop kernel by its address.
"""
