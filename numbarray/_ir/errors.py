"""The exception that separates what numbarray lacks from what has gone wrong."""


class UnsupportedError(TypeError, NotImplementedError):
    """NumPy may be able to do this call, but numbarray cannot. Nothing has been written.

    It is the only error after which a function of NumPy's that was given our arrays is left to
    NumPy itself. Any other is the caller's mistake or ours, and must be seen.
    """
