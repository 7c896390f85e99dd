"""The warning of `jit`, apart from the rest so that importing it is quick."""


class ReplayWarning(UserWarning):
    """A function under `jit` is not replayed, or is traced again and again."""
